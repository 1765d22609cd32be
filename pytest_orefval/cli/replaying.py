"""Commands that replay a corpus: `compare` and `run`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison

if TYPE_CHECKING:
    from pytest_orefval.base.settings import Settings
    from pytest_orefval.report.review import Review
    from pytest_orefval.verdict.run import Job


@click.command()
@click.argument("a")
@click.argument("b")
@shared.plugin_options("output", "shard", *shared.REPORT_OPTIONS)
@shared.strip_option("accepted, and always on: the trees have null for masked keys")
@shared.replay_options()
def compare(a: str, b: str, **flags: Any) -> None:
    """Replay a corpus through revisions A and B, write both output trees, and compare.

    Exits 0 if they are equivalent or accepted, 1 on a mismatch or a failed record, and 2 otherwise.
    """
    from pytest_orefval.base.settings import read_settings

    given = shared.given_options(flags, a=a, b=b, trees="true")
    settings = replace(read_settings(given, Path.cwd(), Path.cwd()), resume=flags["resume"])
    with _replayed(settings, flags) as (job, review):
        print_comparison(review, job.findings, settings.examples, job.reports.paths, settings.trees)


@click.command()
@shared.rev_option()
@click.option("--output", "orefval_output", required=True, metavar="DIR", help="the output tree")
@shared.strip_option()
@shared.replay_options()
def run(rev: str | None, **flags: Any) -> None:
    """Replay a corpus through one revision, into an output tree.

    Exits 0 if every record got an answer, 1 if some failed, and 2 otherwise.
    """
    from pytest_orefval.base.settings import read_settings
    from pytest_orefval.report.terminal import skipped_lines, source_lines, warning_lines

    settings = read_settings(shared.given_options(flags, a=rev), Path.cwd(), Path.cwd(), single=True)
    settings = replace(settings, trees=(settings.output,), resume=flags["resume"], strip=flags["strip"])
    with _replayed(settings, flags) as (job, review):
        result, tally = review.result, review.tally
        for line in (*warning_lines(result.warnings), *skipped_lines(result.skipped)):
            click.echo(line)
        for path, message in job.findings.messages[:10] if job.findings else ():
            click.echo(f"{path}: {message}")
        statuses = Counter(outcome.statuses[0] for outcome in result.outcomes)
        counts = "".join(f"   {status}: {number}" for status, number in sorted(statuses.items()))
        click.echo(f"records replayed: {tally.compared}{counts}")
        click.echo("\n".join(source_lines(result)))
        if tally.missing or result.error:
            click.echo(f"{settings.output} is unfinished, with {len(tally.missing)} to go. See --resume.")
        else:
            click.echo(f"output tree: {settings.output}")


@contextmanager
def _replayed(settings: "Settings", flags: Mapping[str, Any]) -> "Iterator[tuple[Job, Review]]":
    """Replay, let the caller report, and exit with the right code."""
    from pytest_orefval.report.terminal import warning_lines
    from pytest_orefval.session.command_controller import CommandController
    from pytest_orefval.verdict.run import Job

    with closing(Job(settings)) as job:
        controller = CommandController(job, shared.verbosity(flags))
        code = controller.run(jobs=flags["jobs"], fail_fast=flags["fail_fast"])
        if controller.review is not None:
            yield job, controller.review
        if controller.error:
            raise OrefvalError(controller.error)
        if controller.review is None:
            why = "no record is selected" if code == 5 else "the run was stopped"
            raise OrefvalError(
                "\n".join([f"{why}, so nothing was replayed.", *warning_lines(job.result.warnings)])
            )
    raise SystemExit(min(code, 2))
