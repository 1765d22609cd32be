"""What it means to replay records, whichever program does it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import msgspec
import orjson

from pytest_orefval.base.child import LogSink
from pytest_orefval.base.errors import OrefvalError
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
    build_configuration: str | None = None


class Side(msgspec.Struct, frozen=True):
    """All that it takes to start a built revision's worker, in any process."""

    label: str
    """`A (dev)`, for messages."""
    worker: str
    """Its name, for the user."""
    argv: list[str]
    cwd: str
    variables: dict[str, str] = {}
    validator_repo: str | None = None
    """Set if the worker is Trio's oref-validator, which does not speak our protocol."""
    declared: Declaration | None = None
    """What the first of its workers said."""

    @property
    def wants_batches(self) -> bool:
        return self.validator_repo is not None

    @property
    def nondeterministic_keys(self) -> dict[str, list[str]]:
        return self.declared.nondeterministic_keys if self.declared else {}

    def require_same_keys(self, zone: str, now: Declaration) -> None:
        """The masks are fixed before the first record, so every worker of a side must stand by them."""
        first, later = (
            {function: sorted(keys) for function, keys in declared.nondeterministic_keys.items()}
            for declared in (self.declared or now, now)
        )
        if first != later:
            raise OrefvalError(
                f"the worker of {self.label} declared the nondeterministic keys {first} at first, "
                f"and {later} in {zone}. It must declare the same ones every time."
            )


class Engine(Protocol):
    """Replays records of one zone through one side."""

    def declaration(self) -> Declaration:
        """Raises OrefvalError if the worker cannot start, or does not run in the zone."""

    def replay(self, batch: Sequence[Input]) -> list[Answer]:
        """One answer for each input, in order. A record's failure is an answer, not an exception."""

    def replay_alone(self, given: Input, log: LogSink | None) -> Answer:
        """For looking at one record, which may be from another zone."""

    def close(self) -> None: ...


def log_ending(last_lines: str) -> str:
    return f"Its last log lines:\n{last_lines}" if last_lines else "It logged nothing."
