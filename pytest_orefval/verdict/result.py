"""What a comparison found, as plain data, and the verdict that follows from it."""

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, replacing
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.compare import masks
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.dose import DOSE_PATHS, Dose
from pytest_orefval.verdict.survey import Survey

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
    is_dirty: bool = False
    """For a tree: it ran more than its commit."""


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
    accepted_keys: tuple[str, ...] = ()
    """Those of `keys` at which every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """The numbers of the rules that cover any of its differences."""
    dose: Dose | None = None
    """For a determination that is not identical."""
    size: float = 0.0
    """The largest relative change, for ranking."""

    @property
    def failed(self) -> bool:
        return self.statuses.count("ok") < len(self.statuses)

    @property
    def open_keys(self) -> tuple[str, ...]:
        if not self.accepted_keys:
            return self.keys
        return tuple(key for key in self.keys if key not in self.accepted_keys)

    @property
    def passed(self) -> bool:
        return not self.failed and not self.open_keys

    @property
    def identical(self) -> bool:
        return not self.failed and not self.keys

    @property
    def accepted(self) -> bool:
        return bool(self.keys) and self.passed

    @property
    def item_id(self) -> str:
        return f"orefval::{self.timezone}::{self.function}[{self.path}]"

    def describe(self) -> str:
        state = "accepted" if self.accepted else "differs" if self.keys else "/".join(self.statuses)
        return f"{state}  {self.path}"

    def difference(self) -> str:
        """Why two outputs do not pass, in a line."""
        dose_first = sorted(self.open_keys, key=lambda key: not (self.dose and key in DOSE_PATHS))
        keys = first_of([shorten(key, 80) for key in dose_first], 12)
        outside = ", outside the accept rules" if self.rules else ""
        dose = f"{self.dose.summary()}: " if self.dose and self.dose.has_changed else ""
        return f"{dose}A and B differ in {keys}{outside}"


class Noise(msgspec.Struct, frozen=True, rename="camel"):
    """A key that differed between two runs of one side."""

    side: str
    function: str
    key: str
    top_key: str | None
    """The top-level key that it lies under, which is what a worker can declare."""


class Result(msgspec.Struct, rename="camel", kw_only=True):
    format: Literal["orefval-result"] = "orefval-result"
    version: Literal[1] = 1
    sides: list[SideReport]
    corpus_records: int
    corpus_functions: dict[str, int] = {}
    """Its records for each known function."""
    is_subset: bool = False
    """The corpus has more than `corpus_records`, but nothing says how many."""
    skipped: dict[str, list[str]] = {}
    skipped_unnamed: int = 0
    """Files that a tree's run skipped, of which only the number is known."""
    warnings: list[str] = []
    shard: Shard | None = None
    planned: list[str]
    outcomes: list[Outcome] = []
    rules: list[Rule] = []
    surveys: dict[str, Survey] = {}
    replayed_again: int = 0
    noise: list[Noise] = []
    rerun: list[str] = []
    """pytest's options for replaying one of these records again."""
    doubts: list[str] = []
    """Why the plan itself may be short, as with a tree that has lost files."""
    gaps: list[str] = []
    """Why merged shards are not one whole run. Then even a mismatch makes no verdict."""
    error: str | None = None
    """Why the run was stopped, if a safety rail or a fault of the machine stopped it."""

    @property
    def masks(self) -> dict[str, list[str]]:
        return masks.in_force(self.sides[0].nondeterministic_keys, self.sides[-1].nondeterministic_keys)

    @property
    def skipped_files(self) -> int:
        return sum(map(len, self.skipped.values())) + self.skipped_unnamed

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
    EQUIVALENT = enum.auto()
    ACCEPTED = enum.auto()
    DIFFERENT = enum.auto()
    INCOMPLETE = enum.auto()

    @property
    def exit_code(self) -> int:
        return {Verdict.EQUIVALENT: 0, Verdict.ACCEPTED: 0, Verdict.DIFFERENT: 1, Verdict.INCOMPLETE: 2}[self]


@dataclass(frozen=True)
class Tally:
    identical: list[Outcome]
    accepted: list[Outcome]
    differing: list[Outcome]
    """Those that did not pass."""
    missing: list[str]
    """Planned, but with no outcome."""
    idle_rules: list[Rule]
    is_whole: bool
    """Every record of the corpus has an outcome."""
    verdict: Verdict

    @classmethod
    def of(cls, result: Result) -> "Tally":
        by_path: dict[str, Outcome] = {}
        for outcome in result.outcomes:
            # A plugin may run an item again, and a later pass does not undo a difference.
            earlier = by_path.get(outcome.path)
            if earlier is None or earlier.identical or (earlier.accepted and not outcome.passed):
                by_path[outcome.path] = outcome
        identical = [outcome for outcome in by_path.values() if outcome.identical]
        accepted = [outcome for outcome in by_path.values() if outcome.accepted]
        differing = [outcome for outcome in by_path.values() if not outcome.passed]
        missing = [path for path in result.planned if path not in by_path]
        used = {number for outcome in (*accepted, *differing) for number in outcome.rules}
        idle_rules = [rule for rule in result.rules if rule.number not in used]
        is_finished = bool(result.planned) and not (missing or result.doubts or result.gaps or result.error)
        is_whole = is_finished and len(result.planned) >= result.corpus_records and not result.is_subset
        if result.gaps:
            verdict = Verdict.INCOMPLETE
        elif differing or (idle_rules and is_whole):
            verdict = Verdict.DIFFERENT
        elif not is_finished:
            verdict = Verdict.INCOMPLETE
        else:
            verdict = Verdict.ACCEPTED if accepted else Verdict.EQUIVALENT
        return cls(identical, accepted, differing, missing, idle_rules, is_whole, verdict)

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.identical, *self.accepted, *self.differing]

    @property
    def compared(self) -> int:
        return len(self.identical) + len(self.accepted) + len(self.differing)
