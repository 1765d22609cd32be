"""Besides the pump's history, the app logs glucose, carbs and temp targets. Every log runs newest first."""

from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from typing import Any

import msgspec

from pytest_orefval.oref.payloads import Json, Part, instant, milliseconds

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_TIME_KEYS = {
    Part.HISTORY: "timestamp",
    Part.GLUCOSE: "dateString",
    Part.CARBS: "created_at",
    Part.TEMP_TARGETS: "created_at",
}
LOGS = tuple(_TIME_KEYS)
# Each arrow starts at this change over five minutes, in mg/dL.
_ARROWS = {
    15: "DoubleUp",
    10: "SingleUp",
    5: "FortyFiveUp",
    -4: "Flat",
    -9: "FortyFiveDown",
    -14: "SingleDown",
}
_PERSONAL = {"note", "notes", "name", "reason", "transmitterID", "device", "enteredBy", "foodType"}
# oref0 reads a row differently if one of the first three entered it.
APPS = ("xdrip", "HAPP_App", "openaps://AndroidAPS", "Trio", "freeaps-x", "iAPS")


class Reading(msgspec.Struct, gc=False):
    sgv: float | None = None
    glucose: float | None = None
    noise: Any = None
    type: Any = None
    date: float | None = None
    seconds: float | str | None = msgspec.field(default=None, name="dateString")

    @property
    def level(self) -> float | None:
        return self.glucose or self.sgv

    @property
    def time(self) -> float | None:
        return self.date / 1000 if self.date else instant(self.seconds)

    @property
    def is_from_sensor(self) -> bool:
        return self.sgv is not None and self.type in (None, "sgv")


class CarbEntry(msgspec.Struct, gc=False):
    """Each field holds whatever the record has there."""

    grams: Any = msgspec.field(default=None, name="carbs")
    created_at: Any = None
    eaten_at: Any = msgspec.field(default=None, name="actualDate")
    is_fat_or_protein: Any = msgspec.field(default=None, name="isFPU")
    name: Any = msgspec.field(default=None, name="_id")
    id: Any = None


def logged_at(part: str, entry: Json) -> float:
    time: float = entry[_TIME_KEYS[part]]
    return time


def put_at(part: str, entry: Json, time: float) -> Json:
    """Move an entry to this time, under each key that it has for one."""
    times = {**reading_at(time), "created_at": time, "actualDate": time, "timestamp": time}
    entry.update({key: value for key, value in times.items() if key in entry or key == _TIME_KEYS[part]})
    return entry


def as_a_dexcom_receivers(reading: Json, *, keeps_time: bool) -> Json:
    """A rig reads these from a receiver, with the level and the time under other keys."""
    shown = datetime.fromtimestamp(reading["dateString"], UTC).isoformat(timespec="milliseconds")
    kept = {
        key: value
        for key, value in reading.items()
        if key != "sgv" and (keeps_time or key not in reading_at(0))
    }
    return {**kept, "glucose": level_of(reading), "display_time": shown}


def impersonal(value: Any) -> Any:
    """Return a copy without the text that a person typed, or that names their devices."""
    if isinstance(value, list):
        return list(map(impersonal, value))
    if not isinstance(value, dict):
        return value
    return {
        key: impersonal(member)
        for key, member in value.items()
        if key not in _PERSONAL or (key == "enteredBy" and member in APPS)
    }


def reading_at(time: float, **more: object) -> Json:
    return {**more, "date": milliseconds(time), "dateString": time}


def sensor_reading(time: float, level: float, **more: object) -> Json:
    return {"type": "sgv", "sgv": level, "date": round(time * 1000), "dateString": time, **more}


def level_of(reading: Json) -> int:
    return int(reading.get("sgv") or reading["glucose"])


def set_level(reading: Json, level: int) -> None:
    reading.update({key: level for key in ("sgv", "glucose") if reading.get(key) is not None})


@cache
def arrow(change: float) -> str:
    return next((name for least, name in _ARROWS.items() if change >= least), "DoubleDown")


def point_arrows(readings: list[Json]) -> None:
    """Make each reading's direction agree with the reading before it."""
    for reading, before in pairwise(each for each in readings if each.get("sgv")):
        steps = max(1, (reading["dateString"] - before["dateString"]) / 300)
        if "direction" in reading:
            reading["direction"] = arrow(round((reading["sgv"] - before["sgv"]) / steps))


def carb_entry(name: str, time: float, grams: float) -> Json:
    return {"_id": name, "created_at": time, "actualDate": time, "carbs": grams}


def trio_carb_entry(
    name: str,
    time: float,
    grams: float,
    *,
    fat: float = 0,
    protein: float = 0,
    is_fat_or_protein: bool = False,
) -> Json:
    """The app spreads a meal's fat and protein over the following hours, as entries of carbs."""
    detail = {"fat": fat, "protein": protein, "isFPU": is_fat_or_protein, "enteredBy": "Trio"}
    return carb_entry(name, time, grams) | detail


def temp_target_entry(name: str, time: float, minutes: float, bottom: float, top: float) -> Json:
    """An entry of 0 minutes cancels the temp target before it."""
    return {"_id": name, "created_at": time, "duration": minutes, "targetBottom": bottom, "targetTop": top}


def trio_temp_target(name: str, time: float, minutes: float, target: float, half_basal_target: float) -> Json:
    detail = {"halfBasalTarget": half_basal_target, "enteredBy": "Trio"}
    return temp_target_entry(name, time, minutes, target, target) | detail
