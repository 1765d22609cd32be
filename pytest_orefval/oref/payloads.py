"""Each of oref's five functions takes a payload. It may be odd in any way: what cannot be read is absent."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import msgspec

from pytest_orefval.oref.record import Input

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Json = dict[str, Any]
Payload = dict[str, msgspec.Raw]

UNREADABLE = (msgspec.MsgspecError, ArithmeticError, LookupError, OSError, RecursionError, ValueError)


class Part:
    """These are the keys of the payloads."""

    CLOCK, PROFILE, PREFERENCES = "clock", "profile", "preferences"
    HISTORY, GLUCOSE, CARBS, TEMP_TARGETS = "history", "glucose", "carbs", "tempTargets"
    BASAL, ISF, CARB_RATIOS, TARGETS = "basalProfile", "isf", "carbRatios", "bgTargets"
    AUTOSENS, IOB, MEAL, VARIABLES = "autosens", "iob", "meal", "trioCustomOrefVariables"
    CURRENT_TEMP, MICROBOLUS_ALLOWED, RESERVOIR = "currentTemp", "microBolusAllowed", "reservoir"
    PUMP_SETTINGS, MODEL, APP_SETTINGS = "pumpSettings", "model", "trioSettings"
    PUMP_RATES, SUSPEND_ONLY = "supportedBasalRates", "suspendOnly"


_LOGS = (Part.CLOCK, Part.PROFILE, Part.BASAL, Part.GLUCOSE, Part.HISTORY)
PARTS_OF = {
    "autosens": (*_LOGS, Part.CARBS, Part.TEMP_TARGETS),
    "iob": (Part.CLOCK, Part.PROFILE, Part.HISTORY, Part.AUTOSENS),
    "meal": (*_LOGS, Part.CARBS),
    "determineBasal": (
        *(*_LOGS, Part.AUTOSENS, Part.IOB, Part.MEAL, Part.CURRENT_TEMP),
        *(Part.MICROBOLUS_ALLOWED, Part.RESERVOIR, Part.PREFERENCES, Part.VARIABLES),
        *(Part.PUMP_RATES, Part.SUSPEND_ONLY),
    ),
    "makeProfile": (
        *(Part.CLOCK, Part.PREFERENCES, Part.PUMP_SETTINGS, Part.TARGETS, Part.BASAL, Part.ISF),
        *(Part.CARB_RATIOS, Part.TEMP_TARGETS, Part.MODEL, Part.APP_SETTINGS),
    ),
}

CYCLE = ("autosens", "iob", "meal", "determineBasal")
"""A loop cycle makes these calls in this order. Each answer becomes the part that has the function's name."""

_OTHER_HISTORY_KEY = "pumpHistory"
_LARGEST_NUMBER = 1e15
_Part = TypeVar("_Part")
_latest: list[tuple[Input, Payload]] = []


def key_of(part: str, function: str) -> str:
    """Two of the functions have another name for the history."""
    return _OTHER_HISTORY_KEY if part == Part.HISTORY and function in ("meal", "determineBasal") else part


def key_in(payload: Mapping[str, object], part: str) -> str:
    """Return the key under which a payload of any function would hold the part."""
    return _OTHER_HISTORY_KEY if part == Part.HISTORY and part not in payload else part


def payload_for(function: str, parts: Mapping[str, Any]) -> Json:
    """Keep the parts that the function takes, unless they are None."""
    return {key_of(part, function): parts[part] for part in PARTS_OF[function] if parts.get(part) is not None}


def record_for(function: str, zone: str, payload: Json, **head: object) -> Json:
    return {**head, "timezone": zone, "function": function, f"{function}Input": payload}


@cache
def _envelope_decoder(function: str) -> Callable[[bytes], Any]:
    envelope = msgspec.defstruct("Envelope", [("payload", Payload)], rename={"payload": f"{function}Input"})
    return msgspec.json.Decoder(envelope).decode


def payload_of(entry: Input) -> Payload:
    """The parts stay text, since most of a record is history that few callers need."""
    # A lane looks at a record's dose and then at its settings. Hashing it would cost as much as reading it.
    if not (_latest and _latest[0][0] is entry):
        payload: Payload = {}
        with suppress(*UNREADABLE):
            payload = _envelope_decoder(entry.record.function)(entry.content).payload
        _latest[:] = [(entry, payload)]
    return dict(_latest[0][1])


@cache
def _part_decoder(kind: Any) -> Callable[[msgspec.Raw], Any]:
    return msgspec.json.Decoder(kind).decode


def part_of(payload: Payload, name: str, kind: type[_Part]) -> _Part | None:
    with suppress(*UNREADABLE):
        part: _Part = _part_decoder(kind)(payload[key_in(payload, name)])  # type: ignore[arg-type]
        return part
    return None


def number(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and abs(value) < _LARGEST_NUMBER else None  # type: ignore[arg-type]


def instant(value: object) -> float | None:
    """Return epoch seconds, as records have them. The JavaScript writes dates as text with an offset."""
    if isinstance(value, str):
        with suppress(*UNREADABLE):
            moment = datetime.fromisoformat(value)
            return moment.timestamp() if moment.tzinfo else None
    seconds = number(value)
    return seconds if seconds is not None and 0 <= seconds < 1e11 else None


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
