"""A user's checkout of Dawnward serves as a planner. Types and times are translated; nothing is repaired.

Its code runs elsewhere: see workers/dawnward_call.py.
"""

import platform
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.clock import instant_text
from pytest_orefval.jetlag.journey import Journey, Leg
from pytest_orefval.revisions.git import Repository

LIMITS = (
    "One flight only: its strategies for several legs are stubs, so such journeys are unsupported.",
    "It gives bedtimes and wake times, not sleep. Each sleep here is inferred from the two.",
    "Its caffeine advice is points in time, not windows.",
    "It has no meals, no body-phase estimate and no publication states.",
    "It has no horizon setting: a plan ends at its own estimate of adaptation.",
    "Its balanced preset stands in for the comfortable pace, and is not the same dose: "
    "1 h earlier or 1.5 h later a day, with no bound on the distance from the usual routine.",
)
_LICENCE_FILES = ("license", "licence", "copying")

T = TypeVar("T")
Plain = dict[str, Any]

_HOME, _FLIGHT, _DESTINATION = "stop:0", "flight:0", "stop:1"
_OWNER_OF_PHASE = {
    "preparation": _HOME,
    "pre_departure": _HOME,
    "in_transit": _FLIGHT,
    "in_transit_ulr": _FLIGHT,
    "post_arrival": _DESTINATION,
    "adaptation": _DESTINATION,
}
_TYPES = {
    "sleep_target": "bedtime",
    "wake_target": "wake",
    "light_seek": "seek_light",
    "light_avoid": "avoid_light",
    "caffeine_ok": "caffeine_allowed",
    "caffeine_cutoff": "caffeine_cutoff",
    "melatonin": "supplement",
    "exercise": "exercise",
    "nap_window": "nap",
}
_LATE_NIGHT_ENDS = time(6)
"""Dawnward dates a bedtime before this hour by the waking day that it ends."""


def import_root(checkout: Path) -> Path:
    """Return the folder that holds Dawnward's `circadian` package."""
    root = checkout / "api" / "_python"
    package = root / "circadian" / "__init__.py"
    if not package.is_file():
        raise OrefvalError(
            f"{checkout} is not a checkout of Dawnward: there is no {package}. "
            "In dawnward:PATH, name the top folder of a clone of github.com/davidrecordon/dawnward."
        )
    return root


def describe(checkout: Path) -> Plain:
    """Return the provenance of this checkout's plans. `commit` and `modified` are None if git cannot tell."""
    commit: str | None
    modified: bool | None
    try:
        commit, _, modified = Repository.at(checkout).state()
    except OrefvalError:
        commit = modified = None
    return {
        "commit": commit,
        "modified": modified,
        "licence": _licence(checkout),
        "runtime": f"{platform.python_implementation()} {platform.python_version()}",
        "limits": list(LIMITS),
    }


def translate(journey: Journey, raw: Plain, about: Plain) -> Plain:
    """Make a plan of what `raw_plan` and `describe` gave. Raise ValueError for what cannot be translated."""
    request = _field(raw, "request", dict, "the raw output")
    plan = {
        "scenario": journey.id,
        "system": "dawnward",
        "version": _version(about),
        "raw": raw,
        "provenance": {**about, "parameters": {key: request[key] for key in request if key != "legs"}},
    }
    if len(journey.legs) > 1:
        reason = (
            f"Dawnward plans one flight, and this journey has {len(journey.legs)}. "
            "Its multi-leg strategies are stubs that aim at the last destination and skip the stops between."
        )
        return {**plan, "status": "unsupported", "reason": reason, "events": []}
    events, days = _translate_schedule(_field(raw, "response", dict, "the raw output"), journey.legs[0])
    return {**plan, "status": "supported", "events": events, "days": days}


def _version(about: Plain) -> str:
    if not about.get("commit"):
        return "unknown"
    return f"{about['commit'][:12]}{'+modified' if about.get('modified') else ''}"


def _licence(checkout: Path) -> str:
    names = sorted(path.name for path in checkout.glob("*") if path.name.lower().startswith(_LICENCE_FILES))
    return f"see {', '.join(names)} in the checkout" if names else "not declared in a licence file"


def _translate_schedule(response: Plain, leg: Leg) -> tuple[list[Plain], list[Plain]]:
    """Return each item's event, then the inferred sleeps; and a day for each owner and date with a group."""
    events: list[Plain] = []
    days: dict[tuple[str, date], None] = {}
    for number, group in enumerate(_field(response, "interventions", list, "the response")):
        where = f"interventions[{number}]"
        owner = _meaning(group, "phase_type", _OWNER_OF_PHASE, where)
        day = _parsed(group, "date", date.fromisoformat, where)
        days[owner, day] = None
        labels = {key: value for key, value in group.items() if key != "items"}
        for position, fields in enumerate(_field(group, "items", list, where)):
            item = _Item(fields, f"{where}.items[{position}]", labels, day, leg)
            events.append({"id": f"e{len(events) + 1}", **item.as_event()})
    events += _inferred_sleeps(events)
    for event in events:
        event.update({key: instant_text(event[key]) for key in ("start", "end") if key in event})
    return events, [{"owner": owner, "date": day.isoformat()} for owner, day in days]


