"""What it means to replay records, whichever program does it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import msgspec
import orjson

from pytest_orefval.corpus.records import Record

Status = Literal["ok", "error", "decodeError", "crash", "timeout", "garbled"]


class Input(NamedTuple):
    record: Record
    content: bytes


class Answer(msgspec.Struct, frozen=True, array_like=True):
    status: Status
    body: bytes
    """JSON as the worker wrote it: the output if the status is `ok`, otherwise the error."""
    seconds: float

    @classmethod
    def failure(cls, status: Status, message: str, seconds: float) -> "Answer":
        return cls(status, orjson.dumps({"errorType": status, "message": message}), seconds)


class Declaration(msgspec.Struct, frozen=True):
    """What a worker says about itself."""

    runtime: str
    nondeterministic_keys: dict[str, list[str]]


class Side(msgspec.Struct, frozen=True):
    """All that it takes to start a built revision's worker, in any process."""

    label: str
    """`A (dev)`, for messages."""
    worker: str
    """Its name, for the user."""
    argv: list[str]
    cwd: str
    variables: dict[str, str] = {}


class Engine(Protocol):
    """Replays records of one zone through one side."""

    def declaration(self) -> Declaration:
        """Raises OrefvalError if the worker cannot start, or does not run in the zone."""

    def replay(self, batch: Sequence[Input]) -> list[Answer]:
        """One answer for each input, in order. A record's failure is an answer, not an exception."""

    def close(self) -> None: ...
