"""A comparison's summary on standard output."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pytest_orefval.report.review import Review
    from pytest_orefval.verdict.findings import Findings


def print_comparison(
    review: "Review",
    findings: "Findings | None",
    examples: int,
    reports: Sequence[Path],
    trees: Sequence[Path] = (),
) -> None:
    from pytest_orefval.report.review.verdict import verdict_line
    from pytest_orefval.report.terminal import summary_lines

    for line in summary_lines(review, findings, examples, trees, reports):
        click.echo(line.replace("run with --orefval-no-cache", "run with --no-cache"))
    click.secho(verdict_line(review), bold=True, fg="red" if review.tally.verdict.exit_code else "green")
