"""The situation that a record shows: glucose, targets, insulin, carbs and the time of day."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from pytest_orefval.explain.inputs.payload import Value
from pytest_orefval.oref.payloads import UNREADABLE, Payload

__tracebackhide__ = True  # pytest would print the arguments, which are health data.


class Situation(NamedTuple):
    topic: str
    """What the public may be told that it is about."""
    phrase: str
    """What records "have". `{}` stands for an amount, as in "140 mg/dL or more"."""
    unit: str = ""
    opposite: str = ""
    """For one that is true or false."""


def _either(topic: str, phrase: str, opposite: str) -> Situation:
    return Situation(topic, phrase, opposite=opposite)


# Saved results hold these names. Of two that fit equally, a report leads with the earlier.
SITUATIONS = {
    "hasGlucose": _either("glucose readings", "glucose readings", "no glucose readings"),
    "glucose": Situation("glucose", "glucose of {}", "mg/dL"),
    "flatMinutes": Situation("flat readings", "glucose unchanged for {}", "min"),
    "delta": Situation("the glucose trend", "a last change in glucose of {}", "mg/dL"),
    "shortDelta": Situation("the glucose trend", "a change over the last 4 readings of {}", "mg/dL"),
    "longDelta": Situation("the glucose trend", "a change over the last 9 readings of {}", "mg/dL"),
    "glucoseAge": Situation("the age of glucose", "a newest reading aged {}", "min"),
    "readings": Situation("the number of readings", "a number of readings of {}"),
    "longestGap": Situation("gaps in glucose", "a longest gap between readings of {}", "min"),
    "lowestGlucose": Situation("past glucose", "a lowest reading of {}", "mg/dL"),
    "highestGlucose": Situation("past glucose", "a highest reading of {}", "mg/dL"),
    "noise": Situation("sensor noise", "a sensor noise level of {}"),
    "meterReading": _either("meter readings", "a meter reading", "no meter reading"),
    "tempTargetSet": _either("temp targets", "a temp target running", "no temp target running"),
    "target": Situation("the target", "a target of {}", "mg/dL"),
    "tempTarget": Situation("temp targets", "a temp target of {}", "mg/dL"),
    "tempTargets": Situation("temp targets", "a number of temp targets on record of {}"),
    "aboveTarget": Situation("glucose against the target", "glucose minus target of {}", "mg/dL"),
    "tempRunning": _either("the running temp", "a temp basal running", "no temp basal running"),
    "tempRate": Situation("the running temp", "a running temp of {}", "U/h"),
    "tempAboveBasal": Situation("the running temp", "a running temp minus scheduled basal of {}", "U/h"),
    "tempMinutes": Situation("the running temp", "a running temp with {} left", "min"),
    "iob": Situation("insulin on board", "insulin on board of {}", "U"),
    "iobAboveMax": Situation("insulin on board", "insulin on board minus max_iob of {}", "U"),
    "cob": Situation("carbs on board", "carbs on board of {}", "g"),
    "carbs": Situation("carbs", "entered carbs of {}", "g"),
    "carbsAge": Situation("the time since carbs", "last carbs aged {}", "min"),
    "hasMeal": _either("meal data", "meal data", "no meal data"),
    "hasAutosens": _either("autosens", "an autosens result", "no autosens result"),
    "autosensRatio": Situation("autosens", "an autosens ratio of {}"),
    "suspended": _either("suspends", "the pump suspended", "the pump not suspended"),
    "suspend": _either("suspends", "a suspend in the history", "no suspend in the history"),
    "rewind": _either("rewinds", "a rewind in the history", "no rewind in the history"),
    "bolusAge": Situation("the time since a bolus", "a last bolus aged {}", "min"),
    "largestBolus": Situation("boluses", "a largest bolus of {}", "U"),
    "pumpEvents": Situation("the number of pump events", "a number of pump events of {}"),
    "zone": Situation("the time zone", "the time zone {}"),
    "hour": Situation("the local time", "a local hour of {}"),
    "minute": Situation("the local time", "a minute of the hour of {}"),
    "utcOffset": Situation("the time zone", "an offset from UTC of {}", "h"),
    "clockChange": _either(
        "clock changes", "a clock change in the last day", "no clock change in the last day"
    ),
}

_Found = Iterator[tuple[str, Value]]
_DAY = 86_400


class _Profile(msgspec.Struct, gc=False):
    min_bg: float | None = None
    current_basal: float | None = None
    max_iob: float | None = None
    temp_target_set: bool | None = msgspec.field(default=None, name="temptargetSet")


class _Reading(msgspec.Struct, gc=False):
    sgv: float | None = None
    glucose: float | None = None
    noise: float | None = None
    type: str | None = None
    seconds: float | str | None = msgspec.field(default=None, name="dateString")
    date: float | None = None

    @property
    def time(self) -> float | str | None:
        return self.seconds if self.date is None else self.date / 1000


class _PumpEvent(msgspec.Struct, gc=False):
    kind: str = msgspec.field(default="", name="_type")
    timestamp: float | str | None = None
    amount: float | None = None


class _Carbs(msgspec.Struct, gc=False):
    carbs: float
    created_at: float | str | None = None


class _Meal(msgspec.Struct, gc=False):
    cob: float | None = msgspec.field(default=None, name="mealCOB")
    carbs: float | None = None
    last_carb_time: float | None = msgspec.field(default=None, name="lastCarbTime")


class _Temp(msgspec.Struct, gc=False):
    rate: float
    duration: float
    temp: Literal["absolute", "percent"] = "absolute"


class _Iob(msgspec.Struct, gc=False):
    iob: float


class _Autosens(msgspec.Struct, gc=False):
    ratio: float


def situations_in(payload: Payload, zone: str) -> dict[str, Value]:
    """Those that the record does not show, or that cannot be read, are left out."""
    moment = _Moment(payload, zone)
    found: dict[str, Value] = {"zone": zone}
    for part in (moment.glucose, moment.targets, moment.insulin, moment.carbs, moment.pump, moment.time):
        try:
            found.update(part())
        except UNREADABLE:
            continue
    return {name: each for name, value in found.items() if (each := _tidied(value)) is not None}


def _tidied(value: Value) -> Value:
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def _minus(one: float | None, other: float | None) -> float | None:
    """Rounded, or 0.3 - 0.1 would not be 0.2."""
    return None if one is None or other is None else round(one - other, 9)


def _minutes(later: float | str | None, earlier: float | str | None) -> float | None:
    """Trio's times are seconds. Text is no time that it would read."""
    return (
        round((later - earlier) / 60, 4) if isinstance(later, float) and isinstance(earlier, float) else None
    )


