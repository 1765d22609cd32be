"""Measures and properties as pytest items: orefval::jetlag::<system>::<measure>[<journey>]."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import msgspec
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable_lines
from pytest_orefval.jetlag.findings import Finding
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import PlannerSpec
from pytest_orefval.session.items import ROOT_ID, ItemFailedError, PlainItem

JETLAG_ID = f"{ROOT_ID}::jetlag"
VARIATIONS, STABILITY = "variations", "stability"

_MOST_FINDINGS_SHOWN = 10


class Check(msgspec.Struct, frozen=True, array_like=True):
    system: str
    measure: str
    journey: str

    @property
    def nodeid(self) -> str:
        return f"{JETLAG_ID}::{self.system}::{self.measure}[{self.journey}]"


class Ruling(msgspec.Struct, frozen=True, array_like=True):
    status: str
    message: str = ""


class Work(msgspec.Struct):
    """What the items need, in any process. The controller has judged all but the properties."""

    checks: list[Check] = []
    rulings: dict[str, Ruling] = {}
    journeys: list[Journey] = []
    planner: PlannerSpec | None = None
    variations: int = 0
    seed: str = ""
    timeout: float = 0.0


def describe_findings(findings: Sequence[Finding]) -> str:
    lines = [finding.message for finding in findings[:_MOST_FINDINGS_SHOWN]]
    if more := findings[_MOST_FINDINGS_SHOWN:]:
        lines.append(f"and {len(more)} more")
    return printable_lines("\n".join(lines))


class CheckItem(PlainItem):
    def __init__(self, *, check: Check, owner: "JetlagItems", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check, self._owner = check, owner

    def runtest(self) -> None:
        ruling = self._owner.ruling(self.check)
        if ruling.status == "unassessable":
            pytest.skip(f"unassessable: {ruling.message}")
        if ruling.status == "fail":
            raise ItemFailedError(ruling.message)
        if ruling.message:
            self.add_report_section("call", "advisory", ruling.message)
            self.user_properties.append(("advisory", ruling.message))


class _Branch(pytest.Collector):
    """One step of the ids of its checks."""

    def __init__(self, *, checks: Sequence[Check], owner: "JetlagItems", **arguments: Any) -> None:
        super().__init__(**arguments)
        self._checks, self._owner = checks, owner

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if self.nodeid not in (ROOT_ID, JETLAG_ID):
            for check in self._checks:
                name = f"{check.measure}[{check.journey}]"
                yield CheckItem.from_parent(
                    self, name=name, nodeid=check.nodeid, check=check, owner=self._owner
                )
            return
        groups: dict[str, list[Check]] = {}
        for check in self._checks:
            groups.setdefault("jetlag" if self.nodeid == ROOT_ID else check.system, []).append(check)
        for name, checks in groups.items():
            yield _Branch.from_parent(
                self, name=name, nodeid=f"{self.nodeid}::{name}", checks=checks, owner=self._owner
            )


class JetlagItems:
    def __init__(self, config: pytest.Config, work: Work) -> None:
        self.work = work
        self._planner: Planner | None = None
        config.pluginmanager.register(self, "orefval-jetlag-items")

    def ruling(self, check: Check) -> Ruling:
        if check.measure != VARIATIONS:
            return self.work.rulings[check.nodeid]
        try:
            return self._vary(next(journey for journey in self.work.journeys if journey.id == check.journey))
        except OrefvalError as error:
            return Ruling("fail", printable_lines(str(error)))

    def _vary(self, journey: Journey) -> Ruling:
        from pytest_orefval.jetlag.properties import find_counterexamples  # Hypothesis is slow to import.

        work = self.work
        assert work.planner is not None
        self._planner = self._planner or Planner(work.planner, work.timeout)
        found = find_counterexamples(self._planner, journey, work.variations, work.seed)
        if found is None:
            return Ruling("unassessable", "no variation gave any measure something to judge")
        if not found:
            return Ruling("pass")
        lines = [f"variations of {journey.id} fail {', '.join(example.measure for example in found)}"]
        for example in found:
            findings = example.result.measures[example.measure].findings
            lines += [
                f"\n{example.measure}: {describe_findings(findings)}",
                "Save this line, and give the file to --orefval-journeys:",
                journeys_file([example.journey]).decode().strip(),
            ]
        return Ruling("fail", "\n".join(lines))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self.work.checks:
            report.result.append(
                _Branch.from_parent(
                    collector, name=ROOT_ID, nodeid=ROOT_ID, checks=self.work.checks, owner=self
                )
            )
        return report

    def pytest_sessionfinish(self) -> None:
        if self._planner is not None:
            self._planner.close()
