"""These messages pass between a search and the processes that make its tries."""

import msgspec

from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Record
from pytest_orefval.search.edits.kinds import Edits
from pytest_orefval.search.edits.vocabulary import Vocabulary
from pytest_orefval.search.results import Finding, changes_open_dose


class Start(msgspec.Struct, frozen=True):
    """This record is edited. It is one of the corpus, or the synthetic one for a seed."""

    record: Record
    seed: int | None = None


class Variation(msgspec.Struct, frozen=True, array_like=True):
    start: Start
    edits: Edits
    is_beyond_limits: bool = False
    cost: float = 1
    """A try of it takes about as long as so many small determinations."""


class Place(msgspec.Struct, frozen=True, array_like=True):
    side: int
    path: str
    offset: int


class SearchSetup(msgspec.Struct, frozen=True):
    pair: PairSetup
    vocabulary: Vocabulary
    corpus: bytes
    zones: int


class Batch(msgspec.Struct, frozen=True, tag=True):
    """Its tries follow from it and the sides' answers alone, whichever process makes them."""

    seed: str
    size: int
    start: Start
    parent: Edits | None = None
    """None stands for variations from scratch."""
    tries_start: bool = False
    """It begins with the record as it stands."""
    walks: bool = False
    """It slides a number to where the path through the code changes."""
    focus: Place | None = None
    deciding_edits: list[str] = []
    """These kinds of edit have flipped a branch at a change."""
    deadline: float | None = None
    aim: int = 0
    may_exceed_limits: bool = False
    follows: bool = False
    """Its first difference is followed to a dose."""


class Try(msgspec.Struct, array_like=True):
    variation: Variation
    outcome: Outcome
    coverage: list[bytes]
    trace: list[str]
    failure: str = ""
    threshold: tuple[bool, str, int] | None = None
    """If a walk ended here, one step of a number would flip this branch."""
    deciding_edit: str = ""
    """If the branch lies at the batch's focus, this kind of edit has that number."""
    followed: Outcome | None = None

    @property
    def shown(self) -> Outcome:
        """This is the dose that its difference led to, if that changed, and otherwise its own outcome."""
        return self.followed if self.followed and changes_open_dose(self.followed) else self.outcome


class Settle(msgspec.Struct, frozen=True, tag=True):
    """Take away the edits that a difference does not need."""

    variation: Variation
    deadline: float
    follows: bool


class Confirm(msgspec.Struct, frozen=True, tag=True):
    variation: Variation


class Confirmed(msgspec.Struct):
    judgement: Judgement
    content: bytes
    finding: Finding
    followed: Judgement | None = None


Task = Batch | Settle | Confirm


class Reply(msgspec.Struct):
    tries: list[Try] = []
    confirmed: Confirmed | None = None
