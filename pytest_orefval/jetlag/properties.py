"""Hypothesis looks for variations of one journey on which a planner fails a measure, or no longer does."""

import contextlib
from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

import hypothesis
from hypothesis.errors import NoSuchExample

from pytest_orefval.jetlag.changes import State
from pytest_orefval.jetlag.findings import checked
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import journeys_file
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.strategies import variations
from pytest_orefval.jetlag.variation import Variation, judged

_MOST_PLANS_TO_SHRINK = 300
MOST_HANGS = 3


class Example(NamedTuple):
    measure: str
    state: State
    variation: Variation


class Search(NamedTuple):
    examples: list[Example]
    assessed_a_schedule: bool
    is_cut_short: bool


def find_examples(
    planner: Planner,
    journey: Journey,
    count: int,
    seed: str,
    *,
    earlier: Planner | None,
    shrinks_known: bool,
    strict: bool,
) -> Search:
    """Find one for each measure that fails, and one for each that is fixed."""
    tried: dict[bytes, Variation] = {}
    planners = [planner, *filter(None, [earlier])]

    def hangs() -> int:
        return sum(each.hangs for each in planners)

    budget, too_many_hangs = count, hangs() + MOST_HANGS

    def attempt(variant: Journey) -> Variation | None:
        nonlocal budget
        key = journeys_file([variant])
        # Each further hang would cost a whole timeout.
        if key not in tried and budget > 0 and hangs() < too_many_hangs:
            budget -= 1
            now, *before = (judged(variant, each.plan(variant)) for each in planners)
            tried[key] = Variation(variant, now, next(iter(before), None), strict)
        return tried.get(key)

    def shows(measure: str, state: State, variant: Journey) -> bool:
        variation = attempt(variant)
        return bool(variation and variation.changes(measure, state))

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

    def example(measure: str, state: State, *, shrinks: bool) -> Example | None:
        nonlocal budget
        first = next((each.journey for each in tried.values() if each.changes(measure, state)), None)
        if first is None:
            return None
        budget = _MOST_PLANS_TO_SHRINK
        shrunk = search(partial(shows, measure, state)) if shrinks else None
        return Example(measure, state, tried[journeys_file([shrunk or first])])

    # First see every variation, without stopping at a failure. The same seed then leads back to each.
    search(lambda variant: bool(attempt(variant)) and False)
    is_cut_short = budget > 0 and hangs() >= too_many_hangs
    too_many_hangs -= MOST_HANGS - 1  # Shrinking is not worth a second hang.
    known: State = "unchanged" if earlier else "uncompared"
    # A new failure is looked for first, or a known one of the same measure would hide it.
    found = [
        example(each, "new", shrinks=True) or example(each, known, shrinks=shrinks_known)
        for each in checked(strict=strict)
    ]
    found += [example(each, "fixed", shrinks=False) for each in checked(strict=strict)]
    was_assessed = any(each.now.result.assessed_a_schedule for each in tried.values())
    return Search(list(filter(None, found)), was_assessed, is_cut_short)
