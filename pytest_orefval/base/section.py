"""A section is the one form in which anything reaches the terminal, the Markdown and the page.

Plain text in a section is public. What may hold a path, time, zone or value of a user's record is an `Entry`.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from pytest_orefval.base.files import short_hash
from pytest_orefval.base.text import printable, shorten

# `printable` escapes both, so quoted text cannot close its own quotation.
_OPEN, _CLOSE = "\x02", "\x03"


def quoted(text: str, width: int = 200) -> str:
    """Mark other people's text, such as a key or a path, so that each report shows it as text."""
    return f"{_OPEN}{shorten(printable(text), width)}{_CLOSE}"


def from_backticks(text: str) -> str:
    """Quote what our own words have between backticks, and any other word that could be markup."""
    parts = re.split(r"`([^`]*)`|([^\s`]*[^\w\s`,.;:%/+()'-][^\s`]*)", printable(text))
    return "".join(part if n % 3 == 0 else quoted(part) for n, part in enumerate(parts) if part is not None)


def link_to_record(kind: str, path: str) -> str:
    return urlencode({"record": f"{kind}[{path}]"}, errors="backslashreplace")


def link_to_line(path: str, sign: str, number: int) -> str:
    return f"{'A' if sign == '-' else 'B'}{number}-{short_hash(printable(path).encode())[:8]}"


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each piece of the text, and whether it is quoted."""
    for number, piece in enumerate(re.split(f"[{_OPEN}{_CLOSE}]", text)):
        if piece or number % 2:
            yield printable(piece), number % 2 == 1


def plain(text: str) -> str:
    return "".join(piece for piece, _ in pieces(text))


class Entry(NamedTuple):
    """The user reads `text` and `details`. The public reads `public`, and nothing if that is empty."""

    text: str
    public: str = ""
    details: Sequence[str] = ()
    in_full: str = ""
    """Only the page has room for this."""
    link: str = ""
    """On the page, it leads to this fragment of the address."""


Text = str | Entry


def for_user(text: Text) -> Entry:
    return text if isinstance(text, Entry) else Entry(text)


def for_public(text: Text) -> str:
    return text.public if isinstance(text, Entry) else text


class Step(NamedTuple):
    words: str
    command: Text


class Brief(NamedTuple):
    title: str
    """It is public, and follows the verdict's word."""
    rows: dict[str, Text]
    steps: list[Step]


class Row(NamedTuple):
    line: Text
    """The terminal shows this in place of the cells, and so does any report if there are no columns."""
    cells: Sequence[Text | int] = ()
    selects: Mapping[str, str] = {}
    """On the page, the first cell filters the list of mismatches by these values."""


class ListedLine(NamedTuple):
    sign: str
    number: int
    state: str
    parts: list[tuple[str, bool]]
    """Each part of its text comes with whether it is marked."""


class Listing(NamedTuple):
    """Only the page has room for a listing of source code."""

    path: str
    summary: str
    lines: list[ListedLine]
    left_out: int


class Shape(NamedTuple):
    """This is an element of SVG. The page's style sheet has its class."""

    tag: str
    attributes: Mapping[str, float | str]
    text: str = ""


class Figure(NamedTuple):
    caption: str
    width: int
    height: int
    shapes: Sequence[Shape]


class Gallery(NamedTuple):
    title: str
    key: str
    """This says how to read its figures."""
    figures: Sequence[Figure]
    place: Literal["first", "open", "folded"] = "folded"
    """The first stands right under the verdict."""


@dataclass(frozen=True)
class Section:
    title: str
    counts: Sequence[Text] = ()
    """Programs read these lines, so every report gives them word for word."""
    headline: str = ""
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    examples: Sequence[Entry] = ()
    notes: Sequence[Text] = ()
    listings: Sequence[Listing] = ()
    galleries: Callable[[], Sequence[Gallery]] | None = None
    """Only the page calls this."""
    is_urgent: bool = False
    """It shows harm that B alone does, and so it comes first."""
    is_public: bool = True

    def __bool__(self) -> bool:
        return any((self.counts, self.headline, self.rows, self.examples, self.notes))