@dataclass(frozen=True)
class _Item:
    fields: Plain
    where: str
    group: Plain
    group_date: date
    leg: Leg

    def as_event(self) -> Plain:
        kind = _meaning(self.fields, "type", _TYPES, self.where)
        labelled = self.fields if self.fields.get("phase_type") else self.group
        owner = _meaning(labelled, "phase_type", _OWNER_OF_PHASE, self.where)
        if kind == "nap" and owner == _FLIGHT:
            kind = "flight_sleep"
        start, notes = self._start(kind, owner)
        source = {**self.fields, "group": self.group, **({"translation": notes} if notes else {})}
        return {"type": kind, "owner": owner, "start": start, **self._extent(kind, start), "source": source}

    def _extent(self, kind: str, start: datetime) -> Plain:
        if kind == "nap":
            # Here `duration_min` is the longest nap allowed, not the length of the window.
            end = _parsed(self.fields, "window_end_utc", _instant, self.where)
            return {"end": end, "durationSource": "explicit_window"}
        is_timed_exercise = kind == "exercise" and self.fields.get("duration_min") is not None
        if kind not in ("seek_light", "avoid_light", "flight_sleep") and not is_timed_exercise:
            return {"durationSource": "point_marker"}
        minutes = _field(self.fields, "duration_min", (int, float), self.where)
        window = {"end": start + timedelta(minutes=minutes), "durationSource": "explicit_window"}
        # A plan cannot hold a negative session. The backward window is still there to be found.
        return {**window, "requiredMinutes": minutes} if kind == "seek_light" and minutes >= 0 else window

    def _start(self, kind: str, owner: str) -> tuple[datetime, list[str]]:
        side, other_side = ("origin", "dest") if owner == _HOME else ("dest", "origin")
        local, notes = self._label(side), []
        # On the day of arrival, Dawnward has already moved a bedtime that fell before the landing.
        is_moved = (
            kind == "bedtime"
            and owner != _FLIGHT
            and local.time() < _LATE_NIGHT_ENDS
            and local.date() == self.group_date
        )
        if is_moved:
            local += timedelta(days=1)
            notes.append(f"A bedtime after midnight, dated by the day that it ends: read as {local.date()}.")
        first, second = _readings(local)
        if first == second:
            return first, notes
        # The other labels of a moved bedtime are those of the day before, and settle nothing.
        fitting = [] if is_moved else self._fitting([first, second], other_side)
        if len(fitting) == 1:
            return fitting[0], notes
        return first, [*notes, "The clocks change at this time: read with the offset from before the change."]

    def _fitting(self, readings: list[datetime], other_side: str) -> list[datetime]:
        """Return the readings of a repeated local time that the item's other labels agree with."""
        if all(self.fields.get(f"{other_side}_{part}") for part in ("date", "time", "tz")):
            readings = [reading for reading in readings if reading in _readings(self._label(other_side))]
        # Both zones may be in their repeated hour at once.
        if len(readings) > 1 and self.fields.get("flight_offset_hours") is not None:
            hours = _field(self.fields, "flight_offset_hours", (int, float), self.where)
            stated = self.leg.departure.utc + timedelta(hours=hours)
            return [min(readings, key=lambda reading: abs(reading - stated))]
        return readings

    def _label(self, side: str) -> datetime:
        return datetime.combine(
            _parsed(self.fields, f"{side}_date", date.fromisoformat, self.where),
            _parsed(self.fields, f"{side}_time", time.fromisoformat, self.where),
            _parsed(self.fields, f"{side}_tz", ZoneInfo, self.where),
        )


def _inferred_sleeps(events: list[Plain]) -> list[Plain]:
    """A sleep runs from a bedtime to its owner's next wake. With no such wake, no length is made up."""
    wakes: dict[str, list[Plain]] = defaultdict(list)
    for event in sorted(events, key=lambda event: event["start"]):
        if event["type"] == "wake":
            wakes[event["owner"]].append(event)
    sleeps = []
    for bedtime in (event for event in events if event["type"] == "bedtime"):
        own = wakes[bedtime["owner"]]
        following = bisect_right(own, bedtime["start"], key=lambda wake: wake["start"])
        if following < len(own):
            sleeps.append(_sleep_between(bedtime, own[following]))
    return sleeps


def _sleep_between(bedtime: Plain, wake: Plain) -> Plain:
    return {
        "id": f"{bedtime['id']}-{wake['id']}",
        "type": "sleep",
        "owner": bedtime["owner"],
        "start": bedtime["start"],
        "end": wake["start"],
        "durationSource": "inferred_sleep",
        "source": {
            "translation": ["Inferred from a bedtime and the next wake. Dawnward declares no sleep."],
            "bedtime": bedtime["source"],
            "wake": wake["source"],
        },
    }


def _field(holder: object, name: str, kind: type | tuple[type, ...], where: str) -> Any:
    """Return a part of Dawnward's output that the translation cannot do without."""
    value = holder.get(name) if isinstance(holder, dict) else None
    if value is None:
        raise ValueError(f"Dawnward's output has no `{name}` in {where}")
    if not isinstance(value, kind):
        raise ValueError(f"Dawnward's output has an unreadable `{name}` in {where}: {value!r}")
    return value


def _parsed(holder: object, name: str, parse: Callable[[str], T], where: str) -> T:
    text = _field(holder, name, str, where)
    try:
        return parse(text)
    except (ValueError, ZoneInfoNotFoundError, OSError):
        raise ValueError(f"Dawnward's output has an unreadable `{name}` in {where}: {text!r}") from None


def _meaning(holder: object, name: str, meanings: dict[str, str], where: str) -> str:
    word = _field(holder, name, str, where)
    if word not in meanings:
        raise ValueError(f"Dawnward's output has an unknown `{name}` in {where}: {word!r}")
    return meanings[word]


def _instant(text: str) -> datetime:
    parsed = datetime.fromisoformat(text)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _readings(local: datetime) -> tuple[datetime, datetime]:
    """Return the same instant twice, unless the clocks change at this local time."""
    return local.replace(fold=0).astimezone(UTC), local.replace(fold=1).astimezone(UTC)
