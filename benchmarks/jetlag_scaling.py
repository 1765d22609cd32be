"""How the time to judge jet-lag plans grows with ten times the plans, or ten times the events in one."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import cycle

import msgspec
from bench import compare_in_turns, scratch

from pytest_orefval.jetlag.evaluation import evaluate
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.plan import Event, Plan
from pytest_orefval.jetlag.planners import reference

ROUNDS = 12
EVENTS = 2000
SYSTEMS = 3
TYPES = ("sleep", "meal", "seek_light", "avoid_light", "caffeine_allowed", "caffeine_cutoff")
JOURNEY = frozen_journeys()[0]
HOUR, SECOND = timedelta(hours=1), timedelta(seconds=1)


def reference_plans(systems: int) -> list[Plan]:
    plans = [reference.plan(journey.as_dict()) for journey in frozen_journeys()]
    return [
        msgspec.convert({**plan, "version": str(number)}, Plan) for number in range(systems) for plan in plans
    ]


def one_plan(events: int, step: timedelta, length: timedelta) -> list[Plan]:
    starts = [JOURNEY.legs[-1].arrival.utc + number * step for number in range(events)]
    windows = tuple(
        Event(f"e{number}", kind, "stop:1", start, "explicit_window", start + length)
        for number, (start, kind) in enumerate(zip(starts, cycle(TYPES)))
    )
    return [Plan(JOURNEY.id, "benchmark", "1", "supported", windows)]


def cpu_time(journeys: Sequence[Journey], plans: Sequence[Plan], exit_code: int, repeats: int) -> float:
    started = time.process_time()
    for _ in range(repeats):
        assert evaluate(journeys, plans).exit_code == exit_code
    return (time.process_time() - started) / repeats


def compare(
    case: str, journeys: Sequence[Journey], make: Callable[[int], list[Plan]], size: int, exit_code: int
) -> None:
    few, many = make(size), make(10 * size)
    # Both samples last about as long, so that a busy machine disturbs them alike.
    compare_in_turns(
        case,
        "at most 12",
        lambda: cpu_time(journeys, many, exit_code, 1),
        lambda: cpu_time(journeys, few, exit_code, 10),
        ROUNDS,
    )


def main() -> None:
    journeys = frozen_journeys()
    with scratch():
        plans = SYSTEMS * len(journeys)
        compare(f"{plans} to {10 * plans} plans", journeys, reference_plans, SYSTEMS, 0)
        events = f"{EVENTS} to {10 * EVENTS} events"
        compare(f"{events}, orderly", [JOURNEY], lambda n: one_plan(n, HOUR, HOUR), EVENTS, 0)
        compare(f"{events}, all overlapping", [JOURNEY], lambda n: one_plan(n, SECOND, 8 * HOUR), EVENTS, 1)
        compare(f"{events}, all at one time", [JOURNEY], lambda n: one_plan(n, 0 * SECOND, HOUR), EVENTS, 1)


if __name__ == "__main__":
    main()
