"""Commands that replay a corpus: `compare` and `run`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import CHECKS
from pytest_orefval.base.settings import Settings
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.report.review import Review
from pytest_orefval.report.sections import source_lines
from pytest_orefval.report.terminal import warning_lines
from pytest_orefval.session.command import CommandComparison
from pytest_orefval.verdict.outputs import claim_outputs, tell_cause
from pytest_orefval.verdict.run import Run


def _claim_for_compare(flags: shared.Flags) -> Settings:
    return claim_outputs(
        shared.options_of(flags, *shared.FOLDERS, trees=True),
        2,
        saves_result=True,
        resume=flags.get("resume", False),
    )


@shared.command_with_verdict(_claim_for_compare)
@click.argument("a")
@click.argument("b", required=False)
@shared.plugin_options(
    "output",
    "shard",
    *(check.name for check in CHECKS),
    *shared.TRIAL_OPTIONS,
    "seed",
    "algorithm",
    "callers",
    *shared.REPORT_OPTIONS,
)
@shared.plugin_options(*shared.SIDE_OPTIONS)
@shared.strip_option("accepted, and always on: the trees have null for masked keys")
@shared.replay_options()
def compare(**flags: Any) -> None:
    """Replay a corpus through revisions A and B, write both output trees, and compare.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 otherwise.
    """
    with replayed(_claim_for_compare(flags), flags) as (replay, review):
        print_comparison(review, replay.recorder, replay.settings, verbose=flags["verbose"])


@click.command()
@shared.rev_option()
@click.option("--output", "orefval_output", required=True, metavar="DIR", help="the output tree")
@shared.strip_option()
@shared.replay_options()
def run(**flags: Any) -> None:
    """Replay a corpus through one revision, into an output tree.

    Exits 0 if every record got an answer, 1 if some failed, and 2 otherwise.
    """

    options = shared.options_of(flags, "input")
    tree = options.path("output") or Path()
    settings = claim_outputs(options, 1, trees=(tree,), resume=flags["resume"], strip=flags["strip"])
    with replayed(settings, flags) as (replay, review):
        result, decision = review.result, review.decision
        for line in (*warning_lines(result.warnings), *skipped_lines(result.corpus.skipped)):
            click.echo(line)
        for path, message in replay.recorder.messages if replay.recorder else ():
            click.echo(f"{path}: {message}")
        statuses = Counter(outcome.statuses[0] for outcome in result.outcomes)
        counts = "".join(f"   {status}: {number}" for status, number in sorted(statuses.items()))
        click.echo(f"records replayed: {len(decision.evidence.outcomes)}{counts}")
        click.echo("\n".join([*source_lines(review), *(each.text for each in decision.shortfalls)]))
        if decision.missing or result.error:
            click.echo(f"{settings.output} is unfinished, with {len(decision.missing)} to go. See --resume.")
        else:
            click.echo(f"output tree: {settings.output}")


@contextmanager
def replayed(settings: Settings, flags: shared.Flags) -> Iterator[tuple[Run, Review]]:
    """Replay, let the caller report, and exit with the right code."""
    try:
        replay = Run(settings)
    except OrefvalError as error:
        tell_cause(settings, error)
        raise
    with closing(replay):
        comparison = CommandComparison(
            replay, "quiet" if flags["quiet"] else "verbose" if flags["verbose"] else "normal"
        )
        code = comparison.replay(jobs=flags["jobs"], fail_fast=flags.get("fail_fast", False))
        if comparison.review is not None:
            yield replay, comparison.review
        if comparison.error:
            raise OrefvalError(comparison.error)
        if comparison.review is None:
            why = "no record is selected" if code == 5 else "the run was stopped"
            raise OrefvalError(
                "\n".join([f"{why}, so nothing was replayed.", *warning_lines(replay.result.warnings)])
            )
    raise SystemExit(min(code, 2))
