"""A comparison's summary on standard output."""

import click

from pytest_orefval.base.settings import Settings
from pytest_orefval.report.review import Review, verdict_line
from pytest_orefval.report.terminal import summary_lines
from pytest_orefval.verdict.recorder import Recorder


def print_comparison(review: Review, findings: Recorder | None, settings: Settings, *, verbose: bool) -> None:
    for line in summary_lines(review, findings, settings, verbose=verbose):
        click.echo(line.replace("run with --orefval-no-cache", "run with --no-cache"))
    click.secho(verdict_line(review), bold=True, fg="red" if review.tally.verdict.exit_code else "green")
