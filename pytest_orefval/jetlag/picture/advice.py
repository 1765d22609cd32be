"""What there is to draw of a plan, and what each kind of event looks like."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pytest_orefval.jetlag.plan import Event, EventType, Plan

Lane = Literal["sleep", "light", "caffeine", "other"]
LANES: tuple[Lane, ...] = ("sleep", "light", "caffeine", "other")


class Look(NamedTuple):
    lane: Lane
    style: str
    label: str
    letter: str
    """Stands for the label where that does not fit."""


LOOKS: dict[EventType, Look] = {
    "sleep": Look("sleep", "sleep", "sleep", "S"),
    "flight_sleep": Look("sleep", "rest", "flight sleep", "Z"),
    "nap": Look("sleep", "rest", "nap", "N"),
    "bedtime": Look("sleep", "awake", "bedtime", "B"),
    "wake": Look("sleep", "awake", "wake", "W"),
    "flight_wake": Look("sleep", "awake", "flight wake", "F"),
    "stay_awake": Look("sleep", "awake", "stay awake", "A"),
    "seek_light": Look("light", "seek", "seek light", "L"),
    "avoid_light": Look("light", "avoid", "avoid light", "D"),
    "caffeine_allowed": Look("caffeine", "caffeine", "caffeine", "C"),
    "caffeine_cutoff": Look("caffeine", "cutoff", "no caffeine", "X"),
    "meal": Look("other", "other", "meal", "M"),
    "exercise": Look("other", "other", "exercise", "E"),
    "supplement": Look("other", "other", "supplement", "P"),
}
INFERRED_SLEEP = Look("sleep", "inferred", "inferred sleep", "I")
QUIET_SLEEP = Look("sleep", "quiet", "quiet-card sleep", "Q")
BAD_INTERVAL = "!"


@dataclass(frozen=True)
class Advice:
    """An event, or the sleep on a day's quiet card."""

    key: tuple[Literal["event", "day"], str]
    """How a finding refers to it."""
    look: Look
    owner: str
    start: datetime
    end: datetime | None
    rejected_as: str | None = None
    hidden: bool = False
    source: Any = None

    @property
    def is_bad_interval(self) -> bool:
        return self.end is not None and self.end <= self.start

    @property
    def span(self) -> tuple[float, float]:
        """Of no length for a point, and for a window that does not run forwards."""
        start = self.start.timestamp()
        return start, start if self.end is None else max(start, self.end.timestamp())


def advice_of(plan: Plan) -> list[Advice]:
    """All but what is neither shown nor accepted, which no measure judges."""
    events = [_from_event(event) for event in plan.events if event.is_visible or event.is_accepted]
    cards = [
        Advice(("day", day.label), QUIET_SLEEP, day.owner, day.quiet_sleep.start, day.quiet_sleep.end)
        for day in plan.days or ()
        if day.is_visible and day.quiet_sleep
    ]
    return events + cards


def _from_event(event: Event) -> Advice:
    return Advice(
        key=("event", event.id),
        look=INFERRED_SLEEP if event.duration_source == "inferred_sleep" else LOOKS[event.type],
        owner=event.owner,
        start=event.start,
        end=None if event.is_point else event.end,
        rejected_as=None if event.is_accepted else event.eligibility,
        hidden=not event.is_visible,
        source=event.source,
    )
