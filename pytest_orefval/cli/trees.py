"""Commands that read what earlier runs wrote: `diff` and `merge`."""

from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

import click

from pytest_orefval.base.guard import Output
from pytest_orefval.base.settings import Settings
from pytest_orefval.checks.trial_files import FIRST_DIFFERENCES, trial_outputs
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.report.report_files import write_junit, write_reports
from pytest_orefval.report.review import Review
from pytest_orefval.search.found_folder import FINDINGS, FOUND
from pytest_orefval.verdict.merge import Merge
from pytest_orefval.verdict.mismatches import MISMATCH_FILE
from pytest_orefval.verdict.outputs import RESULT_FILES, claim_outputs, saved_files
from pytest_orefval.verdict.recorder import Recorder
from pytest_orefval.verdict.trees.diff import TreeDiff


def _claim_for_diff(flags: shared.Flags) -> Settings:
    outputs = [Output("--output", flags["output"], MISMATCH_FILE)] if flags.get("output") else []
    return claim_outputs(
        shared.options_of(flags), None, *outputs, inputs=map(flags.get, ("tree_a", "tree_b"))
    )


@shared.command_with_verdict(_claim_for_diff)
@click.argument("tree_a", type=click.Path(path_type=Path))
@click.argument("tree_b", type=click.Path(path_type=Path))
@click.option("--output", type=shared.FILE, help="write every mismatch to this file")
@shared.plugin_options(*shared.REPORT_OPTIONS, "known-function", "strict", "coverage")
@shared.talk_options()
def diff(**flags: Any) -> None:
    """Compare two output trees, ours or oref-validator's.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 otherwise.
    """
    settings = _claim_for_diff(flags)
    trees = TreeDiff(flags["tree_a"], flags["tree_b"], settings)
    with closing(Recorder(trees.result, None)) as recorder:
        for observation in trees.observations():
            recorder.add(observation)
            if flags["verbose"] and not flags["quiet"]:
                click.echo(observation.outcome.describe(), err=True)
        review = Review(trees.result)
        if flags["output"]:
            recorder.save_mismatches(flags["output"], review.decision)
        _conclude(review, recorder, settings, verbose=flags["verbose"])


def _claim_for_merge(flags: shared.Flags) -> Settings:
    output = flags.get("output", Path("output"))
    shards = [file for folder in flags.get("folders", ()) for file in folder.glob(RESULT_FILES)]
    pairs = {file.stem.removeprefix("result-") for file in shards} or {"A-vs-B"}
    saved = list(dict.fromkeys(each for pair in pairs for each in saved_files(output, [pair])))
    if any((file.parent / FOUND).exists() for file in shards):
        saved.append(Output("--output", output / FOUND, FINDINGS.kind))
    if any((file.parent / FIRST_DIFFERENCES.name).exists() for file in shards):
        saved += trial_outputs(output)
    options = shared.options_of(flags, output=output)
    return claim_outputs(options, None, *saved, inputs=shards, junit=flags.get("junitxml"), saves_result=True)


@shared.command_with_verdict(_claim_for_merge)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output", default="output", type=click.Path(path_type=Path), help="where the joined reports go"
)
@click.option("--junitxml", type=shared.FILE, help="write a compact JUnit file")
@shared.plugin_options(*shared.REPORT_OPTIONS, "known-function", "strict", "coverage", "dose-limits")
@click.option("--verbose", "-v", is_flag=True, help="a longer summary")
def merge(**flags: Any) -> None:
    """Join the output folders of shards into one verdict.

    The shards' own accept rules hold; --accept checks that they are those of its file.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 if they are not
    the whole plan.
    """
    settings = _claim_for_merge(flags)
    rules, merged = read_rules(settings), Merge(flags["folders"])
    merged.result.strict |= settings.strict
    for name, mode in settings.checks.items():
        if mode == "require":
            merged.result.checks[name].mode = mode
    if settings.accept and rules != merged.result.rules:
        merged.refuse(f"The shards ran with other accept rules than {settings.accept}")
    with closing(Recorder(merged.result, settings.output)) as recorder:
        merged.gather(recorder, settings.output)
        review = Review(merged.result)
        recorder.save(review.decision)
        _conclude(review, recorder, settings, verbose=flags["verbose"])


def _conclude(review: Review, recorder: Recorder, settings: Settings, *, verbose: bool) -> NoReturn:
    if settings.junit:
        write_junit(settings.junit, review, recorder)
    write_reports(settings, review, recorder)
    print_comparison(review, recorder, settings, verbose=verbose)
    raise SystemExit(review.verdict.exit_code)
