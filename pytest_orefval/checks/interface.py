"""Every check has this interface. docs/reference/development.md says how to add one."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from pytest_orefval.base.section import Section, Text
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce
from pytest_orefval.checks.evidence import CheckedItem, Evidence, ItemResult, OwnCycles
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import Ran
from pytest_orefval.search.results import Tries

NO_THERAPY = "These are checks on software. They say nothing of anybody's therapy."


class Compared(NamedTuple):
    """An item made an input of its own, and judged both sides' answers to it."""

    judgement: Judgement
    calls: Sequence[Sequence[Answer]]
    """Each side gave these answers on the way."""


class Lived(NamedTuple):
    """An item let each side go its own way, on inputs of its own."""

    item: CheckedItem
    calls: Sequence[Sequence[Answer]]
    judgement: Judgement | None
    """This is of the input on which their ways parted."""
    record: bytes
    parting_calls: Sequence[Sequence[Answer]]


class RunContext(NamedTuple):
    """The controller gives this to a check, once the sides are built."""

    settings: Settings
    sides: Sides
    pair: PairSetup
    ran: Ran
    jobs: int
    announce: Announce
    add: Callable[[Judgement], None]
    """This makes a judgement part of the evidence."""
    records: Sequence[Record]
    """This is the plan."""
    evidence: Callable[[], Evidence]
    worst_finding: Callable[[], tuple[Path, bool] | None]
    """This is a record on which search changed the dose, and whether it is synthetic."""


@dataclass(frozen=True)
class Assessment:
    """All its sentences are public."""

    sections: Sequence[Section] = ()
    has_failed: bool = False
    """A failed item or a differing outcome fails the run without this."""
    opening: str = ""
    """The verdict line starts so if this check alone failed, or if no record was compared."""
    remarks: Sequence[str] = ()
    """The verdict line goes on with these."""
    shortfalls: Sequence[str] = ()
    """Each says why the run is no pass, and the way out."""
    failed_items: Sequence[CheckedItem] = ()
    """They are in order, the worst first."""
    brief: Mapping[str, Text] = field(default_factory=dict)
    """These rows join the table that opens a report."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """These belong to no one item. Each gets a JUnit case of its name."""
    next_step: str = ""
    """This is advice on its shortfall."""
    may_be_searched_for: bool = False
    """A longer search may make up for its shortfall."""

    @property
    def is_urgent(self) -> bool:
        return any(section.is_urgent for section in self.sections)


class Check(msgspec.Struct, dict=True, rename="camel"):
    """A check names its items, runs them, and assesses the evidence. Its fields are saved with the result."""

    mode: str
    """This is the value of its option."""
    notes: list[Any] = []
    """`note_on` gave these. They come back as plain lists and dictionaries."""

    ITEMS: ClassVar[Mapping[str, Sequence[str]]] = {}
    """Each record of a function gets an item for each of these names."""
    MADE_ITEMS: ClassVar[Sequence[str]] = ()
    """Its `made_items` have these names."""
    NOUN: ClassVar[str] = ""
    """If its items are `Compared`, the counts call each by this word."""

    @property
    def is_required(self) -> bool:
        return self.mode == "require"

    def made_items(self, settings: Settings) -> Sequence[Record]:
        """Plan items that have no file. Lanes run them, with this check's fields as `begin` leaves them."""
        return ()

    def begin(self, context: RunContext) -> None:
        """The controller's own items have run, and the lanes are about to."""

    def passed_over(self, records: Sequence[Record]) -> Collection[Record]:
        """These of the selected records get none of its `ITEMS`."""
        return ()

    def run_items(
        self, entries: Sequence[Input], replayer: Replayer, pair: PairSetup
    ) -> Iterator[CheckedItem | Compared | Lived]:
        """Run some `ITEMS` in a lane. The records are of one zone, and the `check` of each names its item."""
        raise NotImplementedError

    def note_on(self, entry: Input) -> Sequence[object]:
        """Look at the record of any item, in its lane."""
        return ()

    def objection(self, outcome: Outcome) -> str:
        """Say why an outcome fails, whether or not the sides agree."""
        return ""

    def own_items(self, settings: Settings, records: Sequence[Record]) -> Sequence[str]:
        """Name the items that belong to no one record. The controller runs them, ahead of the records."""
        return ()

    def run_own_items(self, names: Sequence[str], records: Sequence[Record], context: RunContext) -> None:
        raise NotImplementedError

    def own_results(self) -> Mapping[str, ItemResult]:
        return {}

    def tries_by_function(self) -> Mapping[str, Tries]:
        return {}

    def own_cycles(self, items: Sequence[CheckedItem]) -> OwnCycles:
        return OwnCycles()

    def keep_input(self, name: str, content: bytes) -> None:
        """Write the record of a `Lived` item."""
        raise NotImplementedError

    def rerun_options(self, name: str) -> Sequence[str]:
        return [f"--orefval-{name}" if self.mode == "on" else f"--orefval-{name}={self.mode}"]

    def folder_of_inputs(self) -> Path | None:
        """If it wrote its inputs as records, a command can replay them from here."""
        return None

    def finish(self, context: RunContext) -> None:
        """Complete its fields, once the last item has run."""

    def save(self, output: Path, evidence: Evidence) -> Sequence[str]:
        """Write any file of its own, and return warnings."""
        return ()

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        """Take in each shard's folder and part. Return the new paths of any outcomes that it renames."""
        self.notes = [note for _, part in shards if part for note in part.notes]
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        raise NotImplementedError


def check_named(name: str) -> type[Check]:
    kind: type[Check] = import_module(f"{__package__}.{name.replace('-', '_')}").CHECK
    return kind


def checks_for(modes: Mapping[str, str]) -> dict[str, Check]:
    return {name: check_named(name)(mode) for name, mode in modes.items()}


def item_names(check: Check) -> set[str]:
    return {name for names in (*check.ITEMS.values(), check.MADE_ITEMS) for name in names}
