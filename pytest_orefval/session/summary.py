"""A comparison's part of pytest's terminal output."""

from __future__ import annotations  # pytest 8.3 does not export TerminalReporter.

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import pytest

from pytest_orefval.base.text import counted
from pytest_orefval.report.review import Review
from pytest_orefval.report.review.verdict import verdict_line
from pytest_orefval.report.terminal import skipped_lines, summary_lines, warning_lines
from pytest_orefval.session.items import is_ours
from pytest_orefval.verdict.run import Job

_MOST_FAILURES_LISTED = 20


@contextmanager
def listing_few_failures(terminal: pytest.TerminalReporter, review: Review | None) -> Iterator[None]:
    """The worst few: pytest scans every report for each failure that it prints, which could take hours."""
    failed = terminal.stats.get("failed", [])
    records = [report for report in failed if is_ours(report.nodeid)]
    if not records:
        yield
        return
    if review is not None:
        ranks = {outcome.item_id: rank for rank, outcome in enumerate(review.examples)}
        records.sort(key=lambda report: ranks.get(report.nodeid, -1))
    ordinary = [report for report in failed if not is_ours(report.nodeid)]
    terminal.stats["failed"] = ordinary + records[:_MOST_FAILURES_LISTED]
    try:
        yield
    finally:
        terminal.stats["failed"] = failed
    if unlisted := len(records[_MOST_FAILURES_LISTED:]):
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


def with_verdict(job: Job, review: Review) -> Iterator[Line]:
    settings = job.settings
    yield from map(
        Line, summary_lines(review, job.findings, settings.examples, settings.trees, job.reports.paths)
    )
    yield Line(verdict_line(review), "red" if review.tally.verdict.exit_code else "green")


def without_verdict(job: Job, *, corpus_was_named: bool) -> Iterator[Line]:
    yield from map(Line, (*warning_lines(job.result.warnings), *skipped_lines(job.result.skipped)))
    why = (
        f"none of the corpus's {counted(job.result.corpus_records, 'record')} is selected"
        if corpus_was_named
        else "only ordinary tests were named. Add the argument `orefval` to replay the corpus too"
    )
    yield Line(f"Nothing was compared, so there is no verdict: {why}.", "yellow")
