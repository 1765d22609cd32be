"""A comparison's part of pytest's terminal output."""

from __future__ import annotations  # pytest 8.3 does not export TerminalReporter.

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import pytest

from pytest_orefval.report.result import Tally, Verdict
from pytest_orefval.report.terminal import skipped_lines, summary_lines, verdict_line, warning_lines
from pytest_orefval.session.items import is_ours
from pytest_orefval.session.job import Job
from pytest_orefval.text import counted

_MOST_FAILURES_LISTED = 20


@contextmanager
def listing_few_failures(terminal: pytest.TerminalReporter) -> Iterator[None]:
    """pytest scans every report for each failure that it prints, which takes hours for thousands."""
    failed = terminal.stats.get("failed", [])
    records = [report for report in failed if is_ours(report.nodeid)]
    unlisted = len(records) - _MOST_FAILURES_LISTED
    if unlisted <= 0:
        yield
        return
    ordinary = [report for report in failed if not is_ours(report.nodeid)]
    terminal.stats["failed"] = ordinary + records[:_MOST_FAILURES_LISTED]
    try:
        yield
    finally:
        terminal.stats["failed"] = failed
    terminal.write_line(f"and {counted(unlisted, 'more failed record')}")


class Line(NamedTuple):
    text: str
    colour: Literal["green", "red", "yellow"] | None = None


def write_section(terminal: pytest.TerminalReporter | None, lines: Sequence[Line]) -> None:
    if terminal is None:
        sys.stderr.writelines(f"{line.text}\n" for line in lines)
    elif lines:
        terminal.write_sep("=", "orefval")
        for text, colour in lines:
            terminal.write_line(text, **({colour: True, "bold": True} if colour else {}))


def with_verdict(job: Job, tally: Tally) -> Iterator[Line]:
    settings = job.settings
    yield from map(Line, summary_lines(job.result, tally, job.findings, settings.examples, settings.trees))
    yield Line(verdict_line(job.result, tally), "green" if tally.verdict is Verdict.EQUIVALENT else "red")


def without_verdict(job: Job, *, corpus_was_named: bool) -> Iterator[Line]:
    yield from map(Line, (*warning_lines(job.result.warnings), *skipped_lines(job.result.skipped)))
    why = (
        f"none of the corpus's {counted(job.result.corpus_records, 'record')} is selected"
        if corpus_was_named
        else "only ordinary tests were named. Add the argument `orefval` to replay the corpus too"
    )
    yield Line(f"Nothing was compared, so there is no verdict: {why}.", "yellow")
