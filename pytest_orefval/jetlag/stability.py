"""Did a planner's accepted advice and phase trace stay the same? What it shows or hides does not count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, first_of, printable, printable_lines
from pytest_orefval.jetlag.journey import Journey, Owner
from pytest_orefval.jetlag.plan import Day, Event, Plan

_MOST_SHOWN = 6


class JourneyStability(msgspec.Struct, frozen=True):
    scenario: str
    status: Literal["identical", "different", "unassessable"]
    differences: tuple[str, ...] = ()
    reason: str = ""
    """It says why the journey is unassessable."""

    def describe(self, *, whole: bool = False) -> str:
        if self.status == "unassessable":
            return self.reason
        more = len(self.differences) - _MOST_SHOWN
        if whole or more <= 0:
            return "\n".join(self.differences)
        return "\n".join([*self.differences[:_MOST_SHOWN], f"and {more} more. Give -v to see them all."])


class Stability(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "orefval-jetlag-stability"
    version: int = 1
    identical: bool
    """Nothing differs, and there was advice to compare."""
    journeys: int
    """It counts all journeys, planned or not."""
    results: list[JourneyStability]

    def lines(self, *, whole: bool = False) -> Iterator[str]:
        for result in self.results:
            if result.status == "different":
                yield f"{result.scenario}: {counted(len(result.differences), 'difference')}"
                yield from (f"    {line}" for line in result.describe(whole=whole).splitlines())
        counts = Counter(result.status for result in self.results)
        yield "   ".join(
            f"{status}: {counts[status]}" for status in ("identical", "different", "unassessable")
        )
        if self.identical:
            compared = f"{counts['identical']} of {counted(self.journeys, 'journey')}"
            yield f"STABLE on the {compared} that could be compared."
        else:
            yield "CHANGED." if counts["different"] else "NO EVIDENCE: neither side has any accepted advice."


def by_journey(plans: Sequence[Plan], source: str) -> dict[str, Plan]:
    found = {plan.scenario: plan for plan in plans}
    if len(found) < len(plans):
        systems = sorted({printable(f"{plan.system} {plan.version}") for plan in plans})
        raise OrefvalError(f"{source} holds several systems ({first_of(systems, 4)}). Give one in each file.")
    return found


def compare_plans(journeys: Sequence[Journey], before: dict[str, Plan], after: dict[str, Plan]) -> Stability:
    results = [
        _compare(journey, before.get(journey.id), after.get(journey.id))
        for journey in journeys
        if journey.id in before or journey.id in after
    ]
    statuses = {result.status for result in results}
    return Stability(
        identical="identical" in statuses and "different" not in statuses,
        journeys=len(journeys),
        results=results,
    )


def _compare(journey: Journey, before: Plan | None, after: Plan | None) -> JourneyStability:
    if before is None or after is None:
        return JourneyStability(journey.id, "different", (f"planned only {'before' if before else 'after'}",))
    differences = []
    if before.status != after.status:
        differences.append(f"the status was {before.status}, and is {after.status}")
    owners = journey.owners()
    old, new = (_signatures(plan, owners) for plan in (before, after))
    for verb, changed in (("removed", old - new), ("added", new - old)):
        differences += [printable(f"{verb}: {words}") for _, words in changed.elements()]
    if differences:
        return JourneyStability(journey.id, "different", tuple(differences))
    if after.has_advice:
        return JourneyStability(journey.id, "identical")
    why = printable_lines(f"both are {after.status}, with no accepted advice. {after.reason or ''}".strip())
    return JourneyStability(journey.id, "unassessable", reason=why)


def _signatures(plan: Plan, owners: dict[str, Owner]) -> Counter[tuple[tuple[object, ...], str]]:
    """Each is its exact values, and the same in words."""
    events = (_of_event(event, owners[event.owner]) for event in plan.events if event.is_accepted)
    days = (_of_day(day) for day in plan.days or () if (day.phase_start, day.phase_end) != (None, None))
    # The sleep on a quiet day's card is an instruction too.
    cards = (
        _of_event(
            Event("", "sleep", day.owner, quiet.start, "full_sleep", quiet.end, purpose="quiet card"),
            owners[day.owner],
        )
        for day in plan.days or ()
        if (quiet := day.quiet_sleep)
    )
    return Counter([*events, *days, *cards])


def _of_event(event: Event, owner: Owner) -> tuple[tuple[object, ...], str]:
    def local(instant: datetime) -> str:
        return instant.astimezone(owner.zone).strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00")

    end = None if event.is_point else event.end
    words = (
        f"{event.type}{f' ({event.purpose})' if event.purpose else ''} at {event.owner}, "
        f"{local(event.start)}{f' to {local(end)}' if end else ''} {owner.zone.key}"
        f"{'' if event.required_minutes is None else f', {event.required_minutes:g} minutes required'}"
    )
    return (event.type, event.purpose, event.owner, event.start, end, event.required_minutes), words


def _of_day(day: Day) -> tuple[tuple[object, ...], str]:
    # A phase is a time of day. The rounding only absorbs what adding 24 does to a float.
    phases = [
        None if hours is None else round(hours % 24, 9) % 24 for hours in (day.phase_start, day.phase_end)
    ]
    return (day.label, day.start, day.end, *phases), f"phase on {day.label} from {phases[0]} to {phases[1]} h"
