"""Reading a record's payload. A record may be odd in any way: what cannot be read is absent."""

from collections.abc import Callable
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

_Part = TypeVar("_Part")
_LARGEST_NUMBER = 1e15
_latest: list[tuple[Input, Payload]] = []


@cache
def _envelope_decoder(function: str) -> Callable[[bytes], Any]:
    envelope = msgspec.defstruct("Envelope", [("payload", Payload)], rename={"payload": f"{function}Input"})
    return msgspec.json.Decoder(envelope).decode


def payload_of(entry: Input) -> Payload:
    """Its parts stay text, since most of a record is history that few callers need."""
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
        part: _Part = _part_decoder(kind)(payload[name])  # type: ignore[arg-type]
        return part
    return None


def number(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and abs(value) < _LARGEST_NUMBER else None  # type: ignore[arg-type]


def instant(value: object) -> float | None:
    """In epoch seconds, as records have it. The JavaScript writes dates as text with an offset."""
    if isinstance(value, str):
        with suppress(*UNREADABLE):
            moment = datetime.fromisoformat(value)
            return moment.timestamp() if moment.tzinfo else None
    seconds = number(value)
    return seconds if seconds is not None and 0 <= seconds < 1e11 else None


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
