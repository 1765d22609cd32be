"""Which parts of a side's files ran, as its worker tells it. docs/reference/workers.md has the form."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import msgspec

Spans = dict[str, list[int] | None]
"""For each file, the start and end of each range of bytes that ran. None if it cannot be measured."""

_decode = msgspec.json.Decoder(Spans).decode


def spans_of(coverage: bytes) -> Spans:
    """Empty for anything else: a worker may have had a key of that name before the protocol did."""
    try:
        return _decode(coverage) if coverage else {}
    except (msgspec.DecodeError, UnicodeError):
        return {}


class CoveredSpans:
    """All that has run of one side so far."""

    def __init__(self) -> None:
        self.spans: Spans = {}
        """Sorted, and no two ranges touch."""

    def add(self, spans: Spans) -> Spans:
        """Returns the files and ranges that brought something new."""
        news: Spans = {}
        for path, ranges in spans.items():
            if path not in self.spans or (ranges is None and self.spans[path] is not None):
                self.spans[path], news[path] = (None, None) if ranges is None else ([], [])
            known = self.spans[path]
            if ranges and known is not None and (new := _join(known, ranges)):
                news[path] = new
        return news

    def has(self, path: str, offset: int, end: int | None = None) -> bool:
        """Whether the byte at `offset` ran, and with `end` every one up to there."""
        return _covers(self.spans.get(path) or [], offset, end or offset + 1)


def _covers(bounds: list[int], start: int, end: int) -> bool:
    place = bisect_right(bounds, start)
    return place % 2 == 1 and end <= bounds[place]


def _join(bounds: list[int], ranges: list[int]) -> list[int]:
    new: list[int] = []
    for start, end in zip(ranges[::2], ranges[1::2], strict=False):
        if start < end and not _covers(bounds, start, end):
            left, right = bisect_left(bounds, start), bisect_right(bounds, end)
            bounds[left:right] = [start] * (1 - left % 2) + [end] * (1 - right % 2)
            new += (start, end)
    return new


def together(parts: Sequence[Spans]) -> Spans:
    if len(parts) == 1:
        return parts[0]
    covered = CoveredSpans()
    for spans in parts:
        covered.add(spans)
    return covered.spans
