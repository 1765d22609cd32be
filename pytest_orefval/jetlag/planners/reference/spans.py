"""Stretches of time. Instants are in UTC, so that a difference is elapsed time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime

    @property
    def length(self) -> timedelta:
        """Zero or less if the span is empty."""
        return self.end - self.start

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    def holds(self, instant: datetime) -> bool:
        return self.start <= instant < self.end

    def without(self, parts: Iterable["Span"]) -> Iterator["Span"]:
        """What is left between `parts`, which are in order and start inside this span."""
        start = self.start
        for part in [*parts, Span(self.end, self.end)]:
            if start < part.start:
                yield Span(start, part.start)
            start = part.end


def read_instant(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def write_instant(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")
