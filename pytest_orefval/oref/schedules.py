"""A schedule holds values by the minute of the local day from which they apply."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.oref.payloads import Json, Part, number

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Schedule = Mapping[float, float]

MG_DL_PER_MMOL_L = 18

_DAY = 86_400
# Clocks change only on a quarter of an hour.
_QUARTER_HOUR = 900


class ScheduleKeys(NamedTuple):
    """These say where a payload holds one of the four schedules, and how its entries are spelled."""

    part: str
    in_profile: str
    entries: str | None
    """The list of entries is under this key. The basal schedule is a bare list."""
    minute: str
    values: tuple[str, ...]
    present: str
    """A profile has the value that is in force under this key."""

    def start(self, minute: float) -> Json:
        return {"start": "{:02}:{:02}:00".format(*divmod(int(minute), 60)), self.minute: minute}

    def written(self, schedule: Schedule, shown_units: str = "mg/dL") -> Any:
        entries = [self.start(minute) | dict.fromkeys(self.values, schedule[minute]) for minute in schedule]
        if self is CARB_RATIOS:
            return {"units": "grams", self.entries: entries}
        return {**glucose_units("mg/dL", shown_units), self.entries: entries} if self.entries else entries


BASAL_RATES = ScheduleKeys(Part.BASAL, "basalprofile", None, "minutes", ("rate",), "current_basal")
SENSITIVITIES = ScheduleKeys(Part.ISF, "isfProfile", "sensitivities", "offset", ("sensitivity",), "sens")
CARB_RATIOS = ScheduleKeys(Part.CARB_RATIOS, "carb_ratios", "schedule", "offset", ("ratio",), "carb_ratio")
TARGETS = ScheduleKeys(Part.TARGETS, "bg_targets", "targets", "offset", ("low", "high"), "min_bg")
SCHEDULES = (BASAL_RATES, SENSITIVITIES, CARB_RATIOS, TARGETS)


def glucose_units(stored: object, shown: object) -> Json:
    return {"units": stored, "user_preferred_units": shown}


def local_minute(zone: str, time: float) -> int:
    """Return the minutes since midnight on a wall clock in the zone."""
    local = datetime.fromtimestamp(time, ZoneInfo(zone))
    return local.hour * 60 + local.minute


def start_in_force(schedule: Schedule, minute: float) -> float:
    return max(start for start in schedule if start <= minute)


def value_at(schedule: Schedule, minute: float) -> float:
    return schedule[start_in_force(schedule, minute)]


def basal_rates(entries: object) -> Schedule | None:
    """Read a record's basal schedule, in its own order."""
    if not (isinstance(entries, list) and entries and all(isinstance(each, dict) for each in entries)):
        return None
    if any(number(entry.get(key)) is None for entry in entries for key in ("minutes", "rate")):
        return None
    return {entry["minutes"]: entry["rate"] for entry in entries}


class RateSpan(NamedTuple):
    """A pump runs at one rate for this time. The units are epoch seconds and U/h."""

    start: float
    end: float
    rate: float


class BasalSchedule:
    """The pump follows the local clock, through a change of clocks too."""

    def __init__(self, rates: Schedule, zone: str) -> None:
        self._starts = [minute * 60 for minute in sorted(rates)]
        self._rates, self._zone = [rates[minute] for minute in sorted(rates)], ZoneInfo(zone)

    def rate_at(self, time: float) -> float:
        return next(self.stretches(time, time + 1)).rate

    def stretches(self, start: float, end: float) -> Iterator[RateSpan]:
        while start < end:
            whole = int(start)
            local = datetime.fromtimestamp(whole, self._zone)
            second = local.hour * 3600 + local.minute * 60 + local.second
            following = bisect_right(self._starts, second)
            boundary = self._starts[following] if following < len(self._starts) else _DAY
            stop = min(end, whole + max(1, boundary - second), whole - whole % _QUARTER_HOUR + _QUARTER_HOUR)
            yield RateSpan(start, stop, self._rates[following - 1])
            start = stop
