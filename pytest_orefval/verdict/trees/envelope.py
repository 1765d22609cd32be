"""One record's file in an output tree."""

from collections.abc import Collection

import msgspec
import orjson

from pytest_orefval.compare.judgement import Said
from pytest_orefval.compare.values import Number, UnreadableError, parse, too_deep
from pytest_orefval.verdict.mismatches import SideAnswer

DURATION = "durationSeconds"
STATUSES = ("ok", "error", "decodeError")

# The format has no status for these. Their own messages quote logs, which vary from run to run.
_WORKER_FAULTS = {
    "crash": "the worker crashed",
    "timeout": "the worker did not answer in time",
    "garbled": "the worker's reply was garbled",
}


class _Origin(msgspec.Struct, rename="camel"):
    timezone: str
    function: str
    id: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    created_at: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def tree_status(status: str) -> str:
    return status if status in STATUSES else "error"


def enveloped(
    record: bytes, said: Said, seconds: float, stripped: Collection[str] | None
) -> tuple[Said, bytes]:
    """The answer, garbled if it has no one sorted form, and its envelope.

    Unless `stripped` is None, those output keys and the duration are null.
    """
    try:
        return said, _encode(record, said, seconds, stripped)
    except UnreadableError as error:
        said = said.garbled(error)
        return said, _encode(record, said, seconds, stripped)


def said_in(envelope: bytes) -> Said:
    """What an envelope of our own holds."""
    answered = msgspec.json.decode(envelope, type=SideAnswer)
    return Said(answered.status, answered.body)


def compact(value: object, *, sort_keys: bool = True) -> bytes:
    """With each number's own digits."""
    try:
        return orjson.dumps(value, default=_digits, option=orjson.OPT_SORT_KEYS if sort_keys else None)
    except orjson.JSONEncodeError as error:
        raise (too_deep() if "ecursion" in str(error) else UnreadableError(str(error))) from None


def _digits(number: Number) -> orjson.Fragment:
    return orjson.Fragment(number.digits)


def _encode(record: bytes, said: Said, seconds: float, stripped: Collection[str] | None) -> bytes:
    origin = msgspec.json.decode(record, type=_Origin)
    envelope: dict[str, object] = {
        "timezone": origin.timezone,
        "function": origin.function,
        "status": tree_status(said.status),
        DURATION: round(seconds, 6) if stripped is None else None,
    }
    for key, raw in (("id", origin.id), ("createdAt", origin.created_at)):
        if raw:
            envelope[key] = orjson.Fragment(bytes(raw))
    if said.status in _WORKER_FAULTS:
        envelope["error"] = {"errorType": said.status, "message": _WORKER_FAULTS[said.status]}
    elif said.status == "ok":
        envelope["output"] = output = parse(said.body)
        if stripped and isinstance(output, dict):
            output.update((key, None) for key in stripped if key in output)
    else:
        envelope["error"] = parse(said.body)
    return compact(envelope)
