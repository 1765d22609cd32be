"""What passes between a search and the processes that make its tries."""

import msgspec

from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Record
from pytest_orefval.search.edits.kinds import Edits
from pytest_orefval.search.edits.vocabulary import Vocabulary
from pytest_orefval.search.results import Finding


class Start(msgspec.Struct, frozen=True):
    """A record to edit: one of the corpus, or the synthetic one for a seed."""

    record: Record
    seed: int | None = None


class Variation(msgspec.Struct, frozen=True, array_like=True):
    start: Start
    edits: Edits
    is_beyond_limits: bool = False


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
    """None for variations from scratch."""
    tries_start: bool = False
    """Whether to begin with the record as it stands."""
    walks: bool = False
    """Whether to slide a number to where the path through the code changes."""
    focus: Place | None = None
    deciding_edits: list[str] = []
    """The kinds of edit that have flipped a branch at a change."""
    deadline: float | None = None


class Try(msgspec.Struct, array_like=True):
    variation: Variation
    outcome: Outcome
    coverage: list[bytes]
    trace: list[str]
    failure: str = ""
    threshold: tuple[bool, str, int] | None = None
    """The branch that one step of a number would flip, if a walk ended here."""
    deciding_edit: str = ""
    """The kind of edit that has this number, if the branch lies at the batch's focus."""


class Settle(msgspec.Struct, frozen=True, tag=True):
    """Take away the edits that a difference does not need."""

    variation: Variation
    deadline: float


class Confirm(msgspec.Struct, frozen=True, tag=True):
    variation: Variation


class Confirmed(msgspec.Struct):
    judgement: Judgement
    content: bytes
    finding: Finding


Task = Batch | Settle | Confirm


class Reply(msgspec.Struct):
    tries: list[Try] = []
    confirmed: Confirmed | None = None
