"""A command prints its summary on standard output."""

import click

from pytest_orefval.base.settings import Settings
from pytest_orefval.report.review import Review
from pytest_orefval.report.terminal import summary_lines
from pytest_orefval.report.verdict_line import verdict_line
from pytest_orefval.verdict.recorder import Recorder


def print_comparison(
    review: Review, recorder: Recorder | None, settings: Settings, *more: str, verbose: bool
) -> None:
    for line in (*summary_lines(review, recorder, settings, verbose=verbose), *more):
        click.echo(_with_our_flags(line))
    click.secho(
        _with_our_flags(verdict_line(review)), bold=True, fg="red" if review.verdict.exit_code else "green"
    )


def _with_our_flags(line: str) -> str:
    """Advice names the plugin's options, which here have no prefix."""
    return line if "pytest --orefval-" in line else line.replace("--orefval-", "--")
