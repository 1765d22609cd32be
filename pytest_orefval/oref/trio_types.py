"""Whether Trio's Swift types would decode a record. Keys that they ignore are left out here."""

import re
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.state import without_override

EVENT_TYPES = (
    *("Bolus", "SMB", "External Insulin", "TempBasal", "TempBasalDuration", "PumpSuspend", "PumpResume"),
    *("PumpAlarm", "PumpBattery", "Rewind", "Prime", "Temp Basal", "Carb Correction", "Temporary Target"),
    *(
        "Insulin Change",
        "Site Change",
        "Pump Battery Change",
        "Announcement",
        "Sensor Start",
        "BG Check",
        "Note",
    ),
)
DIRECTIONS = (
    *(f"{size}{way}" for size in ("Triple", "Double", "Single", "FortyFive") for way in ("Up", "Down")),
    *("Flat", "NONE", "NOT COMPUTABLE", "RATE OUT OF RANGE"),
)
IOB_TOTALS = ("iob", "activity", "basaliob", "bolusiob", "netbasalinsulin", "bolusinsulin")
MEAL_NUMBERS = (
    *("carbs", "mealCOB", "maxDeviation", "minDeviation", "slopeFromMaxDeviation", "slopeFromMinDeviation"),
    "lastCarbTime",
)
REQUIRED_SETTINGS = {
    each.profile: each for each in SETTINGS.values() if each.profile and each.name not in ("dia", "max_basal")
}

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


def _glucose_schedule(name: str, *values: str) -> Any:
    entry = _object({"start": str, "offset": _WHOLE, **_numbers(*values)})
    return _object(
        {**dict.fromkeys(("units", "user_preferred_units"), _one_of("mg/dL", "mmol/L")), name: _list(entry)}
    )


@cache
def _decoders() -> dict[str, msgspec.json.Decoder[Any]]:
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
    basal = _list(_object({"start": str, "minutes": _WHOLE, "rate": float}))
    isf, targets = (
        _glucose_schedule("sensitivities", "sensitivity"),
        _glucose_schedule("targets", "low", "high"),
    )
    ratio = _object({"start": str, "offset": _WHOLE, "ratio": float})
    ratios = _object({"units": _one_of("grams", "exchanges"), "schedule": _list(ratio)})
    profile = _object(
        {key: each.type for key, each in REQUIRED_SETTINGS.items()}
        | {"target_bg": float | bool, "curve": _one_of("rapid-acting", "ultra-rapid", "bilinear")},
        {
            "basalprofile": basal,
            "isfProfile": isf,
            "bg_targets": targets,
            "carb_ratios": ratios,
            "model": str,
        },
    )
    totals = _numbers(*IOB_TOTALS, "time")
    last_temp = _object({"date": _WHOLE}, _numbers("rate", "duration", "timestamp", "started_at"))
    iob = _object(
        {**totals, "iobWithZeroTemp": _object(totals)}, {"lastBolusTime": _WHOLE, "lastTemp": last_temp}
    )
    meal = _object({**_numbers(*MEAL_NUMBERS), "allDeviations": list[float]}, _numbers("currentDeviation"))
    autosens = _object({"ratio": float}, _numbers("newisf", "timestamp"))
    variables = {key: bool if value is False else float for key, value in without_override(0, 0, 0).items()}
    history, moment = _list(event), {"clock": float, "profile": profile}
    logs = {
        "glucose": _list(reading),
        "basalProfile": basal,
        "carbs": _list(_object(_numbers("created_at", "carbs"))),
    }
    temp_targets = _list(_object({"_id": str, **_numbers("created_at", "duration")}))
    payloads = {
        "iob": _object({**moment, "history": history}, {"autosens": autosens}),
        "meal": _object({**moment, **logs, "pumpHistory": history}),
        "autosens": _object({**moment, **logs, "history": history, "tempTargets": temp_targets}),
        "determineBasal": _object(
            {
                **moment,
                "glucose": _list(reading),
                "currentTemp": _object({"duration": _WHOLE, "rate": float, "temp": temp, "timestamp": float}),
                "iob": _list(iob),
                "microBolusAllowed": bool,
                "preferences": dict,
                "trioCustomOrefVariables": _object(variables),
            },
            {"autosens": autosens, "meal": meal, "reservoir": float},
        ),
        "makeProfile": _object(
            {
                "clock": float,
                "preferences": dict,
                "model": str,
                "tempTargets": temp_targets,
                "basalProfile": basal,
            }
            | {"bgTargets": targets, "isf": isf, "carbRatios": ratios}
            | {"pumpSettings": _object(_numbers("insulin_action_curve", "maxBolus", "maxBasal"))}
        ),
    }
    return {name: msgspec.json.Decoder(_object({f"{name}Input": kind})) for name, kind in payloads.items()}


def why_undecodable(function: str, record: bytes) -> str | None:
    """The first fault, without any value."""
    try:
        _decoders()[function].decode(record)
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
