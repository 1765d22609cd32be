"""Hypothesis looks for variations of one journey on which a planner fails a measure."""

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
    is_new: bool
    """There is an earlier planner, and it does not fail this measure on this journey."""


def find_counterexamples(
    planner: Planner, journey: Journey, count: int, seed: str, *, earlier: Planner | None, shrinks_known: bool
) -> tuple[list[Counterexample], bool]:
    """Return an example for each measure that fails, and whether a schedule was assessed."""
    judged: dict[bytes, tuple[Journey, PlanResult]] = {}
    failed_before: dict[bytes, list[Measure]] = {}

    planners = [planner, *filter(None, [earlier])]
    budget, hangs = count, sum(each.hangs for each in planners)

    def failed(variant: Journey) -> list[Measure]:
        nonlocal budget
        key = journeys_file([variant])
        if key not in judged:
            # Each further hang would cost a whole timeout.
            if budget <= 0 or sum(each.hangs for each in planners) > hangs:
                return []
            budget -= 1
            judged[key] = variant, judge_plan(variant, planner.plan(variant))
        return judged[key][1].failed

    def newly_failed(variant: Journey) -> list[Measure]:
        if earlier is None or not (now := failed(variant)):
            return []
        if (key := journeys_file([variant])) not in failed_before:
            failed_before[key] = judge_plan(variant, earlier.plan(variant)).failed
        return [measure for measure in now if measure not in failed_before[key]]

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
        # A new failure is looked for first, or a known one of the same measure would hide it.
        for fails in (newly_failed, failed):
            if first := next((variant for variant, _ in judged.values() if measure in fails(variant)), None):
                is_new, budget = fails is newly_failed, _MOST_PLANS_TO_SHRINK
                if is_new or shrinks_known:
                    first = search(lambda variant, m=measure, f=fails: m in f(variant)) or first  # type: ignore[misc]
                found.append(Counterexample(measure, *judged[journeys_file([first])], is_new))
                break
    return found, any(result.assessed_a_schedule for _, result in judged.values())
