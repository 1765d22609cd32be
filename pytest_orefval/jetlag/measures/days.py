"""Coverage and phase are the measures of a plan's day records."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from pytest_orefval.jetlag.clock import in_zone, local_times, midnight
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.journey import Journey, Owner
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Schedule
from pytest_orefval.jetlag.plan import Plan

_PHASE_TOLERANCE = 0.05 + 1e-9  # In floats, 3.05 - 3 and its like may come out a hair over 0.05.


def coverage(schedule: Schedule) -> MeasureResult:
    if not schedule.days:
        return unassessable("the plan has no day records")
    shown = shown_dates(schedule.plan, schedule.owners)
    return assessed(
        _missing_day(owner, day)
        for owner in schedule.owners.values()
        for day in complete_dates(schedule.journey, owner)
        if (owner.name, day) not in shown
    )


def shown_dates(plan: Plan, owners: Mapping[str, Owner]) -> set[tuple[str, date]]:
    """Return each owner and local date on which the traveller sees a day record or an accepted event."""
    return {(day.owner, day.date) for day in plan.days or () if day.is_visible} | {
        (event.owner, in_zone(event.start, owners[event.owner].zone).date())
        for event in plan.events
        if event.is_visible and event.is_accepted
    }


def _missing_day(owner: Owner, day: date) -> Finding:
    fact = f"{day} ({owner.zone.key}) at {owner.name} ({owner.place}) has no visible day or accepted event"
    return finding("coverage.missing-day", fact, at=midnight(day, owner.zone), days=[f"{owner.name}/{day}"])


class _Estimate(NamedTuple):
    hours: float
    """The hours are modulo 24."""
    label: str
    owner: str


def phase(schedule: Schedule) -> MeasureResult:
    ending: dict[datetime, list[_Estimate]] = {}
    starting: dict[datetime, list[_Estimate]] = {}
    for day in schedule.days:
        if day.start and day.end and day.start.astimezone(UTC) == day.end.astimezone(UTC):
            continue  # It would touch itself.
        edges = (starting, day.start, day.phase_start), (ending, day.end, day.phase_end)
        for estimates, instant, hours in edges:
            if instant and hours is not None and math.isfinite(hours):
                estimate = _Estimate(round(hours % 24, 10) % 24, day.label, day.owner)
                estimates.setdefault(instant.astimezone(UTC), []).append(estimate)
    touching = [instant for instant in ending if instant in starting]
    if not touching:
        return unassessable("no two touching days have phases")
    return assessed(
        found for at in touching for found in _jumps(schedule, at, sorted(ending[at]), sorted(starting[at]))
    )


def _jumps(
    schedule: Schedule, at: datetime, ending: Sequence[_Estimate], starting: Sequence[_Estimate]
) -> Iterator[Finding]:
    pairs = {(each, _furthest(each, starting)) for each in ending}
    pairs |= {(_furthest(each, ending), each) for each in starting}
    for before, after in pairs:
        if (jump := _distance(before, after)) > _PHASE_TOLERANCE:
            fact = (
                f"day {before.label} ends with phase {before.hours:g} h, but day {after.label} starts with "
                f"{after.hours:g} h ({local_times(schedule.owners[after.owner].zone, at)}): {jump:g} h apart"
            )
            yield finding("phase.jump", fact, at=at, days=[before.label, after.label])


def _furthest(estimate: _Estimate, ordered: Sequence[_Estimate]) -> _Estimate:
    opposite = bisect_left(ordered, (estimate.hours + 12) % 24, key=lambda each: each.hours)
    neighbours = ordered[opposite - 1], ordered[opposite % len(ordered)]
    return max(neighbours, key=lambda each: _distance(estimate, each))


def _distance(one: _Estimate, other: _Estimate) -> float:
    hours = abs(one.hours - other.hours)
    return min(hours, 24 - hours)


def complete_dates(journey: Journey, owner: Owner) -> Iterator[date]:
    """Yield the local dates spent wholly at a stop; at the final one, those wholly inside the horizon."""
    if owner.is_flight or owner.start is None:
        return
    arrival = owner.start.astimezone(UTC)
    leaves = owner.end or journey.horizon
    day = arrival.astimezone(owner.zone).date()
    while (ends := midnight(day + timedelta(days=1), owner.zone)) <= leaves:
        # A date has no length where a zone jumped the date line.
        if arrival <= midnight(day, owner.zone) < ends:
            yield day
        day += timedelta(days=1)
