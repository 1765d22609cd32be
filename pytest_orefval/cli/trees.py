"""Commands that read what earlier runs wrote."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import lies_in


@click.command()
@click.argument("tree_a", type=click.Path(path_type=Path))
@click.argument("tree_b", type=click.Path(path_type=Path))
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="write every mismatch to this file"
)
@click.option("--examples", default=3, type=click.IntRange(min=0), help="mismatches to print (default: 3)")
@shared.talk_options()
def diff(tree_a: Path, tree_b: Path, output: Path | None, examples: int, **flags: Any) -> None:
    """Compare two output trees, ours or oref-validator's.

    Exits 0 if they are equivalent, 1 on a mismatch or a failed record, and 2 otherwise.
    """
    from pytest_orefval.corpus.records import is_record_file
    from pytest_orefval.report.findings import Findings
    from pytest_orefval.report.result import Tally
    from pytest_orefval.report.trees.diff import TreeDiff
    from pytest_orefval.revisions.revision import file_safe_names

    if output and (lies_in(output, tree_a) or lies_in(output, tree_b) or is_record_file(output)):
        raise OrefvalError(f"--output would write to {output}, which is an input. Name another file.")
    trees = TreeDiff(tree_a, tree_b, file_safe_names([tree.resolve().name for tree in (tree_a, tree_b)]))
    with closing(Findings(trees.result, None)) as findings:
        for judgement in trees.judgements():
            findings.add(judgement)
            if shared.verbosity(flags) == "verbose":
                click.echo(judgement.outcome.describe(), err=True)
        if output:
            findings.save_mismatches(output)
        tally = Tally.of(trees.result)
        print_comparison(trees.result, tally, findings, examples)
    raise SystemExit(tally.verdict.exit_code)


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output", default="output", type=click.Path(path_type=Path), help="where the joined reports go"
)
@click.option(
    "--junitxml", type=click.Path(dir_okay=False, path_type=Path), help="write a compact JUnit file"
)
@click.option("--examples", default=3, type=click.IntRange(min=0), help="mismatches to print (default: 3)")
def merge(folders: tuple[Path, ...], output: Path, junitxml: Path | None, examples: int) -> None:
    """Join the output folders of shards into one verdict.

    Exits 0 if they are equivalent, 1 on a mismatch or a failed record, and 2 if they are not the whole plan.
    """
    from pytest_orefval.report.findings import Findings
    from pytest_orefval.report.junit_file import write_junit
    from pytest_orefval.report.merge import Merge
    from pytest_orefval.report.result import Tally

    if any(output.exists() and folder.exists() and output.samefile(folder) for folder in folders):
        raise OrefvalError(
            f"{output} is a shard's folder, whose result would be lost. Give another --output."
        )
    if junitxml and junitxml.suffix.lower() == ".json":
        raise OrefvalError(f"--junitxml could overwrite an input: {junitxml}. Name an .xml file.")
    # They would outlast an error, and pass for this merge's.
    pairs = {file.name for folder in folders for file in folder.glob("result-*-vs-*.json")}
    for earlier in (*(output / name for name in pairs), junitxml):
        if earlier and earlier.is_file():
            earlier.unlink()
    merged = Merge(folders)
    with closing(Findings(merged.result, output)) as findings:
        merged.gather(findings)
        findings.save()
        tally = Tally.of(merged.result)
        if junitxml:
            write_junit(junitxml, merged.result, tally)
        print_comparison(merged.result, tally, findings, examples)
    raise SystemExit(tally.verdict.exit_code)
