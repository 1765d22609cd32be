"""A jet-lag run in the process that the user started."""

import os
from collections.abc import Iterator

import msgspec
import pytest

from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.checks import JETLAG_ID, Check
from pytest_orefval.jetlag.run import JetlagRun
from pytest_orefval.jetlag.summary import summary_lines
from pytest_orefval.report.junit import JUnit
from pytest_orefval.report.terminal import side_lines, warning_lines
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.controller import Controller, Line
from pytest_orefval.session.jetlag.items import CheckItem, JetlagItems
from pytest_orefval.session.lanes import Assignment, Lane, Place, cut_into_lanes


class JetlagController(Controller):
    def __init__(self) -> None:
        super().__init__()
        self._run: JetlagRun | None = None
        self._waiting: set[str] = set()
        self._failed = 0
        self._is_judged = self._has_assessed = False
        self._problem: str | None = None

    def pytest_report_header(self) -> list[str]:
        sides = self._run.sides if self._run else None
        lines = (*side_lines(sides.reports), *warning_lines(sides.warnings)) if sides else ()
        return [f"orefval: {line}" for line in lines]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid in self._waiting and (report.when == "call" or not report.passed):
            self._waiting.remove(report.nodeid)
            self._failed += report.failed
            self._has_assessed |= not report.skipped and "::capability[" not in report.nodeid

    def _open(self, options: Options, settings: Settings) -> None:
        self._arguments = Arguments.of(self._config, None)
        self._run = run = JetlagRun(options, settings)
        self._held.callback(run.close)
        run.plan.seed = str(self._config.getoption("hypothesis_seed", None) or "")

    def _collect(self) -> None:
        assert self._run is not None
        if self._arguments.name_records:
            self._run.plan.checks = list(
                self._arguments.narrow(self._run.checks(self._announce), _names_of, {})
            )
            JetlagItems(self._config, self._run.plan)
        self._session.perform_collect()

    def _get_ready(self) -> None:
        assert self._run is not None
        selected = [item.check for item in self._session.items if isinstance(item, CheckItem)]
        if selected and not self._is_dry_run:
            self._run.judge(selected, verbose=self._config.getoption("verbose", 0) > 0)
            self._waiting, self._is_judged = {check.nodeid for check in selected}, True
        if self._distribution:
            self._distribution.hand_over(cut_into_lanes(self._session.items), self._assignment)

    def _assignment(self, lane: Lane, _: Place) -> Assignment:
        assert self._run is not None
        if lane.is_ordinary:
            return Assignment(self._off_limits, list(map(os.fsencode, self._config.args)))
        return Assignment(self._off_limits, jetlag=msgspec.json.encode(self._run.plan))

    def _conclude(self) -> int | None:
        if self.error or not self._is_judged:
            return None
        if self._failed:
            self._problem = f"FAILED: {counted(self._failed, 'item')}, properties and stability included."
        elif self._waiting:
            self._problem = f"INCOMPLETE: no result for {len(self._waiting)} of the items."
            return pytest.ExitCode.INTERRUPTED
        elif not self._has_assessed:
            self._problem = "Nothing but capability was assessed, so this is no pass."
        return int(self._problem is not None)

    def _complete(self, junit: JUnit) -> None:
        if self._session.exitstatus and not junit.is_red:
            junit.add_case("verdict", "error", self._problem or "The run ended before all was judged.")

    def _summary(self) -> Iterator[Line]:
        evaluation = self._run.evaluation if self._run else None
        lines = list(summary_lines(evaluation, most_findings=0)) if evaluation else []
        # The evaluation's own verdict knows only the frozen plans.
        yield from map(Line, lines[:-1] if self._problem or self.error else lines)
        if self._run and not self._arguments.name_records:
            yield Line("Only ordinary tests were named. Add `orefval` to judge plans too.", "yellow")
        elif self._run and not (self._is_judged or self._is_dry_run or self.error):
            yield Line("Nothing was judged: no item is selected. See pytest's -k, -m and --lf.", "yellow")
        if self._problem:
            yield Line(self._problem, "red")


def _names_of(check: Check) -> list[str]:
    system = f"{JETLAG_ID}::{check.system}"
    return [JETLAG_ID, system, f"{system}::{check.measure}", check.nodeid]
