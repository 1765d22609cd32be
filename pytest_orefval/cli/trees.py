"""Commands that read what earlier runs wrote."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison

_FILE = click.Path(dir_okay=False, path_type=Path)


class _Asked:
    """The report options of a command that has no `Settings`, since it replays nothing."""

    def __init__(self, flags: Mapping[str, Any]) -> None:
        from pytest_orefval.base.given import Options
        from pytest_orefval.base.settings import examples_of, known_functions_of
        from pytest_orefval.compare.accept_file import read_rules
        from pytest_orefval.report.report_files import ReportFiles

        options = Options(shared.given_options(flags))
        self.reports = ReportFiles(options.path("markdown"), options.path("html"))
        self.examples, self.functions = examples_of(options), known_functions_of(options)
        self.accept = options.path("accept")
        self.rules = read_rules(self.accept, self.functions) if self.accept else []


def _is_accept_file(output: Path | None, flags: Mapping[str, Any]) -> bool:
    accept = flags["orefval_accept"]
    return bool(output and accept and lies_in(output, Path(accept).expanduser()))


@click.command()
@click.argument("tree_a", type=click.Path(path_type=Path))
@click.argument("tree_b", type=click.Path(path_type=Path))
@click.option("--output", type=_FILE, help="write every mismatch to this file")
@shared.plugin_options(*shared.REPORT_OPTIONS, "known-function")
@shared.talk_options()
def diff(tree_a: Path, tree_b: Path, output: Path | None, **flags: Any) -> None:
    """Compare two output trees, ours or oref-validator's.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 otherwise.
    """
    from pytest_orefval.corpus.records import is_record_file
    from pytest_orefval.report.review import Review
    from pytest_orefval.revisions.revision import file_safe_names
    from pytest_orefval.verdict.findings import Findings
    from pytest_orefval.verdict.trees.diff import TreeDiff

    asked = _Asked(flags)
    if output and (
        lies_in(output, tree_a)
        or lies_in(output, tree_b)
        or is_record_file(output)
        or _is_accept_file(output, flags)
    ):
        raise OrefvalError(f"--output would write to {output}, which is an input. Name another file.")
    asked.reports.begin([tree_a, tree_b, output, asked.accept])
    names = file_safe_names([tree.resolve().name for tree in (tree_a, tree_b)])
    trees = TreeDiff(tree_a, tree_b, names, asked.rules, asked.functions)
    with closing(Findings(trees.result, None)) as findings:
        for judgement in trees.judgements():
            findings.add(judgement)
            if shared.verbosity(flags) == "verbose":
                click.echo(judgement.outcome.describe(), err=True)
        if output:
            findings.save_mismatches(output)
        review = Review(trees.result)
        asked.reports.write(review, findings)
        print_comparison(review, findings, asked.examples, asked.reports.paths)
    raise SystemExit(review.tally.verdict.exit_code)


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output", default="output", type=click.Path(path_type=Path), help="where the joined reports go"
)
@click.option("--junitxml", type=_FILE, help="write a compact JUnit file")
@shared.plugin_options(*shared.REPORT_OPTIONS, "known-function")
def merge(folders: tuple[Path, ...], output: Path, junitxml: Path | None, **flags: Any) -> None:
    """Join the output folders of shards into one verdict.

    The shards' own accept rules hold; --accept checks that they are those of its file.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 if they are not
    the whole plan.
    """
    from pytest_orefval.base.text import printable
    from pytest_orefval.report.junit import write_junit
    from pytest_orefval.report.review import Review
    from pytest_orefval.verdict.findings import Findings
    from pytest_orefval.verdict.merge import Merge

    if any(output.exists() and folder.exists() and output.samefile(folder) for folder in folders):
        raise OrefvalError(
            f"{output} is a shard's folder, whose result would be lost. Give another --output."
        )
    if junitxml and (junitxml.suffix.lower() == ".json" or _is_accept_file(junitxml, flags)):
        raise OrefvalError(f"--junitxml could overwrite an input: {junitxml}. Name an .xml file.")
    # They would outlast an error, and pass for this merge's.
    pairs = {file.name for folder in folders for file in folder.glob("result-*-vs-*.json")}
    for earlier in (*(output / name for name in pairs), junitxml):
        if earlier and earlier.is_file():
            earlier.unlink()
    asked = _Asked(flags)
    asked.reports.begin([junitxml, asked.accept], output)
    merged = Merge(folders)
    if asked.accept and asked.rules != merged.result.rules:
        merged.result.gaps.append(printable(f"The shards ran with other accept rules than {asked.accept}"))
    with closing(Findings(merged.result, output)) as findings:
        merged.gather(findings)
        findings.save()
        review = Review(merged.result)
        if junitxml:
            write_junit(junitxml, review)
        asked.reports.write(review, findings)
        print_comparison(review, findings, asked.examples, asked.reports.paths)
    raise SystemExit(review.tally.verdict.exit_code)
