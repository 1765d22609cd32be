"""A plan is what a planner made of one journey. Reading its JSON names any key at fault.

docs/jetlag/formats.md is the reference.
"""

import datetime as dt
import difflib
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import shorten
from pytest_orefval.jetlag.journey import Journey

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

FIRST_YEAR, LAST_YEAR = 1900, 2200

_SYNONYMS = {"eligible": "eligibility", "visibility": "visible", "expiry": "expires", "expiresat": "expires"}
_INSTANT_KEYS = ("start", "end", "expires")


class _Part(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Event(_Part, frozen=True):
    id: Name
    type: EventType
    owner: str
    start: Instant
    duration_source: DurationSource
    end: Instant | None = None
    """Only a point marker may have no end."""
    required_minutes: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None
    visible: bool | None = None
    eligibility: Eligibility | None = None
    expires: Instant | None = None
    """The app stops showing the event then. It is never a duration."""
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

    @property
    def is_judged(self) -> bool:
        return self.status == "supported" and bool(self.events)

    @property
    def has_advice(self) -> bool:
        return self.status == "supported" and any(event.is_accepted for event in self.events)


class _BadKeyError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"`{key}` {problem}")


def plan_from(document: object, journey: Journey, where: str) -> Plan:
    try:
        tidy = _tidy(document, Plan, "")
        if isinstance(tidy, dict) and tidy.get("status") in ("unsupported", "failed"):
            tidy.setdefault("events", [])
        plan = msgspec.convert(tidy, Plan)
        _check_against(plan, journey)
    except (_BadKeyError, msgspec.ValidationError) as error:
        raise OrefvalError(f"{where}: {shorten(str(error).replace('`$.', '`'), 400)}.") from None
    return plan


@cache
def _choices(kind: type[msgspec.Struct]) -> dict[str, dict[str, str]]:
    """Return each key's allowed words by their lower case, if it has any."""

    def words(annotation: Any) -> list[str]:
        if get_origin(annotation) is Literal:
            return list(get_args(annotation))
        return [word for inner in get_args(annotation) for word in words(inner)]

    fields = msgspec.structs.fields(kind)
    return {field.encode_name: {word.lower(): word for word in words(field.type)} for field in fields}


@lru_cache(maxsize=1024)
def _meant(key: str, kind: type[msgspec.Struct]) -> str | None:
    known = {name.lower(): name for name in _choices(kind)}
    known |= {synonym: name for synonym, name in _SYNONYMS.items() if name in known.values()}
    close = difflib.get_close_matches(key[:40].lower().replace("_", ""), known, n=1, cutoff=0.85)
    return known[close[0]] if close else None


def _tidy(document: Any, kind: type[msgspec.Struct], place: str) -> Any:
    if not isinstance(document, dict):
        return document
    choices, tidy = _choices(kind), {}
    for key, value in document.items():
        if key not in choices:
            # Other keys are the planner's own business, but a misspelt one would switch a check off.
            if (meant := _meant(key, kind)) and meant not in document:
                raise _BadKeyError(place + key, f"is not a key of ours. Write `{meant}`")
        elif choices[key] and isinstance(value, str):
            if value.strip().lower() not in choices[key]:
                allowed = ", ".join(choices[key].values())
                raise _BadKeyError(place + key, f"is {shorten(value, 40)!r}, but must be one of {allowed}")
            tidy[key] = choices[key][value.strip().lower()]
        else:
            tidy[key] = _tidy_value(key, value, place + key)
    return tidy


def _tidy_value(key: str, value: Any, place: str) -> Any:
    if key in _INSTANT_KEYS and value is not None:
        return _instant(value, place)
    if key in ("events", "days") and isinstance(value, list):
        kind = Event if key == "events" else Day
        return [_tidy(part, kind, f"{place}[{number}].") for number, part in enumerate(value)]
    if key == "quietSleep":
        return _tidy(value, QuietSleep, f"{place}.")
    if key in ("version", "id") and type(value) in (int, float):
        return str(value)
    return value


def _instant(value: object, place: str) -> dt.datetime:
    try:
        instant = dt.datetime.fromisoformat(value.strip().upper()) if isinstance(value, str) else None
    except ValueError:
        instant = None
    shown = shorten(repr(value), 50)
    if instant is None:
        raise _BadKeyError(place, f"is {shown}, not an ISO 8601 instant such as 2026-09-29T23:00:00Z")
    if instant.tzinfo is None:
        raise _BadKeyError(place, f"is {shown}, which has no UTC offset and so could be any of 24 instants")
    if not FIRST_YEAR <= instant.year <= LAST_YEAR:
        raise _BadKeyError(place, f"is {shown}, outside the years {FIRST_YEAR} to {LAST_YEAR}")
    return instant.astimezone(dt.UTC)


def _check_against(plan: Plan, journey: Journey) -> None:
    if plan.scenario != journey.id:
        raise _BadKeyError("scenario", f"is {plan.scenario!r}, but the journey is {journey.id}")
    owners = journey.owners()
    owned: dict[str, Sequence[Event | Day]] = {"events": plan.events, "days": plan.days or ()}
    for key, parts in owned.items():
        for number, part in enumerate(parts):
            if part.owner not in owners:
                problem = f"is {shorten(part.owner, 40)!r}, but the journey has {', '.join(owners)}"
                raise _BadKeyError(f"{key}[{number}].owner", problem)
    for number, event in enumerate(plan.events):
        if event.end is None and not event.is_point:
            raise _BadKeyError(f"events[{number}].end", f"is missing, and {event.duration_source} needs one")
    for number, day in enumerate(plan.days or ()):
        if not FIRST_YEAR <= day.date.year <= LAST_YEAR:
            raise _BadKeyError(f"days[{number}].date", f"is outside the years {FIRST_YEAR} to {LAST_YEAR}")
    for event_id, times in Counter(event.id for event in plan.events).most_common(1):
        if times > 1:
            raise _BadKeyError("id", f"is {shorten(event_id, 40)!r} in {times} events, and must be unique")
