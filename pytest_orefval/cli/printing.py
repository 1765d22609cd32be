"""A comparison's summary on standard output."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pytest_orefval.report.findings import Findings
    from pytest_orefval.report.result import Result, Tally


def print_comparison(
    result: "Result", tally: "Tally", findings: "Findings | None", examples: int, trees: Sequence[Path] = ()
) -> None:
    from pytest_orefval.report.terminal import summary_lines, verdict_line

    for line in summary_lines(result, tally, findings, examples, trees):
        click.echo(line)
    click.secho(verdict_line(result, tally), bold=True, fg="red" if tally.verdict.exit_code else "green")
