"""Trio's Swift decodes a record with these types. Keys that they ignore are left out here."""

import re
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from pytest_orefval.oref.logs import APPS
from pytest_orefval.oref.payloads import Part, payload_for
from pytest_orefval.oref.profile import NO_SETTINGS
from pytest_orefval.oref.pump import MEDTRONIC_CARBS, TREATMENT_TYPES
from pytest_orefval.oref.schedules import CARB_RATIOS, SCHEDULES, ScheduleKeys, glucose_units
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.state import IOB_TOTALS, custom_variables

EVENT_TYPES = (
    *("Bolus", "SMB", "External Insulin", "TempBasal", "TempBasalDuration", "PumpSuspend", "PumpResume"),
    *("PumpAlarm", "PumpBattery", "Rewind", "Prime", "Temp Basal", "Carb Correction", "Temporary Target"),
    *("Insulin Change", "Site Change", "Pump Battery Change", "Announcement", "Sensor Start", "BG Check"),
    "Note",
)
DIRECTIONS = (
    *(f"{size}{way}" for size in ("Triple", "Double", "Single", "FortyFive") for way in ("Up", "Down")),
    *("Flat", "NONE", "NOT COMPUTABLE", "RATE OUT OF RANGE"),
)
CURVES = ("rapid-acting", "ultra-rapid", "bilinear")
ENUMERATIONS = {
    "_type": (*EVENT_TYPES, *TREATMENT_TYPES, *MEDTRONIC_CARBS),
    "eventType": TREATMENT_TYPES,
    "enteredBy": APPS,
    "direction": DIRECTIONS,
    "type": ("sgv", "mbg", "cal"),
    "temp": ("absolute", "percent"),
    "curve": CURVES,
    "units": ("mg/dL", "mmol/L", "grams", "exchanges"),
}
"""Trio, a rig or an earlier release of either writes these under each key."""
MEAL_NUMBERS = (
    *("carbs", "mealCOB", "maxDeviation", "minDeviation", "slopeFromMaxDeviation", "slopeFromMinDeviation"),
    "lastCarbTime",
)
REQUIRED_SETTINGS = {
    each.profile: each for each in SETTINGS.values() if each.profile and each.name not in ("dia", "max_basal")
}
KNOWN_KEYS = {
    Part.PROFILE: (
        *REQUIRED_SETTINGS,
        "dia",
        "max_basal",
        *NO_SETTINGS,
        *(each.in_profile for each in SCHEDULES),
    ),
    Part.MEAL: (
        *MEAL_NUMBERS,
        "currentDeviation",
        "allDeviations",
        "bwFound",
        "bwCarbs",
        "nsCarbs",
        "journalCarbs",
    ),
    Part.AUTOSENS: ("ratio", "newisf", "timestamp", "error", "deviationsUnsorted", "debugInfo"),
    Part.GLUCOSE: (
        "date",
        "dateString",
        "direction",
        "type",
        "sgv",
        "glucose",
        "noise",
        "filtered",
        "unfiltered",
        "mbg",
    ),
    Part.VARIABLES: tuple(custom_variables(0)),
}
"""Trio or oref gives each of these keys of a part a meaning."""

_WHOLE = Annotated[float, msgspec.Meta(multiple_of=1)]


def _object(required: dict[str, Any], optional: dict[str, Any] | None = None) -> Any:
    keys = [*required, *(optional or {})]
    kinds = [
        *((kind,) for kind in required.values()),
        *((kind | None, None) for kind in (optional or {}).values()),
    ]
    fields: list[Any] = [(f"key{n}", *kind) for n, kind in enumerate(kinds)]
    return msgspec.defstruct(
        "Object", fields, rename={f"key{n}": key for n, key in enumerate(keys)}, gc=False
    )


def _list(element: Any) -> Any:
    return list[element]


def _one_of(*words: str) -> Any:
    return Literal[words]


