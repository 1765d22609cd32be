"""One record's file in an output tree."""

from collections.abc import Collection

import msgspec
import orjson

from pytest_orefval.base.guard import FileKind
from pytest_orefval.base.values import UnreadableError, compact, parse
from pytest_orefval.replay.answer import STATUSES, Answer, AnswerJson

DURATION = "durationSeconds"

ENVELOPE = FileKind("envelope", rb'\A\{("createdAt":.{1,80},)?"durationSeconds":')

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


def enveloped(record: bytes, answer: Answer, stripped: Collection[str] | None) -> tuple[Answer, bytes]:
    """The answer, garbled if it has no one sorted form, and its envelope.

    Unless `stripped` is None, those output keys and the duration are null.
    """
    try:
        return answer, _encode(record, answer, stripped)
    except UnreadableError as error:
        answer = answer.garbled(error)
        return answer, _encode(record, answer, stripped)


def answer_in(envelope: bytes) -> Answer:
    """The envelope must be one of our own."""
    written = msgspec.json.decode(envelope, type=AnswerJson)
    return Answer(written.status, written.body, source="resumed")


def _encode(record: bytes, answer: Answer, stripped: Collection[str] | None) -> bytes:
    origin = msgspec.json.decode(record, type=_Origin)
    envelope: dict[str, object] = {
        "timezone": origin.timezone,
        "function": origin.function,
        "status": tree_status(answer.status),
        DURATION: round(answer.seconds, 6) if stripped is None else None,
    }
    for key, raw in (("id", origin.id), ("createdAt", origin.created_at)):
        if raw:
            envelope[key] = orjson.Fragment(bytes(raw))
    if answer.status in _WORKER_FAULTS:
        envelope["error"] = {"errorType": answer.status, "message": _WORKER_FAULTS[answer.status]}
    elif answer.status == "ok":
        envelope["output"] = output = parse(answer.body)
        if stripped and isinstance(output, dict):
            output.update((key, None) for key in stripped if key in output)
    else:
        envelope["error"] = parse(answer.body)
    return compact(envelope)
