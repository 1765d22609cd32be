"""These faults are in the days or in the plan as a whole, and test coverage, nights, phase and capability."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from pytest_orefval.jetlag.faults.target import Fault, Injection, Target
from pytest_orefval.jetlag.plan import Day, Event

_DAY = timedelta(days=1)
_A_WHOLE_DAY = "a visible day that is spent wholly at a stop"
_THREE_NIGHTS = "sleeps on three days in a row at one stop"
_RESTS = ("sleep", "bedtime", "nap", "flight_sleep")
_TOUCHING = "two touching days whose phases agree"


def _whole_days(target: Target) -> list[Day]:
    """Return the visible days that coverage requires, latest first."""
    whole = []
    for day in target.days:
        owner = target.owners[day.owner]
        if not day.is_visible or owner.is_flight or owner.start is None:
            continue
        leaves = owner.end or target.journey.horizon
        if owner.start.date() - _DAY <= day.date <= leaves.date() + _DAY:
            start, end = _midnights(target, day)
            if owner.start <= start < end <= leaves:
                whole.append(day)
    return sorted(whole, key=lambda day: _midnights(target, day), reverse=True)


def _midnights(target: Target, day: Day) -> tuple[datetime, datetime]:
    start = datetime.combine(day.date, time(), target.owners[day.owner].zone)
    return start.astimezone(UTC), (start + _DAY).astimezone(UTC)


def _is_on(target: Target, day: Day) -> Callable[[Event], bool]:
    start, end = _midnights(target, day)
    return lambda event: event.owner == day.owner and start <= event.start < end


def _clock_changes_on(target: Target, day: Day) -> bool:
    start, end = _midnights(target, day)
    return end - start != _DAY


def _day_dropped(target: Target, *, first: bool = False, clock_change: bool = False) -> Iterator[Injection]:
    whole = _whole_days(target)
    for day in reversed(whole) if first else whole:
        if clock_change and not _clock_changes_on(target, day):
            continue
        is_on_day = _is_on(target, day)
        events = tuple(event for event in target.plan.events if not is_on_day(event))
        days = tuple(each for each in target.days if each.label != day.label)
        if events and days:  # With none left, coverage is rightly unassessable.
            yield Injection(replace(target.plan, events=events, days=days), days=(day.label,))


def _day_hidden(target: Target) -> Iterator[Injection]:
    for day in reversed(_whole_days(target)):
        is_on_day = _is_on(target, day)
        events = tuple(
            replace(each, visible=False) if is_on_day(each) else each for each in target.plan.events
        )
        days = tuple(
            replace(each, visible=False) if each.label == day.label else each for each in target.days
        )
        yield Injection(replace(target.plan, events=events, days=days), days=(day.label,))


def _night_left_out(target: Target, *, first: bool = False, **changes: Any) -> Iterator[Injection]:
    """The middle one of three daily sleeps at one stop gets the changes, or with none is dropped."""
    journey, length = target.journey, target.journey.profile.sleep_length
    hidden = {event.start for event in target.plan.events if not event.is_visible}
    sleeps = sorted(
        (each.start, each.end, each.owner)
        for each in set(target.sleeps())
        if each.start not in hidden and journey.reference_instant <= each.start <= journey.horizon
    )
    rests = [(each.start, each.end or each.start) for each in target.plan.events if each.type in _RESTS]
    rests += [(card.start, card.end) for day in target.days if (card := day.quiet_sleep)]
    triples = list(zip(sleeps, sleeps[1:], sleeps[2:], strict=False))
    for (slept, woke, stop), (start, end, _), (sleeps_again, _, next_stop) in triples[:: 1 if first else -1]:
        # So long a time holds the usual hours of sleep, wherever they fall and whatever the clocks do.
        is_long = sleeps_again - max(woke, slept + length) >= _DAY + length + _DAY / 24
        if stop != next_stop or not is_long or max(start - woke, sleeps_again - end) > _DAY:
            continue
        if any(begins <= slept and ends > woke for begins, ends in rests):
            continue
        events = [
            replace(each, **changes) if is_gone else each
            for each in target.plan.events
            if not (is_gone := each.type in _RESTS and slept < each.start < sleeps_again) or changes
        ]
        days = [
            replace(day, quiet_sleep=None)
            if (card := day.quiet_sleep) and slept < card.start < sleeps_again
            else day
            for day in target.days
        ]
        yield Injection(replace(target.plan, events=tuple(events), days=tuple(days)))


def _continuous_pairs(target: Target) -> Iterator[tuple[Day, Day, float]]:
    """Yield days that touch and agree, with the phase between them."""
    timed = [(day.start, day) for day in target.days if day.start and day.end and day.start < day.end]
    for (_, before), (start, after) in pairwise(sorted(timed, key=lambda each: each[0])):
        if before.end != start or before.phase_end is None or after.phase_start is None:
            continue
        if abs((after.phase_start - before.phase_end + 12) % 24 - 12) <= 0.05:
            yield before, after, before.phase_end % 24


def _phase_jumps(hours: float, target: Target, *, between_owners: bool = False) -> Iterator[Injection]:
    for before, after, phase in _continuous_pairs(target):
        if before.owner != after.owner or not between_owners:
            yield target.with_day_changed(after, phase_start=phase + hours)


def _phase_jumps_over_24(target: Target) -> Iterator[Injection]:
    for before, after, _ in _continuous_pairs(target):
        changed = {id(before): replace(before, phase_end=23.98), id(after): replace(after, phase_start=0.04)}
        days = tuple(changed.get(id(day), day) for day in target.days)
        yield Injection(replace(target.plan, days=days), days=(before.label, after.label))


def _plan_changed(target: Target, **changes: Any) -> Iterator[Injection]:
    yield Injection(replace(target.plan, **changes))


def _all_suppressed(target: Target) -> Iterator[Injection]:
    events = tuple(replace(event, visible=False, eligibility="suppressed") for event in target.plan.events)
    return _plan_changed(target, events=events)


def _gone(target: Target) -> Iterator[Injection]:
    yield Injection(None)


_marked = partial(_plan_changed, reason="an injected fault")

FAULTS_BY_RULE = {
    "coverage.missing-day": [
        Fault("first-whole-day-dropped", _A_WHOLE_DAY, partial(_day_dropped, first=True)),
        Fault("last-whole-day-dropped", _A_WHOLE_DAY, _day_dropped),
        Fault(
            "clock-change-day-dropped",
            f"{_A_WHOLE_DAY}, on which the clocks change",
            partial(_day_dropped, clock_change=True),
        ),
        Fault("day-hidden", _A_WHOLE_DAY, _day_hidden),
    ],
    "phase.jump": [
        Fault("phase-steps-forward", _TOUCHING, partial(_phase_jumps, 0.06)),
        Fault(
            "phase-steps-back-between-owners",
            f"{_TOUCHING}, with different owners",
            partial(_phase_jumps, -0.06, between_owners=True),
        ),
        Fault("phase-inverted", _TOUCHING, partial(_phase_jumps, 12)),
        Fault("phase-steps-over-24", _TOUCHING, _phase_jumps_over_24),
    ],
    "capability.unsupported": [Fault("marked-unsupported", "a plan", partial(_marked, status="unsupported"))],
    "capability.failed": [Fault("marked-failed", "a plan", partial(_marked, status="failed"))],
    "capability.no-accepted-event": [
        Fault("events-removed", "a plan", partial(_plan_changed, events=())),
        Fault("events-all-suppressed", "a plan", _all_suppressed),
    ],
    "capability.missing": [Fault("plan-removed", "a plan", _gone)],
    "nights.no-sleep": [
        Fault("early-night-dropped", _THREE_NIGHTS, partial(_night_left_out, first=True)),
        Fault("late-night-dropped", _THREE_NIGHTS, _night_left_out),
        Fault("night-hidden", _THREE_NIGHTS, partial(_night_left_out, visible=False)),
        Fault("night-suppressed", _THREE_NIGHTS, partial(_night_left_out, eligibility="suppressed")),
    ],
}
