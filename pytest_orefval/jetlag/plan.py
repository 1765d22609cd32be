"""What a planner made of one journey. docs/jetlag-formats.md is the reference."""

import datetime as dt
from typing import Annotated, Any, Literal

import msgspec

Instant = Annotated[dt.datetime, msgspec.Meta(tz=True)]
Name = Annotated[str, msgspec.Meta(min_length=1)]

EventType = Literal[
    "sleep",
    "bedtime",
    "wake",
    "nap",
    "flight_sleep",
    "flight_wake",
    "stay_awake",
    "seek_light",
    "avoid_light",
    "caffeine_allowed",
    "caffeine_cutoff",
    "meal",
    "exercise",
    "supplement",
]
DurationSource = Literal["point_marker", "explicit_window", "full_sleep", "inferred_sleep"]
Eligibility = Literal["eligible", "suppressed", "historyOnly", "conflict", "preview"]


class _Part(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Event(_Part, frozen=True):
    id: Name
    type: EventType
    owner: str
    start: Instant
    duration_source: DurationSource
    end: Instant | None = None
    """Always there unless the event is a point marker."""
    required_minutes: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None
    visible: bool | None = None
    eligibility: Eligibility | None = None
    expires: Instant | None = None
    """When the app stops showing it. Never a duration."""
    purpose: str | None = None
    episode: str | int | None = None
    source: Any = None

    @property
    def is_point(self) -> bool:
        return self.duration_source == "point_marker"

    @property
    def is_visible(self) -> bool:
        return self.visible is not False

    @property
    def is_accepted(self) -> bool:
        return self.eligibility in (None, "eligible")


class QuietSleep(_Part, frozen=True):
    start: Instant
    end: Instant


class Day(_Part, frozen=True):
    owner: str
    date: dt.date
    visible: bool | None = None
    start: Instant | None = None
    end: Instant | None = None
    phase_start: float | None = None
    phase_end: float | None = None
    quiet_sleep: QuietSleep | None = None

    @property
    def is_visible(self) -> bool:
        return self.visible is not False

    @property
    def label(self) -> str:
        return f"{self.owner}/{self.date}"


class Plan(_Part, frozen=True):
    """Once read, its instants are in UTC, its event ids are unique, and its owners are the journey's."""

    scenario: Name
    system: Name
    version: str
    status: Literal["supported", "unsupported", "failed"]
    events: tuple[Event, ...]
    reason: str | None = None
    days: tuple[Day, ...] | None = None
    raw: Any = None
    provenance: Any = None
    """Ours is an object with `commit`, `modified`, `licence`, `runtime`, `parameters` and `limits`."""
