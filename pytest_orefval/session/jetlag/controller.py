"""The controller leads a jet-lag run, in the process that the user started."""

import os
from collections.abc import Iterable, Iterator

import msgspec
import pytest

from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.jetlag.changes import Changes
from pytest_orefval.jetlag.checks import JETLAG_ID, Check
from pytest_orefval.jetlag.decision import Conclusion
from pytest_orefval.jetlag.rulings import Ruling
from pytest_orefval.jetlag.run import JetlagRun
from pytest_orefval.jetlag.summary import summary_lines
from pytest_orefval.report.junit import JUnit
from pytest_orefval.report.terminal import side_lines, warning_lines
from pytest_orefval.session.arguments import Arguments, OffLimits
from pytest_orefval.session.controller import Controller, Line
from pytest_orefval.session.jetlag.items import CheckItem, JetlagItems, ruling_of
from pytest_orefval.session.jetlag.junit import arrange
from pytest_orefval.session.lanes import Assignment, Lane, Place, cut_into_lanes


class JetlagController(Controller):
    _ITEM = "item"

    def __init__(self) -> None:
        super().__init__()
        self._run: JetlagRun | None = None
        self._selected: dict[str, Check] = {}
        self._rulings: dict[Check, Ruling] = {}
        """The items of these checks have reported."""
        self._conclusion: Conclusion | None = None

    def pytest_report_header(self) -> list[str]:
        sides = self._run.sides if self._run else None
        lines = (*side_lines(sides.reports), *warning_lines(sides.warnings)) if sides else ()
        return [f"orefval: {line}" for line in lines]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (check := self._selected.get(report.nodeid)) and (report.when == "call" or not report.passed):
            self._rulings[check] = ruling_of(report)

    def _open(self, options: Options, settings: Settings) -> None:
        self._run = run = JetlagRun(options, settings)
        self._held.callback(run.close)
        self._arguments = Arguments.of(self._config, None)
        if self._config.args_source != self._config.ArgsSource.ARGS and run.is_inside_what_it_compares:
            self._arguments.for_pytest = []  # The tests here are the planner's own, of neither revision.
        if run.foreign_checkout:
            self._off_limits.append(os.fsencode(os.path.realpath(run.foreign_checkout)))
            OffLimits.of(self._config).add(self._off_limits)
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
            self._selected = {check.nodeid: check for check in selected}
        if self._distribution:
            self._distribution.hand_over(cut_into_lanes(self._session.items), self._assignment)

    def _assignment(self, lane: Lane, _: Place) -> Assignment:
        assert self._run is not None
        if lane.is_ordinary:
            return Assignment(self._off_limits, list(map(os.fsencode, self._config.args)))
        return Assignment(self._off_limits, jetlag=msgspec.json.encode(self._run.plan))

    def _conclude(self) -> int | None:
        if self.error or not self._selected or self._run is None:
            return None
        self._conclusion = self._run.conclude(self._selected.values(), self._rulings)
        with self._failing_cleanly():
            self._run.write_reports(self._conclusion)
        return self._conclusion.verdict.exit_code

    def _complete(self, junit: JUnit) -> None:
        run, (changes, verdict, _) = self._run, self._conclusion or (Changes(), None, None)
        if run is not None:
            junit.describe_sides(run.sides.reports if run.sides else ())
            for name, value in run.subjects():
                junit.add_property(name, value)
        if run is not None and verdict is not None:
            if changes.against:
                junit.add_property("findings", changes.line)
            junit.add_property("verdict", verdict.line)
            arrange(junit, self._rulings, compact=run.settings.compact_junit)
        if self._session.exitstatus and not junit.is_red:
            why = verdict.line if verdict and verdict.exit_code else "The run ended before all was judged."
            junit.add_case("verdict", "error", why)

    def _worst_first(self) -> Iterable[str]:
        checks = [check for check in self._selected.values() if check in self._rulings]
        return [check.nodeid for check in sorted(checks, key=lambda check: not self._rulings[check].has_new)]

    def _summary(self) -> Iterator[Line]:
        run, verdict = self._run, self._conclusion.verdict if self._conclusion else None
        if run and self._conclusion and not self.error:
            whole = self._config.getoption("verbose", 0) > 0
            yield from map(
                Line, summary_lines(self._conclusion, run.evaluation, most_findings=0, whole=whole)
            )
        if run and not self._arguments.name_records:
            yield Line("Only ordinary tests were named. Add `orefval` to judge plans too.", "yellow")
        elif run and not (self._selected or self._is_dry_run or self.error):
            yield Line("Nothing was judged: no item is selected. See pytest's -k, -m and --lf.", "yellow")
        if verdict and not self.error:
            yield Line(verdict.line, "red" if verdict.exit_code else "green")
            if self._session.exitstatus and not verdict.exit_code:
                yield Line("The run still fails, for a reason outside the jet-lag items: see above.", "red")


def _names_of(check: Check) -> list[str]:
    system = f"{JETLAG_ID}::{check.system}"
    return [JETLAG_ID, system, f"{system}::{check.measure}", check.nodeid]
