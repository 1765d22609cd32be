"""Profile documents and profile switches."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_orefval.importing.nightscout.overrides import Presets, presets_in
from pytest_orefval.importing.nightscout.uploaders import App, app_of
from pytest_orefval.importing.values import (
    HIGHEST_MMOL_L,
    LeftOutError,
    Row,
    number,
    object_at,
    seconds,
    unpacked,
)
from pytest_orefval.oref.schedules import MG_DL_PER_MMOL_L
from pytest_orefval.oref.settings import tidy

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
    high_target: Entries
    dia: float
    """0 if it has none."""
    zone: str

    def changed(self, percentage: float, hours_later: float) -> "Therapy":
        factor = percentage / 100
        factors = zip(self[:5], (factor, 1 / factor, 1 / factor, 1, 1), strict=True)
        basal, isf, carb_ratio, target, high_target = (
            _from_midnight(
                {
                    (start + round(hours_later * 60)) % _MINUTES_A_DAY: tidy(round(value * by, 4))
                    for start, value in entries
                }
            )
            for entries, by in factors
        )
        return Therapy(basal, isf, carb_ratio, target, high_target, self.dia, self.zone)


class Document(NamedTuple):
    start: float
    created: float
    default: Therapy
    named: tuple[tuple[str, Therapy], ...]
    max_basal: float
    """0 unless Loop wrote it."""
    app: App
    presets: Presets


class Switch(NamedTuple):
    time: float
    end: float
    name: str
    percentage: float
    hours_later: float
    own: tuple[Therapy, ...]
    """The profile that it brings along, if any."""
    app: App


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
    most = number(object_at(row, "loopSettings"), "maximumBasalRatePerHour") or 0
    return Document(
        start, created or 0, named[default], tuple(sorted(named.items())), most, app_of(row), presets_in(row)
    )


def switch_from(row: Row, time: float, app: App, *, is_in_effect: bool) -> Switch:
    """The profile in AndroidAPS's note of a switch that took effect is scaled and shifted already."""
    if isinstance(own := unpacked(row.get("profileJson")), str) and own:
        raise LeftOutError("its `profileJson` is not JSON")
    minutes, shift = number(row, "duration") or 0, number(row, "timeshift") or 0
    percentage = number(row, "percentage") or 100
    if percentage < 1 or minutes < 0:
        raise LeftOutError("a profile switch with an impossible percentage or duration")
    # AndroidAPS has written both in milliseconds too.
    length = (number(row, "originalDuration") or (minutes if minutes >= 60_000 else minutes * 60_000)) / 1000
    hours = shift if abs(shift) <= 24 else shift / 3_600_000
    end = (is_in_effect and seconds(row.get("originalEnd"))) or time + length
    name = str(row.get("originalProfileName") or row.get("profile"))
    therapy = (therapy_from(own, {}),) if own else ()
    return Switch(time, end if length else float("inf"), name, percentage, hours, therapy, app)


def therapy_from(profile: Any, document: Row) -> Therapy:
    if not isinstance(profile, dict):
        raise LeftOutError("a profile is no object")
    basal, isf, carb_ratio, target = (
        _entries(profile, key) for key in ("basal", "sens", "carbratio", "target_low")
    )
    high_target = target
    with suppress(LeftOutError):  # Only AndroidAPS reads it.
        high_target = _entries(profile, "target_high")
    # `units` is often absent or out of date.
    if max(value for _, value in target) < HIGHEST_MMOL_L:
        isf, target, high_target = (
            tuple((at, round(value * MG_DL_PER_MMOL_L)) for at, value in each)
            for each in (isf, target, high_target)
        )
    zone, dia = profile.get("timezone") or document.get("timezone"), number(profile, "dia") or 0
    return Therapy(basal, isf, carb_ratio, target, high_target, dia, zone if isinstance(zone, str) else "")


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