class _Moment:
    def __init__(self, payload: Payload, zone: str) -> None:
        self._payload, self._zone = payload, zone
        self._clock: float | None = self._part("clock", float)
        self._profile: _Profile | None = self._part("profile", _Profile)

    def glucose(self) -> _Found:
        readings: list[_Reading] | None = self._part("glucose", list[_Reading])
        if readings is None:
            return
        yield from (("hasGlucose", bool(readings)), ("readings", len(readings)))
        yield "meterReading", any(each.sgv is None or each.type not in (None, "sgv") for each in readings)
        readings = [each for each in readings if each.sgv or each.glucose]
        levels = [each.sgv or each.glucose or 0 for each in readings]
        if not levels:
            return
        newest = levels[0]
        yield from (("glucose", newest), ("lowestGlucose", min(levels)), ("highestGlucose", max(levels)))
        yield "aboveTarget", _minus(newest, self._profile.min_bg if self._profile else None)
        yield "noise", readings[0].noise
        for name, back in (("delta", 1), ("shortDelta", 3), ("longDelta", 8)):
            yield name, _minus(newest, levels[back]) if len(levels) > back else None
        times = [each.time for each in readings]
        yield "glucoseAge", _minutes(self._clock, times[0])
        flat = len(list(takewhile(lambda level: level == newest, levels)))
        yield "flatMinutes", _minutes(times[0], times[flat - 1])
        known = [time for time in times if isinstance(time, float)]
        if known[1:]:
            yield "longestGap", _minutes(*max(pairwise(known), key=lambda pair: pair[0] - pair[1]))

    def targets(self) -> _Found:
        if (entries := self._part("tempTargets", list[msgspec.Raw])) is not None:
            yield "tempTargets", len(entries)
        if profile := self._profile:
            yield from (("target", profile.min_bg), ("tempTargetSet", bool(profile.temp_target_set)))
            yield "tempTarget", profile.min_bg if profile.temp_target_set else None

    def insulin(self) -> _Found:
        profile = self._profile or _Profile()
        if temp := self._part("currentTemp", _Temp):
            yield "tempRunning", temp.duration > 0
            if temp.duration > 0:
                yield "tempMinutes", temp.duration
            if temp.duration > 0 and temp.temp == "absolute":
                yield "tempRate", temp.rate
                yield "tempAboveBasal", _minus(temp.rate, profile.current_basal)
        yield "hasAutosens", self._has("autosens")
        if autosens := self._part("autosens", _Autosens):
            yield "autosensRatio", autosens.ratio
        if forecast := self._part("iob", list[_Iob]):
            yield from (("iob", forecast[0].iob), ("iobAboveMax", _minus(forecast[0].iob, profile.max_iob)))

    def carbs(self) -> _Found:
        yield "hasMeal", self._has("meal")
        if meal := self._part("meal", _Meal):
            yield from (("cob", meal.cob), ("carbs", meal.carbs))
            yield (
                "carbsAge",
                _minutes(self._clock, meal.last_carb_time / 1000) if meal.last_carb_time else None,
            )
        elif (entries := self._part("carbs", list[_Carbs])) is not None:
            yield "carbs", round(sum(entry.carbs for entry in entries), 9)
            yield (
                "carbsAge",
                next((_minutes(self._clock, each.created_at) for each in entries if each.carbs), None),
            )

    def pump(self) -> _Found:
        name = "history" if "history" in self._payload else "pumpHistory"
        events: list[_PumpEvent] | None = self._part(name, list[_PumpEvent])
        if events is None:
            return
        kinds = [event.kind for event in events]
        yield from (("pumpEvents", len(events)), ("rewind", "Rewind" in kinds))
        yield "suspend", (has_suspend := "PumpSuspend" in kinds)
        yield "suspended", has_suspend and "PumpResume" not in kinds[: kinds.index("PumpSuspend")]
        if boluses := [event for event in events if event.kind == "Bolus"]:
            yield "bolusAge", _minutes(self._clock, boluses[0].timestamp)
            yield "largestBolus", max(bolus.amount or 0 for bolus in boluses)

    def time(self) -> _Found:
        if self._clock is not None:
            zone = ZoneInfo(self._zone)
            now, before = (datetime.fromtimestamp(self._clock - ago, zone) for ago in (0, _DAY))
            yield from (("hour", now.hour), ("minute", now.minute))
            yield "utcOffset", (now.utcoffset() or timedelta()) / timedelta(hours=1)
            yield "clockChange", now.utcoffset() != before.utcoffset()

    def _part(self, name: str, kind: Any) -> Any:
        try:
            return msgspec.json.decode(self._payload[name], type=kind)
        except UNREADABLE:
            return None

    def _has(self, name: str) -> bool:
        return name in self._payload and self._payload[name] != msgspec.Raw(b"null")
