"""A record shows a situation: glucose, targets, insulin, carbs and the time of day."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from pytest_orefval.explain.inputs.payload import Value
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import UNREADABLE, Part, Payload, instant, number, part_of
from pytest_orefval.oref.pump import BOLUS, RESUME, SUSPEND

__tracebackhide__ = True  # pytest would print the arguments, which are health data.


class Situation(NamedTuple):
    topic: str
    """The public may be told that it is about this."""
    phrase: str
    """Records "have" this. `{}` stands for an amount, as in "140 mg/dL or more"."""
    unit: str = ""
    opposite: str = ""
    """Only a situation that is true or false has one."""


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
    Part.TEMP_TARGETS: Situation("temp targets", "a number of temp targets on record of {}"),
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

_Situations = Iterator[tuple[str, Value]]
_DAY = 86_400


def situations_in(payload: Payload, zone: str) -> dict[str, Value]:
    """A situation is left out if the record does not show it, or if it cannot be read."""
    inputs = Inputs(payload, zone)
    found: dict[str, Value] = {"zone": zone}
    for topic in (_glucose, _targets, _insulin, _carbs, _pump, _time):
        try:
            found.update(topic(inputs))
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
    """The result is rounded, or 0.3 - 0.1 would not be 0.2."""
    return None if one is None or other is None else round(one - other, 9)


def _minutes(later: float | None, earlier: float | None) -> float | None:
    return None if later is None or earlier is None else round((later - earlier) / 60, 4)


def _glucose(inputs: Inputs) -> _Situations:
    if (readings := inputs.readings) is None:
        return
    yield from (("hasGlucose", bool(readings)), ("readings", len(readings)))
    yield "meterReading", not all(each.is_from_sensor for each in readings)
    readings = [each for each in readings if each.level]
    if not (levels := [each.level or 0 for each in readings]):
        return
    newest = levels[0]
    yield from (("glucose", newest), ("lowestGlucose", min(levels)), ("highestGlucose", max(levels)))
    yield from (("aboveTarget", _minus(newest, inputs.target)), ("noise", number(readings[0].noise)))
    for name, back in (("delta", 1), ("shortDelta", 3), ("longDelta", 8)):
        yield name, _minus(newest, levels[back]) if len(levels) > back else None
    times = [each.time for each in readings]
    flat = len(list(takewhile(lambda level: level == newest, levels)))
    yield "glucoseAge", _minutes(inputs.clock, times[0])
    yield "flatMinutes", _minutes(times[0], times[flat - 1])
    if (known := [time for time in times if time is not None])[1:]:
        yield "longestGap", _minutes(*max(pairwise(known), key=lambda pair: pair[0] - pair[1]))


def _targets(inputs: Inputs) -> _Situations:
    if (entries := part_of(inputs.payload, Part.TEMP_TARGETS, list[msgspec.Raw])) is not None:
        yield Part.TEMP_TARGETS, len(entries)
    if inputs.profile:
        yield from (("target", inputs.target), ("tempTargetSet", inputs.has_temp_target))
        yield "tempTarget", inputs.target if inputs.has_temp_target else None


def _insulin(inputs: Inputs) -> _Situations:
    if temp := inputs.running_temp:
        yield from (("tempRunning", temp.minutes > 0), ("tempMinutes", temp.minutes or None))
        if temp.minutes and not temp.is_percent:
            yield from (("tempRate", temp.rate), ("tempAboveBasal", _minus(temp.rate, inputs.scheduled_rate)))
    yield from (("hasAutosens", inputs.has(Part.AUTOSENS)), ("autosensRatio", inputs.autosens_ratio))
    yield from (("iob", inputs.iob), ("iobAboveMax", _minus(inputs.iob, inputs.setting("max_iob"))))


def _carbs(inputs: Inputs) -> _Situations:
    yield "hasMeal", inputs.has(Part.MEAL)
    if meal := inputs.meal:
        yield from (("cob", meal.on_board), ("carbs", meal.grams))
        yield (
            "carbsAge",
            _minutes(inputs.clock, meal.last_milliseconds / 1000) if meal.last_milliseconds else None,
        )
    elif (entries := inputs.carbs) is not None:
        eaten = [entry for entry in entries if number(entry.grams)]
        yield "carbs", round(sum(entry.grams for entry in eaten), 9)
        yield "carbsAge", _minutes(inputs.clock, instant(eaten[0].created_at)) if eaten else None


def _pump(inputs: Inputs) -> _Situations:
    if (events := inputs.history) is None:
        return
    kinds = [event.kind for event in events]
    yield from (("pumpEvents", len(events)), ("rewind", "Rewind" in kinds), ("suspend", SUSPEND in kinds))
    yield "suspended", SUSPEND in kinds and RESUME not in kinds[: kinds.index(SUSPEND)]
    if boluses := [event for event in events if event.kind == BOLUS]:
        yield "bolusAge", _minutes(inputs.clock, boluses[0].time)
        yield "largestBolus", max(number(bolus.amount) or 0 for bolus in boluses)


def _time(inputs: Inputs) -> _Situations:
    if inputs.clock is not None:
        zone = ZoneInfo(inputs.zone)
        now, before = (datetime.fromtimestamp(inputs.clock - ago, zone) for ago in (0, _DAY))
        yield from (("hour", now.hour), ("minute", now.minute))
        yield "utcOffset", (now.utcoffset() or timedelta()) / timedelta(hours=1)
        yield "clockChange", now.utcoffset() != before.utcoffset()
