"""What a comparison found, as plain data: the saved result."""

from pathlib import Path
from typing import Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.checks.invariants.outcome import InvariantOutcome
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.coverage.measure import Coverage
from pytest_orefval.explain.inputs.contrasts import Inputs
from pytest_orefval.oref.anomalies import Anomaly
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.search.results import SearchResult
from pytest_orefval.verdict.survey import Survey


class Shard(msgspec.Struct, rename="camel"):
    number: int
    of: int
    plan_size: int
    plan_digest: str
    """Of the paths of the whole plan, which every shard must share."""
    content_digest: str = ""
    """Of what those records hold. The first release did not write it."""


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
    broken_files: int = 0
    """The skipped files that may once have been records."""
    unfetched: list[str] = []
    """Submodules and LFS files in which the revisions differ, and which were not there."""
    strict: bool = False
    warnings: list[str] = []
    shard: Shard | None = None
    inputs: Inputs | None = None
    """None for trees, and from releases that did not look at inputs."""
    planned: list[str]
    """The key of each item."""
    planned_checks: int = 0
    """Those of them that do more with a record than replay it."""
    unchecked: list[str] = []
    """Why a check that was asked for has no item."""
    outcomes: list[Outcome] = []
    rules: list[Rule] = []
    surveys: dict[str, Survey] = {}
    coverage: Coverage | None = None
    """None for trees, and in a result of the first release."""
    requires_coverage: bool = False
    has_limits: bool = False
    """Whether doses were held against their limits."""
    requires_limits: bool = False
    has_invariants: bool = False
    """Whether they were asked for, and records looked at for signs that no pump made them."""
    invariants: list[InvariantOutcome] = []
    doubtful: list[Anomaly] = []
    search: SearchResult | None = None
    replayed_again: int = 0
    noise: list[Noise] = []
    rerun_from: str = ""
    """The folder where the run began."""
    rerun: list[str] = []
    """pytest's options for replaying one of these records again."""
    rerun_is_partial: bool = False
    """A tree did not say how its revision is built."""
    doubts: list[str] = []
    """Why the plan itself may be short, as with a tree that has lost files."""
    gaps: list[str] = []
    """Why merged shards are not one whole run. Then even a mismatch makes no verdict."""
    error: str | None = None
    """Why the run was stopped, if a safety rail or a fault of the machine stopped it."""

    @property
    def masks(self) -> dict[str, list[str]]:
        return masks_in_force(self.sides) if self.sides else {}

    @property
    def planned_records(self) -> int:
        return len(self.planned) - self.planned_checks

    @property
    def skipped_files(self) -> int:
        return sum(map(len, self.skipped.values())) + self.skipped_unnamed

    @classmethod
    def load(cls, path: Path) -> "Result":
        with explaining_os_errors("read a saved result"):
            try:
                saved = path.read_bytes()
                result = msgspec.json.decode(saved, type=cls)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise OrefvalError(f"{path} is not a result that this version can read: {error}.") from None
        if b'"brokenFiles":' not in saved:  # The first release did not count them.
            result.broken_files = len(result.skipped.get("not JSON", ()))
        return result
