"""A jet-lag run in the process that the user started."""

from __future__ import annotations  # pytest 8.3 does not export TerminalReporter.

import os
from collections.abc import Generator

import msgspec
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.run import JetlagJob
from pytest_orefval.jetlag.summary import summary_lines
from pytest_orefval.report.terminal import side_lines, warning_lines
from pytest_orefval.session import summary
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.base_controller import BaseController
from pytest_orefval.session.jetlag.items import JETLAG_ID, Check, CheckItem, JetlagItems
from pytest_orefval.session.junit import JUnit
from pytest_orefval.session.lanes import Assignment, Lane, Place, cut_into_lanes
from pytest_orefval.session.off_limits import OffLimits, folders_off_limits
from pytest_orefval.session.startup import given_options, require_safe_basetemp

_NOTHING_ASSESSED = "Nothing but capability was assessed, so this is no pass."


class JetlagController(BaseController):
    _job: JetlagJob | None = None
    _junit: JUnit | None = None
    _is_judged = _has_assessed = False

    def __init__(self) -> None:
        super().__init__()
        self._waiting: set[str] = set()
        self._failed = 0
        self._off_limits: list[bytes] = []
        self._problem: str | None = None

    def pytest_report_header(self) -> list[str]:
        sides = self._job.sides if self._job else None
        lines = (*side_lines(sides.reports), *warning_lines(sides.warnings)) if sides else ()
        return [f"orefval: {line}" for line in lines]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid in self._waiting and (report.when == "call" or not report.passed):
            self._waiting.remove(report.nodeid)
            self._failed += report.failed
            self._has_assessed |= not report.skipped and "::capability[" not in report.nodeid

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        codes = pytest.ExitCode
        if self.error:
            self._problem, session.exitstatus = f"ERROR: {self.error}", codes.INTERRUPTED
        elif self._failed:
            self._problem = f"FAILED: {counted(self._failed, 'item')}, properties and stability included."
        elif self._is_judged and session.exitstatus == codes.OK:
            if self._waiting:
                self._problem = f"INCOMPLETE: no result for {len(self._waiting)} of the items."
                session.exitstatus = codes.INTERRUPTED
            elif not self._has_assessed:
                self._problem, session.exitstatus = _NOTHING_ASSESSED, codes.TESTS_FAILED
        if self._junit and session.exitstatus != codes.OK and not self._junit.is_red:
            self._junit.add_error("verdict", self._problem or "The run ended before all was judged.")
        if self._job is not None:
            self._job.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None, object, object]:
        outcome = yield
        evaluation = self._job.evaluation if self._job else None
        lines = list(map(summary.Line, summary_lines(evaluation, most_findings=0))) if evaluation else []
        if self._problem:
            del lines[-1:]  # The evaluation's own verdict knows only the frozen plans.
        if self._job and not self._arguments.name_records:
            lines.append(
                summary.Line("Only ordinary tests were named. Add `orefval` to judge plans too.", "yellow")
            )
        if self._problem:
            lines.append(summary.Line(self._problem, "red"))
            self._problem = None
        summary.write_section(self._terminal, lines)
        return outcome

    def pytest_unconfigure(self) -> None:
        if self._problem:
            summary.write_section(self._terminal, [summary.Line(self._problem, "red")])

    def _open(self) -> None:
        config = self._config
        self._junit = junit = JUnit.of(config)
        self._arguments = Arguments.of(config, None)
        given = given_options(config)
        try:
            self._job = JetlagJob(
                given, config.invocation_params.dir, config.rootpath, junit.file if junit else None
            )
        except OrefvalError:
            # It may be the very file that was refused as an output.
            if junit and junit.file.suffix != ".xml":
                junit.discard()
            raise
        if settings := self._job.settings:
            require_safe_basetemp(config, settings)
            self._off_limits = folders_off_limits(settings)
            OffLimits(config, self._off_limits)
        self._job.work.seed = str(config.getoption("hypothesis_seed", None) or "")
        JetlagItems(config, self._job.work)

    def _collect(self) -> None:
        assert self._job is not None
        if self._arguments.name_records:
            checks = self._job.checks(self._announce)
            self._job.work.checks = list(self._arguments.narrow(checks, _names_of, {}))
        self._session.perform_collect()

    def _get_ready(self) -> None:
        assert self._job is not None
        selected = [item.check for item in self._session.items if isinstance(item, CheckItem)]
        if selected and not self._is_dry_run:
            self._job.judge(selected)
            self._waiting, self._is_judged = {check.nodeid for check in selected}, True
        if self._distribution:
            self._distribution.hand_over(cut_into_lanes(self._session.items), self._assignment)

    def _assignment(self, lane: Lane, _: Place) -> Assignment:
        assert self._job is not None
        if lane.is_ordinary:
            return Assignment(self._off_limits, list(map(os.fsencode, self._config.args)))
        return Assignment(self._off_limits, jetlag=msgspec.json.encode(self._job.work))


def _names_of(check: Check) -> list[str]:
    system = f"{JETLAG_ID}::{check.system}"
    return [JETLAG_ID, system, f"{system}::{check.measure}", check.nodeid]
