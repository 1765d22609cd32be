"""An answer is what one side says to one record. It comes from a worker, the cache or an output tree."""

import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import msgspec
import orjson

from pytest_orefval.base.json_text import has_more_values
from pytest_orefval.base.text import printable, shorten

STATUSES = ("ok", "error", "decodeError")
"""A worker gives these. We add `crash`, `timeout`, `garbled` and, for a tree, `missing`."""

# A real answer has a few thousand. At this limit, comparing two takes seconds.
MAX_VALUES = 200_000

Source = Literal["replayed", "reused", "checked", "resumed"]
"""It says where an answer came from. `checked` was replayed, and equals the one that was kept."""

_OUR_STATUSES = ("crash", "timeout", "garbled", "missing")
_EMPTY = (b"", b"null", b"false", b'""', b"{}", b"[]")


class ReportedError(NamedTuple):
    error_type: str
    message: str
    call: str = ""
    """This is the function that failed, if the answer is that of a loop cycle."""


class Answer(msgspec.Struct, frozen=True, array_like=True):
    status: str
    body: bytes
    """This is JSON as the worker wrote it: the output if the status is `ok`, otherwise the error."""
    seconds: float = 0.0
    source: Source = "replayed"
    coverage: bytes = b""
    """This JSON, for `spans_of`, has what ran to give an `ok` answer, if the worker says."""
    process: int = 0
    """This tells apart the worker processes that were timed."""

    @classmethod
    def failure(cls, status: str, message: str, seconds: float = 0.0, **details: str) -> "Answer":
        return cls(status, orjson.dumps({"errorType": status, "message": message, **details}), seconds)

    @classmethod
    def refusal(cls, why: str) -> "Answer":
        return cls("ok", orjson.dumps({"error": why}))

    @property
    def is_ok(self) -> bool:
        return self.status == "ok"

    @property
    def is_fresh(self) -> bool:
        return self.source in ("replayed", "checked")

    @property
    def output(self) -> Any:
        """It is parsed, with a `Decimal` for each fraction, or None if the side failed."""
        return json.loads(self.body, parse_float=Decimal) if self.is_ok else None

    @property
    def error(self) -> Any:
        """It is parsed, and as a rule has `errorType` and `message`. It is None if the side answered."""
        return None if self.is_ok else json.loads(self.body, parse_float=Decimal)

    @property
    def cause(self) -> str:
        """This is its status. A tree has `error` for a crash too, with the truth in `errorType`."""
        return next(
            (each for each in _OUR_STATUSES if not self.is_ok and self._error_type == each), self.status
        )

    @property
    def _error_type(self) -> object:
        with suppress(orjson.JSONDecodeError, KeyError, TypeError):
            return orjson.loads(self.body)["errorType"]
        return None

    def with_advice(self, advice: str) -> "Answer":
        with suppress(orjson.JSONDecodeError, KeyError, TypeError):
            error = orjson.loads(self.body)
            return msgspec.structs.replace(
                self, body=orjson.dumps({**error, "message": f"{error['message']}. {advice}"})
            )
        return self

    def garbled(self, why: object) -> "Answer":
        text = self.body.decode(errors="replace")
        failure = Answer.failure("garbled", f"the output cannot be compared: {why}", outputText=text)
        return msgspec.structs.replace(failure, source=self.source)

    def within(self, function: str) -> "Answer":
        """Return this failure as that of a loop cycle."""
        kind, message, _ = self.fault
        body = orjson.dumps({"errorType": kind, "message": message, "failedCall": function})
        return Answer(self.status, body, self.seconds, self.source)

    @property
    def fault(self) -> ReportedError:
        """An error that is not in the protocol's form is all message."""
        with suppress(orjson.JSONDecodeError, KeyError, TypeError):
            error = orjson.loads(self.body)
            kind, message = str(error["errorType"]), str(error["message"])
            return ReportedError(kind, message, str(error.get("failedCall", "")))
        return ReportedError(self.status, self.body.decode(errors="replace"))

    def describe(self) -> str:
        """Return its status, and for a failure the message."""
        if self.is_ok:
            return "ok"
        kind, message, call = self.fault
        first, *rest = (shorten(printable(line[:500]), 480) for line in (message.splitlines() or [""])[:25])
        label = self.status if kind == self.status else f"{self.status} ({shorten(printable(kind), 80)})"
        if call:
            label = f"in {shorten(printable(call), 80)}: {label}"
        return "\n".join(
            [f"{label}: {first}", *(line if line[:2] == "  " else f"    {line}" for line in rest)]
        )

    def __repr__(self) -> str:
        return f"<Answer {self.status}>"  # A traceback must not quote health data.


def cost_of(answers: Sequence[Answer]) -> tuple[tuple[Source, ...], float]:
    """Return where each answer came from, and the seconds that they took in this run."""
    return tuple(each.source for each in answers), round(sum(e.seconds for e in answers if e.is_fresh), 6)


class AnswerJson(msgspec.Struct, kw_only=True):
    """Replies, envelopes and the mismatch file write an answer in this form."""

    status: str
    output: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    error: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)

    @property
    def body(self) -> bytes:
        return bytes(self.output if self.status == "ok" else self.error)

    def objection(self) -> str | None:
        """Say why it is no answer that a worker may give."""
        body = self.body
        if self.status not in STATUSES:
            return f"its status is {shorten(self.status, 40)!r}, and not one of {', '.join(STATUSES)}"
        if not body:
            key = "output" if self.status == "ok" else "error"
            return f'its status is "{self.status}", but it has no "{key}"'
        if self.status == "ok" and not _is_empty(bytes(self.error)) and _is_empty(body):
            return 'its status is "ok", but it has an "error" in place of an output'
        if has_more_values(body, MAX_VALUES):
            return f"it has more than the limit of {MAX_VALUES:,} values"
        return None


def _is_empty(value: bytes) -> bool:
    return len(value) < 100 and b"".join(value.split()) in _EMPTY
