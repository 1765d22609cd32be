"""A planner's invariants, as a Hypothesis property over variations of one journey."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import hypothesis
from hypothesis.errors import NoSuchExample

from pytest_orefval.jetlag.findings import MEASURES, Measure, PlanResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.strategies import variations

_MOST_PLANS_TO_SHRINK = 300


@dataclass(frozen=True)
class Counterexample:
    measure: Measure
    journey: Journey
    result: PlanResult


def find_counterexamples(
    planner: Planner, journey: Journey, count: int, seed: str
) -> list[Counterexample] | None:
    """A shrunk one for each measure that fails, so that none hides another. None if nothing was assessed."""
    judged: dict[bytes, tuple[Journey, PlanResult]] = {}
    budget, hangs = count, planner.hangs

    def failed(variant: Journey) -> list[Measure]:
        nonlocal budget
        key = journeys_file([variant])
        if key not in judged:
            # Each further hang would cost a whole timeout.
            if budget <= 0 or planner.hangs > hangs:
                return []
            budget -= 1
            judged[key] = variant, judge_plan(variant, planner.plan(variant))
        return judged[key][1].failed

    def search(condition: Callable[[Journey], bool]) -> Journey | None:
        settings = hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=count,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        with contextlib.suppress(NoSuchExample):
            return hypothesis.find(
                variations(journey), condition, settings=settings, random=Random(seed + journey.id)
            )
        return None

    # First see every variation, without stopping at a failure. The same seed then leads back to each.
    search(lambda variant: failed(variant) is None)
    found = []
    for measure in MEASURES:
        if first := next((variant for variant, result in judged.values() if measure in result.failed), None):
            budget = _MOST_PLANS_TO_SHRINK
            shrunk = search(lambda variant, measure=measure: measure in failed(variant)) or first  # type: ignore[misc]
            found.append(Counterexample(measure, *judged[journeys_file([shrunk])]))
    was_assessed = any(result.assessed_a_schedule for _, result in judged.values())
    return found if found or was_assessed else None
