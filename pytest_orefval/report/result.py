"""What a comparison found, as plain data, and the verdict that follows from it."""

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from pytest_orefval.compare import masks
from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import explaining_os_errors, replacing

Source = Literal["replayed", "reused", "checked", "resumed"]
"""Where an answer came from. `checked` was replayed, and equals the one that was kept."""


class Shard(msgspec.Struct, rename="camel"):
    number: int
    of: int
    plan_size: int
    plan_digest: str
    """Of the whole plan, which every shard must share."""


class SideReport(msgspec.Struct, rename="camel"):
    revision: str
    name: str
    commit: str
    branch: str | None
    description: str
    sources: str = ""
    """A hash of what was built and how, and of the worker's scripts."""
    worker: str = ""
    runtime: str = ""
    nondeterministic_keys: dict[str, list[str]] = {}
    is_sample: bool = False


class Outcome(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How one record fared."""

    path: str
    function: str
    timezone: str
    statuses: tuple[str, ...]
    keys: tuple[str, ...] = ()
    """The keys that differ."""
    respelled: bool = False
    sources: tuple[Source, ...] = ()

    @property
    def failed(self) -> bool:
        return any(status != "ok" for status in self.statuses)

    @property
    def passed(self) -> bool:
        return not self.failed and not self.keys

    def describe(self) -> str:
        return f"{'differs' if self.keys else '/'.join(self.statuses)}  {self.path}"


class Result(msgspec.Struct, rename="camel", kw_only=True):
    format: Literal["orefval-result"] = "orefval-result"
    version: Literal[1] = 1
    sides: list[SideReport]
    corpus_records: int
    skipped: dict[str, list[str]] = {}
    warnings: list[str] = []
    shard: Shard | None = None
    planned: list[str]
    outcomes: list[Outcome] = []
    doubts: list[str] = []
    """Why the plan itself may be short, as with a tree that has lost files."""
    gaps: list[str] = []
    """Why merged shards are not one whole run. Then even a mismatch makes no verdict."""
    error: str | None = None
    """Why the run was stopped, if a safety rail or a fault of the machine stopped it."""

    @property
    def masks(self) -> dict[str, list[str]]:
        a, b = self.sides
        return masks.in_force(a.nondeterministic_keys, b.nondeterministic_keys)

    def save(self, path: Path) -> None:
        with replacing(path) as stream:
            stream.write(msgspec.json.encode(self))

    @classmethod
    def load(cls, path: Path) -> "Result":
        with explaining_os_errors("read a saved result"):
            try:
                return msgspec.json.decode(path.read_bytes(), type=cls)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise OrefvalError(f"{path} is not a result that this version can read: {error}.") from None


class Verdict(enum.Enum):
    EQUIVALENT = 0
    DIFFERENT = 1
    INCOMPLETE = 2

    @property
    def exit_code(self) -> int:
        return self.value


@dataclass(frozen=True)
class Tally:
    identical: list[Outcome]
    differing: list[Outcome]
    missing: list[str]
    """Planned, but with no outcome."""
    verdict: Verdict

    @classmethod
    def of(cls, result: Result) -> "Tally":
        by_path: dict[str, Outcome] = {}
        for outcome in result.outcomes:
            # A plugin may run an item again, and a later pass does not undo a difference.
            if outcome.path not in by_path or by_path[outcome.path].passed:
                by_path[outcome.path] = outcome
        identical = [outcome for outcome in by_path.values() if outcome.passed]
        differing = [outcome for outcome in by_path.values() if not outcome.passed]
        missing = [path for path in result.planned if path not in by_path]
        if result.gaps:
            verdict = Verdict.INCOMPLETE
        elif differing:
            verdict = Verdict.DIFFERENT
        elif missing or result.doubts or result.error or not result.planned:
            verdict = Verdict.INCOMPLETE
        else:
            verdict = Verdict.EQUIVALENT
        return cls(identical, differing, missing, verdict)

    @property
    def compared(self) -> int:
        return len(self.identical) + len(self.differing)
