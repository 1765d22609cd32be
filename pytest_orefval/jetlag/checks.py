"""A jet-lag run checks one measure of one journey at a time, and rules on each."""

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable_lines
from pytest_orefval.jetlag.changes import Change, State
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import PlannerSpec
from pytest_orefval.jetlag.rulings import Ruling, describe_findings

JETLAG_ID = "orefval::jetlag"
VARIATIONS, STABILITY = "variations", "stability"


class Check(msgspec.Struct, frozen=True, array_like=True):
    system: str
    measure: str
    journey: str

    @property
    def nodeid(self) -> str:
        return f"{JETLAG_ID}::{self.system}::{self.measure}[{self.journey}]"


class CheckPlan(msgspec.Struct):
    """It holds what the items need, in any process. The controller has judged all but the properties."""

    checks: list[Check] = []
    rulings: dict[str, Ruling] = {}
    journeys: list[Journey] = []
    planner: PlannerSpec | None = None
    earlier_planner: PlannerSpec | None = None
    """It is the planner of revision A."""
    only_new: bool = False
    variations: int = 0
    seed: str = ""
    timeout: float = 0.0


class Checker:
    def __init__(self, plan: CheckPlan) -> None:
        self._plan = plan
        specs = filter(None, (plan.planner, plan.earlier_planner))
        self._planners = [Planner(spec, plan.timeout) for spec in specs]

    def close(self) -> None:
        for planner in self._planners:
            planner.close()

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
        planner, earlier = self._planners[0], self._planners[1] if plan.earlier_planner else None
        found, was_assessed = find_counterexamples(
            planner, journey, plan.variations, plan.seed, earlier=earlier, shrinks_known=not plan.only_new
        )
        if not found:
            why = "no variation gave any measure something to judge"
            return Ruling("pass", "", [], True) if was_assessed else Ruling("unassessable", why)
        found.sort(key=lambda example: not example.is_new)
        lines = [f"variations of {journey.id} fail {', '.join(example.measure for example in found)}"]
        changes = []
        for example in found:
            result, measure = example.result, example.measure
            findings = result.measures[measure].findings
            saved = journeys_file([example.journey]).decode().strip()
            state: State = "new" if example.is_new else "unchanged" if earlier else "uncompared"
            changes += [
                Change(state, result.system, result.version, journey.id, measure, each, variation=saved)
                for each in findings
            ]
            how = {"new": " (new: A does not fail it)", "unchanged": " (A fails it too)"}.get(state, "")
            lines += [
                f"\n{measure}{how}: {describe_findings(findings)}",
                "Save this line, and give the file to --orefval-journeys:",
                saved,
            ]
        is_known = plan.only_new and not found[0].is_new
        # An expected failure's reason is shown on one line.
        message = lines[0] + (", as in A" if earlier else ", not compared") if is_known else "\n".join(lines)
        return Ruling("known" if is_known else "fail", message, changes, was_assessed)
