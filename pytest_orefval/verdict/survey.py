"""What is gathered for each function as records go by, and is too much to keep for each record."""

from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

import msgspec

from pytest_orefval.compare.answers import NULL, REFUSAL, kind_of


class Largest(msgspec.Struct, frozen=True, array_like=True):
    change: Decimal
    path: str


class Survey(msgspec.Struct, rename="camel"):
    largest: dict[str, Largest] = {}
    """For each key at which two numbers differed."""
    kinds: tuple[list[str], list[str]] = msgspec.field(default_factory=lambda: ([], []))
    """For each side, enough of `kind_of` its answers to tell whether they vary."""
    time_ratios: list[float] = []
    """B's time over A's, for records that both sides replayed."""

    def add_change(self, key: str, new: Largest) -> None:
        old = self.largest.get(key)
        # The first path wins a tie, so that the order of arrival does not show.
        if old is None or (new.change.copy_abs(), old.path) > (old.change.copy_abs(), new.path):
            self.largest[key] = new

    def add_kind(self, side: int, kind: str) -> None:
        known = self.kinds[side]
        if kind and kind not in known and not is_varied(known):
            known.append(kind)

    def absorb(self, other: "Survey") -> None:
        for key, largest in other.largest.items():
            self.add_change(key, largest)
        for side, kinds in enumerate(other.kinds):
            for kind in kinds:
                self.add_kind(side, kind)
        self.time_ratios += other.time_ratios


def is_varied(kinds: Iterable[str]) -> bool:
    return len(set(kinds) - {NULL, REFUSAL}) > 1


class Variety:
    """Works out the kinds of a function's answers, until it has seen them vary."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], set[str]] = {}
        self._last: dict[tuple[str, int], bytes] = {}

    def news(
        self, function: str, outputs: Sequence[bytes | None], masked: Collection[str]
    ) -> tuple[str, ...]:
        """For each side, its output's kind, or "" if that would tell nothing. None is a side that failed."""
        return tuple(self._kind(function, side, output, masked) for side, output in enumerate(outputs))

    def _kind(self, function: str, side: int, output: bytes | None, masked: Collection[str]) -> str:
        seen = self._seen.setdefault((function, side), set())
        if output is None or output == self._last.get((function, side)) or is_varied(seen):
            return ""
        self._last[function, side] = output
        seen.add(kind := kind_of(function, output, masked))
        return kind
