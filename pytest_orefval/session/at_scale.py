"""pytest needs these changes to get through hundreds of thousands of items."""

import gc
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_orefval.base.text import counted
from pytest_orefval.session.items import is_ours

_MOST_DOTS_IN_A_LOG = 500
_MOST_FAILURES_LISTED, _MOST_FAILURES_IF_VERBOSE = 5, 20


@contextmanager
def collecting_quickly(config: pytest.Config) -> Iterator[None]:
    """Items are never garbage, but the collector would scan them again and again, now and later."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.freeze()
        config.add_cleanup(gc.unfreeze)
    finally:
        if was_enabled:
            gc.enable()


def forget_item_ids(config: pytest.Config) -> None:
    """For --nf, pytest saves every id, and each later run in the project would spend seconds loading them."""
    if not config.getoption("newfirst", False) and config.pluginmanager.hasplugin("nfplugin"):
        config.pluginmanager.unregister(name="nfplugin")


@contextmanager
def listing_few_failures(
    terminal: Any, worst_first: Callable[[], Iterable[str]], noun: str
) -> Iterator[None]:
    """The worst few: pytest scans every report for each failure that it prints, which could take hours."""
    failed = terminal.stats.get("failed", [])
    records = [report for report in failed if is_ours(report.nodeid)]
    if not records:
        yield
        return
    ranks = {item_id: rank for rank, item_id in enumerate(worst_first())}
    records.sort(key=lambda report: ranks.get(report.nodeid, -1))
    ordinary = [report for report in failed if not is_ours(report.nodeid)]
    most = _MOST_FAILURES_IF_VERBOSE if terminal.verbosity > 0 else _MOST_FAILURES_LISTED
    terminal.stats["failed"] = ordinary + records[:most]
    try:
        yield
    finally:
        terminal.stats["failed"] = failed
    if unlisted := len(records[most:]):
        terminal.write_line(f"and {counted(unlisted, f'more failed {noun}')}")


class LeanReports:
    """pytest's terminal keeps three reports for each item until the end, in workers too."""

    def __init__(self, config: pytest.Config) -> None:
        self._terminal: Any = config.pluginmanager.getplugin("terminalreporter")
        self._a_passed_report: pytest.TestReport | None = None
        lists_passes = set(getattr(self._terminal, "reportchars", "")) & set("pP")
        if self._terminal and not lists_passes and config.getoption("durations", None) is None:
            config.pluginmanager.register(self, "orefval-lean-reports")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed or report.sections or not is_ours(report.nodeid):
            return
        kept = self._terminal.stats.get("passed" if report.when == "call" else "", [])
        if kept and kept[-1] is report:
            kept.pop()
            if report.when == "call":
                self._a_passed_report = self._a_passed_report or report
                kept.append(self._a_passed_report)


class ProgressInPlaceOfDots:
    def __init__(self, config: pytest.Config, total: int) -> None:
        from pytest_orefval.report.progress import Progress  # Workers have no use for tqdm.

        self.progress: Progress | None = None
        terminal: Any = config.pluginmanager.getplugin("terminalreporter")
        is_wanted = sys.stdout.isatty() or total > _MOST_DOTS_IN_A_LOG
        if terminal and is_wanted and -2 < config.get_verbosity() <= 0:
            terminal.showfspath = False
            terminal.flush()
            self.progress = Progress(total, sys.stdout)
            config.pluginmanager.register(self, "orefval-progress")

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        status = yield
        # With no letter and no word, pytest counts the report and prints nothing.
        return (status[0], "", "") if self.progress and is_ours(report.nodeid) else status

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        progress, self.progress = self.progress, None
        if progress is not None:
            progress.close()
