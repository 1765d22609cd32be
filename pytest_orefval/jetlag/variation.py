"""A variation of a journey, with what each planner made of it."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pytest_orefval.jetlag.changes import Change, State
from pytest_orefval.jetlag.findings import PlanResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.less_advice import SLEEP_DROPPED
from pytest_orefval.jetlag.matching import Matcher
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan


class Judged(NamedTuple):
    plan: Plan
    result: PlanResult


def judged(journey: Journey, plan: Plan) -> Judged:
    """A planner's own output is left behind, since this may travel between processes."""
    return Judged(replace(plan, raw=None, provenance=None), judge_plan(journey, plan))


class Variation(msgspec.Struct, frozen=True):
    journey: Journey
    now: Judged
    earlier: Judged | None
    strict: bool

    @property
    def line(self) -> str:
        """It is a journeys file."""
        return journeys_file([self.journey]).decode().strip()

    def changes(self, measure: str, state: State) -> list[Change]:
        """A failing measure is new only if A passes it: on so many trips, a known fault moves on some."""
        (plan, result), before = self.now, self.earlier.result if self.earlier else None
        found = list(Matcher(before, result, plan, strict=self.strict).changes(measure))
        if measure in result.failing(strict=self.strict) and not (before and measure == "capability"):
            is_known = before and measure in before.failing(strict=self.strict)
            standing: State = "unchanged" if is_known else "new" if before else "uncompared"
            found = [
                each if each.lost or each.finding.rule == SLEEP_DROPPED else replace(each, state=standing)
                for each in found
                if each.state != "fixed"
            ]
        return [each for each in found if each.state == state]
