"""This module says what it means to replay records, whichever program does it."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.processes import COVERAGE_VARIABLE
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.swift.sources import SwiftSources


class Declaration(msgspec.Struct, frozen=True):
    """A worker says this about itself."""

    runtime: str
    nondeterministic_keys: dict[str, list[str]]
    build_configuration: str | None = None
    coverage: bytes = b""
    """This JSON, for `spans_of`, has the algorithm's files and what ran as they were loaded."""
    why_no_coverage: str = ""
    """This is set if it sent counters that we cannot use. It follows the side's letter in a sentence."""
    moves_zones: bool = False


class Side(msgspec.Struct, frozen=True):
    """A side has all that it takes to start a built revision's worker, in any process."""

    label: str
    """Messages use this, as in `A (dev)`."""
    worker: str
    """The user knows the worker by this name."""
    argv: list[str]
    cwd: str
    variables: dict[str, str] = {}
    validator_repo: str | None = None
    """This is set if the worker is Trio's oref-validator, which does not speak our protocol."""
    scratch: str | None = None
    """This private folder holds the copies of records that oref-validator reads, and Swift's counter map."""
    declared: Declaration | None = None
    """The first of its workers said this."""
    swift: SwiftSources | None = None
    """Reading the Swift worker's counters takes these. They are set if coverage is wanted."""

    @property
    def wants_batches(self) -> bool:
        return self.validator_repo is not None

    @property
    def is_asked_for_coverage(self) -> bool:
        return COVERAGE_VARIABLE in self.variables

    @property
    def gives_coverage(self) -> bool:
        return bool(self.declared and self.declared.coverage)

    @property
    def moves_zones(self) -> bool:
        return bool(self.declared and self.declared.moves_zones)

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
    """An engine replays records of one zone through one side."""

    side: Side

    def launch(self) -> None:
        """Start the worker ahead of its first use, without waiting for it."""

    def declaration(self) -> Declaration:
        """Raise OrefvalError if the worker cannot start, or does not run in the zone."""

    def replay(self, batch: Sequence[Input]) -> list[Answer]:
        """Return one answer for each input, in order. A record's failure is an answer, not an exception."""

    def close(self) -> None: ...
