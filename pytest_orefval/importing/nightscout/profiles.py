"""Profile documents and profile switches, and which therapy they put in force at a time."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from pytest_orefval.importing.values import LeftOutError, Row, number, seconds
from pytest_orefval.oref.schedules import MG_DL_PER_MMOL_L
from pytest_orefval.oref.settings import tidy

HIGHEST_MMOL_L = 20

Entries = tuple[tuple[float, float], ...]
"""The values are by the minute of the local day from which they hold, ascending from 0."""

_TIME_OF_DAY = re.compile(r"(?i)\s*(\d{1,2}):(\d\d)(?::\d\d)?\s*([ap]m)?\s*")
_MINUTES_A_DAY, _MOST_ENTRIES = 1440, 288


class Therapy(NamedTuple):
    """Glucose is in mg/dL."""

    basal: Entries
    isf: Entries
    carb_ratio: Entries
    target: Entries
    dia: float
    """0 if it has none."""
    zone: str

    def changed(self, percentage: float, hours_later: float) -> "Therapy":
        factor = percentage / 100
        factors = zip(self[:4], (factor, 1 / factor, 1 / factor, 1), strict=True)
        basal, isf, carb_ratio, target = (
            _from_midnight(
                {
                    (start + round(hours_later * 60)) % _MINUTES_A_DAY: tidy(round(value * by, 4))
                    for start, value in entries
                }
            )
            for entries, by in factors
        )
        return self._replace(basal=basal, isf=isf, carb_ratio=carb_ratio, target=target)


class Document(NamedTuple):
    start: float
    created: float
    default: Therapy
    named: tuple[tuple[str, Therapy], ...]
    max_basal: float
    """0 unless Loop wrote it."""


class Switch(NamedTuple):
    time: float
    end: float
    name: str
    percentage: float
    hours_later: float
    own: tuple[Therapy, ...]
    """The profile that it brings along, if any."""


def is_profile(row: Row) -> bool:
    return isinstance(row.get("store"), dict) or ("basal" in row and ("sens" in row or "carbratio" in row))


def document_from(row: Row) -> Document:
    store = row["store"] if isinstance(row.get("store"), dict) else {"": row}
    default = row.get("defaultProfile") if len(store) > 1 else next(iter(store), None)
    if not isinstance(default, str) or default not in store:
        raise LeftOutError("its `defaultProfile` is not in its store")
    named = {default: therapy_from(store[default], row)}
    for name, profile in store.items():
        with suppress(LeftOutError):  # It matters only if a switch names it.
            named[name] = therapy_from(profile, row)
    start, created = (seconds(row.get(key)) for key in ("startDate", "created_at"))
    if start is None and row.get("startDate"):
        raise LeftOutError("its `startDate` cannot be read")
    start = start if start is not None else seconds(row.get("mills")) or created or 0
    loop = row["loopSettings"] if isinstance(row.get("loopSettings"), dict) else {}
    most = number(loop, "maximumBasalRatePerHour") or 0
    return Document(start, created or 0, named[default], tuple(sorted(named.items())), most)


def switch_from(row: Row, time: float) -> Switch:
    own = row.get("profileJson")
    if isinstance(own, str) and own:
        try:
            own = msgspec.json.decode(own)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            raise LeftOutError("its `profileJson` is not JSON") from None
    minutes, shift = number(row, "duration") or 0, number(row, "timeshift") or 0
    percentage = number(row, "percentage") or 100
    if percentage < 1 or minutes < 0:
        raise LeftOutError("a profile switch with an impossible percentage or duration")
    # AndroidAPS has written both in milliseconds too.
    length = (number(row, "originalDuration") or (minutes if minutes >= 60_000 else minutes * 60_000)) / 1000
    hours = shift if abs(shift) <= 24 else shift / 3_600_000
    therapy = (therapy_from(own, {}),) if own else ()
    return Switch(
        time, time + length if length else float("inf"), str(row.get("profile")), percentage, hours, therapy
    )


def therapy_from(profile: Any, document: Row) -> Therapy:
    if not isinstance(profile, dict):
        raise LeftOutError("a profile is no object")
    basal, isf, carb_ratio, target = (
        _entries(profile, key) for key in ("basal", "sens", "carbratio", "target_low")
    )
    # No target is possible in both units, and `units` is often absent or out of date.
    if max(value for _, value in target) < HIGHEST_MMOL_L:
        isf, target = (
            tuple((at, round(value * MG_DL_PER_MMOL_L)) for at, value in each) for each in (isf, target)
        )
    zone = profile.get("timezone") or document.get("timezone")
    return Therapy(
        basal, isf, carb_ratio, target, number(profile, "dia") or 0, zone if isinstance(zone, str) else ""
    )


def _entries(profile: Row, key: str) -> Entries:
    written = profile.get(key)
    listed = written if isinstance(written, list) else [{"time": "00:00", "value": written}]
    if not 0 < len(listed) <= _MOST_ENTRIES or not all(isinstance(entry, dict) for entry in listed):
        raise LeftOutError(f"a profile's `{key}` is no schedule")
    values: dict[float, float] = {}
    for entry in listed:
        value = number(entry, "value")
        if value is None or value < 0 or (value == 0 and key != "basal"):
            raise LeftOutError(f"a profile's `{key}` lacks a value above 0")
        values[_minute(entry, key)] = value
    return _from_midnight(values)


def _minute(entry: Row, key: str) -> int:
    minute = None
    if written := _TIME_OF_DAY.fullmatch(str(entry.get("time"))):
        hour = int(written[1]) % 12 + 12 * (written[3].lower() == "pm") if written[3] else int(written[1])
        minute = hour * 60 + int(written[2])
    elif (second := number(entry, "timeAsSeconds")) is not None:
        minute = int(second // 60)
    if minute is None or not 0 <= minute < _MINUTES_A_DAY:
        raise LeftOutError(f"a profile's `{key}` has an entry with no time of day")
    return minute


def _from_midnight(values: dict[float, float]) -> Entries:
    return tuple(sorted(({0: values[max(values)]} | values).items()))


class Timeline:
    """The newest document that has begun is in force, unless a switch that is no older is running."""

    def __init__(self, documents: Sequence[Document], switches: Sequence[Switch]) -> None:
        documents, waiting = sorted(documents), sorted(switches, reverse=True)
        starts, running = [each.start for each in documents], []
        edges = {0.0, *starts, *(time for each in switches for time in each[:2])}
        self.changes = sorted(edges - {float("inf")})
        self._therapies: list[Therapy | None] = []
        for time in self.changes:
            while waiting and waiting[-1].time <= time:
                running.append(waiting.pop())
            while running and running[-1].end <= time:
                running.pop()
            document = documents[max(0, bisect_right(starts, time) - 1)] if documents else None
            is_switched = running and not (document and running[-1].time < document.start <= time)
            self._therapies.append(
                _switched(running[-1], document) if is_switched else document and document.default
            )

    def at(self, time: float) -> Therapy | None:
        """There is none under a switch to a profile that the export lacks."""
        return self._therapies[bisect_right(self.changes, time) - 1]


def _switched(switch: Switch, document: Document | None) -> Therapy | None:
    therapy = switch.own[0] if switch.own else dict(document.named if document else ()).get(switch.name)
    if therapy and document:
        # AndroidAPS names a switch's zone after its offset alone.
        therapy = therapy._replace(
            zone=document.default.zone or therapy.zone, dia=therapy.dia or document.default.dia
        )
    return therapy and therapy.changed(switch.percentage, switch.hours_later)
