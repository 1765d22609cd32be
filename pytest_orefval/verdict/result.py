"""The result is all that a comparison found, as plain data. verdict/stored.py reads a saved one."""

from typing import Literal

import msgspec

from pytest_orefval.base.settings import ALONE, REVIEW, TRIAL
from pytest_orefval.checks.evidence import CheckedItem, Evidence
from pytest_orefval.checks.interface import Check
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.corpus.imported import Fidelity
from pytest_orefval.explain.inputs.contrasts import Inputs
from pytest_orefval.explain.noise import Noise
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.verdict.survey import Survey

VERSION = 2


class CorpusSize(msgspec.Struct, rename="camel"):
    records: int = 0
    functions: dict[str, int] = {}
    """This counts its records for each known function."""
    is_subset: bool = False
    """The corpus has more than `records`, but nothing says how many."""
    skipped: dict[str, list[str]] = {}
    skipped_unnamed: int = 0
    """A tree's run skipped so many files, and did not say which."""
    broken_files: int = 0
    """So many of the skipped files may once have been records."""
    fidelity: Fidelity | None = None
    """An import said this of the corpus."""

    @property
    def skipped_files(self) -> int:
        return sum(map(len, self.skipped.values())) + self.skipped_unnamed


class Shard(msgspec.Struct, rename="camel"):
    number: int
    of: int
    plan_size: int
    plan_digest: str
    """This is a hash of the keys of the whole plan, which every shard must share."""
    content_digest: str = ""
    """This is a hash of what those records hold. The first release did not write it."""


class Rerun(msgspec.Struct, rename="camel"):
    """With these options, pytest replays one of the records again."""

    options: list[str] = []
    folder: str = ""
    """The run began here."""
    is_partial: bool = False
    """A tree did not say how its revision is built."""
    made: list[str] = []
    made_in: str = ""
    """A review made the records of those names, in this folder."""


class Shortfall(msgspec.Struct, frozen=True):
    """A shortfall says why matching records would be no pass."""

    text: str
    of: Literal["run", "trees", "shards"] = "run"
    """Only a run's is public. Trees may lack records, and shards that do not add up make no verdict."""


class Result(msgspec.Struct, rename="camel", kw_only=True):
    format: Literal["orefval-result"] = "orefval-result"
    version: int = VERSION
    sides: list[SideReport]
    corpus: CorpusSize = msgspec.field(default_factory=CorpusSize)
    planned: list[str] = []
    """This has the key of each item that belongs to a record."""
    planned_checks: int = 0
    """So many of them are the items of checks."""
    shard: Shard | None = None
    strict: bool = False
    rules: list[Rule] = []
    checks: dict[str, Check] = {}
    outcomes: list[Outcome] = []
    items: list[CheckedItem] = []
    surveys: dict[str, Survey] = {}
    inputs: Inputs | None = None
    """Trees have none, and nor has the first release's result."""
    noise: Noise = msgspec.field(default_factory=Noise)
    rerun: Rerun = msgspec.field(default_factory=Rerun)
    unfetched: list[str] = []
    """The revisions differ in these submodules and LFS files, which were not there."""
    warnings: list[str] = []
    shortfalls: list[Shortfall] = []
    error: str | None = None
    """A safety rail or a fault of the machine stopped the run."""

    @property
    def masks(self) -> dict[str, list[str]]:
        """One side alone compares nothing, so it masks nothing."""
        return masks_in_force(self.sides) if self.sides[1:] else {}

    @property
    def planned_records(self) -> int:
        return len(self.planned) - self.planned_checks

    @property
    def is_trial_alone(self) -> bool:
        """Then the sides are meant to differ, and only harm counts."""
        return TRIAL in self.checks and self.checks[TRIAL].mode == ALONE

    @property
    def noun(self) -> str:
        """Its planned items are called so."""
        return "episode" if self.is_trial_alone else "record"

    @property
    def is_broken_merge(self) -> bool:
        return any(each.of == "shards" for each in self.shortfalls)

    def evidence(self) -> Evidence:
        # A plugin may run an item again, and a later pass does not undo a failure.
        outcomes: dict[str, Outcome] = {}
        for outcome in self.outcomes:
            earlier = outcomes.get(key := outcome.key)
            if earlier is None or _gravity(outcome) > _gravity(earlier):
                outcomes[key] = outcome
        by_key = {each.key: each for each in sorted(self.items, key=lambda each: not each.passed)}
        items = list(by_key.values())
        return Evidence(
            list(outcomes.values()),
            items,
            {
                name: each
                for check in self.checks.values()
                for name, each in check.tries_by_function().items()
            },
            self.masks,
            {"": "record", **{name: check.NOUN for name, check in self.checks.items() if check.NOUN}},
            self.shard is not None,
            REVIEW in self.checks,
            bool(self.error or self.missing()),
            [check.own_cycles(items) for check in self.checks.values()],
        )

    def missing(self) -> list[str]:
        """Return the planned keys that have no result."""
        answered = {each.key for each in self.outcomes}.union(each.key for each in self.items)
        return [key for key in self.planned if key not in answered]


def _gravity(outcome: Outcome) -> tuple[bool, ...]:
    return not outcome.passed, bool(outcome.broken_by(1)), outcome.accepted
