"""A comparison's part of pytest's terminal output."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from pytest_orefval.report.result import Tally, Verdict
from pytest_orefval.report.terminal import skipped_lines, summary_lines, verdict_line, warning_lines
from pytest_orefval.session.items import is_record
from pytest_orefval.session.job import Job
from pytest_orefval.text import counted

_MOST_FAILURES_LISTED = 20


@contextmanager
def listing_few_failures(terminal: pytest.TerminalReporter) -> Iterator[None]:
    """pytest scans every report for each failure that it prints, which takes hours for thousands."""
    failed = terminal.stats.get("failed", [])
    records = [report for report in failed if is_record(report.nodeid)]
    unlisted = len(records) - _MOST_FAILURES_LISTED
    if unlisted <= 0:
        yield
        return
    ordinary = [report for report in failed if not is_record(report.nodeid)]
    terminal.stats["failed"] = ordinary + records[:_MOST_FAILURES_LISTED]
    try:
        yield
    finally:
        terminal.stats["failed"] = failed
    terminal.write_line(f"and {counted(unlisted, 'more failed record')}")


def write_summary(terminal: pytest.TerminalReporter, job: Job, tally: Tally) -> None:
    for line in summary_lines(job.result, tally, job.mismatches or (), job.settings.examples):
        terminal.write_line(line)
    if tally.differing and job.mismatch_file.exists():
        terminal.write_line(f"every mismatch, with both sides in full: {job.mismatch_file}")
    is_good = tally.verdict is Verdict.EQUIVALENT
    terminal.write_line(verdict_line(job.result, tally), bold=True, green=is_good, red=not is_good)


def write_nothing_compared(terminal: pytest.TerminalReporter, job: Job, *, corpus_was_named: bool) -> None:
    for line in (*warning_lines(job.result.warnings), *skipped_lines(job.result.skipped)):
        terminal.write_line(line)
    why = (
        f"none of the corpus's {counted(job.result.corpus_records, 'record')} is selected"
        if corpus_was_named
        else "only ordinary tests were named. Add the argument `orefval` to replay the corpus too"
    )
    terminal.write_line(f"Nothing was compared, so there is no verdict: {why}.", yellow=True, bold=True)
