"""A target is a plan to put faults into. It knows its sound parts, and changes copies of itself.

Where a fault applies is worked out here, never by the measures. A blind measure could otherwise excuse
itself from its controls.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.plan import Day, Event, EventType, Plan

MINUTE = timedelta(minutes=1)
_YEAR = timedelta(days=365)


@dataclass(frozen=True)
class Injection:
    plan: Plan | None
    """It is None if the fault is that the plan is gone."""
    events: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    """The finding must name these and `events`. Both are empty if the whole plan changed."""


@dataclass(frozen=True)
class Fault:
    name: str
    needs: str
    """A plan must have this for the fault to apply."""
    injections: Callable[["Target"], Iterator[Injection]]
    """It yields an injection for each place where the fault applies."""


class Window(NamedTuple):
    owner: str
    start: datetime
    end: datetime


class Target:
    def __init__(self, journey: Journey, plan: Plan) -> None:
        self.journey = journey
        self.plan = plan
        self.owners = journey.owners()
        self.days = plan.days or ()
        self.sound_events = [event for event in plan.events if self._is_sound(event)]
        """They are accepted, valid and inside their owners, so such a finding on one would be new."""
        ids = {event.id for event in plan.events}
        self._unused_id = "injected"
        while self._unused_id in ids:
            self._unused_id += "+"

    def windows(self, kind: EventType, duration_source: str | None = None) -> list[Window]:
        return [
            Window(event.owner, event.start, event.end)
            for event in self.sound_events
            if event.type == kind and duration_source in (None, event.duration_source)
            if not event.is_point and event.end and event.end - event.start > MINUTE
        ]

    def quiet_sleeps(self) -> list[Window]:
        return [
            Window(day.owner, card.start, card.end)
            for day in self.days
            if day.is_visible and (card := day.quiet_sleep) and self._fits(day.owner, card.start, card.end)
            if card.end - card.start > MINUTE
        ]

    def sleeps(self) -> list[Window]:
        return [*self.windows("sleep"), *self.quiet_sleeps()]

    def days_without_a_card(self) -> list[Day]:
        with_a_card = {day.label for day in self.days if day.quiet_sleep}
        return [day for day in self.days if day.is_visible and day.label not in with_a_card]

    def with_event_changed(self, event: Event, **changes: Any) -> Injection:
        events = tuple(replace(each, **changes) if each is event else each for each in self.plan.events)
        return Injection(replace(self.plan, events=events), events=(event.id,))

    def with_event_added(
        self, kind: EventType, owner: str, start: datetime, end: datetime | None = None, **fields: Any
    ) -> Injection:
        fields.setdefault("duration_source", "explicit_window" if end else "point_marker")
        event = Event(id=self._unused_id, type=kind, owner=owner, start=start, end=end, **fields)
        return Injection(replace(self.plan, events=(*self.plan.events, event)), events=(event.id,))

    def with_day_changed(self, day: Day, **changes: Any) -> Injection:
        days = tuple(replace(each, **changes) if each is day else each for each in self.days)
        return Injection(replace(self.plan, days=days), days=(day.label,))

    def _is_sound(self, event: Event) -> bool:
        ends = [] if event.is_point and event.end is None else [event.end or event.start]
        if event.expires:
            ends.append(event.expires)
        return (
            event.is_accepted
            and all(event.start < end for end in ends)
            and self._fits(event.owner, event.start, max(ends, default=event.start))
        )

    def _fits(self, name: str, start: datetime, end: datetime) -> bool:
        # The open ends are closed, because a time at the edge of the calendar cannot be moved.
        first = self.owners[name].start or self.journey.reference_instant - _YEAR
        last = self.owners[name].end or self.journey.legs[-1].arrival.utc + _YEAR
        return first <= start < last and end <= last