def _numbers(*keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys, float)


def _schedule(keys: ScheduleKeys) -> Any:
    entries = _list(_object({"start": str, keys.minute: _WHOLE, **_numbers(*keys.values)}))
    if keys is CARB_RATIOS:
        return _object({"units": _one_of("grams", "exchanges"), str(keys.entries): entries})
    units = _one_of("mg/dL", "mmol/L")
    return _object({**glucose_units(units, units), keys.entries: entries}) if keys.entries else entries


@cache
def _decoder(function: str) -> msgspec.json.Decoder[Any]:
    temp = _one_of("absolute", "percent")
    event = _object(
        {"id": str, "_type": _one_of(*EVENT_TYPES), "timestamp": float},
        {
            **_numbers("amount", "rate"),
            **dict.fromkeys(("duration", "duration (min)", "carb_input"), _WHOLE),
            "temp": temp,
        },
    )
    reading = _object(
        {"dateString": float},
        {
            "date": float,
            **dict.fromkeys(("sgv", "glucose", "noise"), _WHOLE),
            "direction": _one_of(*DIRECTIONS),
        },
    )
    profile = _object(
        {key: each.type for key, each in REQUIRED_SETTINGS.items()}
        | {"target_bg": float | bool, "curve": _one_of(*CURVES)},
        {each.in_profile: _schedule(each) for each in SCHEDULES} | {Part.MODEL: str},
    )
    totals = _numbers(*IOB_TOTALS, "time")
    last_temp = _object({"date": _WHOLE}, _numbers("rate", "duration", "timestamp", "started_at"))
    iob = _object(
        {**totals, "iobWithZeroTemp": _object(totals)}, {"lastBolusTime": _WHOLE, "lastTemp": last_temp}
    )
    variables = {key: bool if value is False else float for key, value in custom_variables(0).items()}
    required = {
        **{each.part: _schedule(each) for each in SCHEDULES},
        Part.CLOCK: float,
        Part.PROFILE: profile,
        Part.PREFERENCES: dict,
        Part.HISTORY: _list(event),
        Part.GLUCOSE: _list(reading),
        Part.CARBS: _list(_object(_numbers("created_at", "carbs"))),
        Part.TEMP_TARGETS: _list(_object({"_id": str, **_numbers("created_at", "duration")})),
        Part.IOB: _list(iob),
        Part.VARIABLES: _object(variables),
        Part.CURRENT_TEMP: _object({"duration": _WHOLE, "rate": float, "temp": temp, "timestamp": float}),
        Part.MICROBOLUS_ALLOWED: bool,
        Part.PUMP_SETTINGS: _object(_numbers("insulin_action_curve", "maxBolus", "maxBasal")),
        Part.MODEL: str,
    }
    optional = {
        Part.AUTOSENS: _object({"ratio": float}, _numbers("newisf", "timestamp")),
        Part.MEAL: _object(
            {**_numbers(*MEAL_NUMBERS), "allDeviations": list[float]}, _numbers("currentDeviation")
        ),
        Part.RESERVOIR: float,
    }
    if function == "determineBasal":
        del required[Part.HISTORY], required[Part.BASAL]  # The Swift reads neither.
    payload = _object(payload_for(function, required), payload_for(function, optional))
    return msgspec.json.Decoder(_object({f"{function}Input": payload}))


def why_undecodable(function: str, record: bytes) -> str | None:
    """Return the first fault, without any value."""
    try:
        _decoder(function).decode(record)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).rpartition(" - at ")
        place = re.sub(r"\[\d+\]", "[]", place.strip("`$."))
        if "multiple of" in fault:
            return f"{place} is no whole number"
        if fault.startswith("Invalid enum"):
            return f"{place} has a value that Trio does not know"
        if missing := re.search(r"field (`.*`)", fault):
            return f"{place} lacks {missing[1]}"
        return f"{place} is of another type"
    return None
