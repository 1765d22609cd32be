"""What a jet-lag run checks, one measure of one journey at a time, and the ruling on each."""

from collections.abc import Sequence

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable_lines
from pytest_orefval.jetlag.findings import Finding
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import PlannerSpec

JETLAG_ID = "orefval::jetlag"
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


class CheckPlan(msgspec.Struct):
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


class Checker:
    def __init__(self, plan: CheckPlan) -> None:
        self._plan = plan
        self._planner: Planner | None = None

    def close(self) -> None:
        if self._planner is not None:
            self._planner.close()

    def ruling(self, check: Check) -> Ruling:
        if check.measure != VARIATIONS:
            return self._plan.rulings[check.nodeid]
        try:
            return self._vary(next(journey for journey in self._plan.journeys if journey.id == check.journey))
        except OrefvalError as error:
            return Ruling("fail", printable_lines(str(error)))

    def _vary(self, journey: Journey) -> Ruling:
        from pytest_orefval.jetlag.properties import find_counterexamples  # Hypothesis is slow to import.

        plan = self._plan
        assert plan.planner is not None
        self._planner = self._planner or Planner(plan.planner, plan.timeout)
        found = find_counterexamples(self._planner, journey, plan.variations, plan.seed)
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
