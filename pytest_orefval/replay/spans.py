"""A worker tells which parts of its side's files ran. docs/reference/workers.md has the form."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import msgspec

Spans = dict[str, list[int] | None]
"""A file has the start and end of each range of bytes that ran, or None if it cannot be measured."""

_decode = msgspec.json.Decoder(Spans).decode


def spans_of(coverage: bytes) -> Spans:
    """Coverage that is not in the protocol's form counts as none, so nothing has run by it."""
    try:
        return _decode(coverage) if coverage else {}
    except (msgspec.DecodeError, UnicodeError):
        return {}


class CoveredSpans:
    """This gathers all that has run of one side so far."""

    def __init__(self) -> None:
        self.spans: Spans = {}
        """The ranges are sorted, and no two touch."""

    def add(self, spans: Spans) -> Spans:
        """Return the files and ranges that brought something new."""
        news: Spans = {}
        for path, ranges in spans.items():
            if path not in self.spans or (ranges is None and self.spans[path] is not None):
                self.spans[path], news[path] = (None, None) if ranges is None else ([], [])
            known = self.spans[path]
            if ranges and known is not None and (new := _join(known, ranges)):
                news[path] = new
        return news

    def has(self, path: str, offset: int, end: int | None = None) -> bool:
        """Tell whether the byte at `offset` ran, and with `end` every one up to there."""
        return _covers(self.spans.get(path) or [], offset, end or offset + 1)


def _covers(bounds: list[int], start: int, end: int) -> bool:
    place = bisect_right(bounds, start)
    return place % 2 == 1 and end <= bounds[place]


def _join(bounds: list[int], ranges: list[int]) -> list[int]:
    new: list[int] = []
    for start, end in zip(ranges[::2], ranges[1::2], strict=False):
        if start < end and not _covers(bounds, start, end):
            left, right = bisect_left(bounds, start), bisect_right(bounds, end)
            bounds[left:right] = [edge for edge, place in ((start, left), (end, right)) if place % 2 == 0]
            new += (start, end)
    return new


def together(parts: Sequence[Spans]) -> Spans:
    if len(parts) == 1:
        return parts[0]
    covered = CoveredSpans()
    for spans in parts:
        covered.add(spans)
    return covered.spans


class Ran:
    """This gathers what has run of both sides: for any input, and for those on which they differ."""

    def __init__(self) -> None:
        self.by_side = (CoveredSpans(), CoveredSpans())
        self.where_different = (CoveredSpans(), CoveredSpans())

    def add(self, spans_by_side: Sequence[Spans], *, differs: bool) -> tuple[Spans, ...]:
        """Return what is new, for another's `absorb`."""
        return self.absorb([*spans_by_side, *(spans_by_side if differs else ())])

    def absorb(self, news: Sequence[Spans]) -> tuple[Spans, ...]:
        parts = zip((*self.by_side, *self.where_different), news, strict=False)
        new = tuple(covered.add(spans) for covered, spans in parts)
        return new if any(new) else ()
