"""A jet-lag run checks one measure of one journey at a time, and rules on each."""

import msgspec
from msgspec.structs import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable_lines
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import PlannerSpec
from pytest_orefval.jetlag.rulings import Ruling, first_lines
from pytest_orefval.jetlag.trip_text import flights_in_words, what_was_varied

JETLAG_ID = "orefval::jetlag"
VARIATIONS, STABILITY = "variations", "stability"

_HOW = {"new": " (new: A does not fail it)", "unchanged": " (A fails it too)", "uncompared": ""}
_NOTHING_TO_JUDGE = "no variation gave any measure something to judge"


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
    strict: bool = False
    has_page: bool = False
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
        # Hypothesis is slow to import.
        from pytest_orefval.jetlag.properties import MOST_HANGS, find_examples

        plan = self._plan
        planner, earlier = self._planners[0], self._planners[1] if plan.earlier_planner else None
        found, was_assessed, is_cut_short = find_examples(
            planner,
            journey,
            plan.variations,
            plan.seed,
            earlier=earlier,
            shrinks_known=not plan.only_new,
            strict=plan.strict,
        )
        found.sort(key=lambda example: example.state != "new")
        failing = [example for example in found if example.state != "fixed"]
        lines, changes = (
            [f"variations of {journey.id} fail {', '.join(each.measure for each in failing)}"],
            [],
        )
        for measure, state, variation in found:
            trip, varied = flights_in_words(variation.journey), what_was_varied(journey, variation.journey)
            own = variation.changes(measure, state)
            changes += [replace(each, variation=variation.line, trip=trip, varied=varied) for each in own]
            if state == "new" or (state != "fixed" and not plan.only_new):
                lines += [
                    f"\n{measure}{_HOW[state]}: {first_lines([each.text for each in own])}",
                    f"The trip: {trip}.\nVaried: {varied}.",
                    f"Save this line, and give the file to --orefval-journeys:\n{variation.line}",
                ]
            elif state != "fixed":
                lines.append(f"{measure}{_HOW[state]} does not fail the run.")
        if not failing:
            status, message = ("pass", "") if was_assessed else ("unassessable", _NOTHING_TO_JUDGE)
        elif plan.only_new and failing[0].state != "new":
            # An expected failure's reason is shown on one line.
            status, message = "known", lines[0] + (", as in A" if earlier else ", not compared")
        else:
            status, message = "fail", "\n".join(lines)
        untried = ""
        if is_cut_short:
            untried = (
                f"after {MOST_HANGS} hangs of a planner, the other variations of {journey.id} were not tried"
            )
            status, message = "fail", f"{untried}\n{message}".strip()
        drawn = {each.variation.line: each.variation for each in found if plan.has_page}
        return Ruling(status, message, changes, was_assessed, list(drawn.values()), untried)
