"""From a planner's JSON to a Plan, or to a message that names the key at fault."""

import datetime as dt
import difflib
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Literal, get_args, get_origin

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import shorten
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.plan import Day, Event, Plan, QuietSleep

FIRST_YEAR, LAST_YEAR = 1900, 2200

_SYNONYMS = {"eligible": "eligibility", "visibility": "visible", "expiry": "expires", "expiresat": "expires"}
_INSTANT_KEYS = ("start", "end", "expires")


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
    """For each key: its allowed words by their lower case, if it has any."""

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
