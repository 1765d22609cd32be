"""A survey gathers for each function what is too much to keep for each record."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

import msgspec
import orjson

from pytest_orefval.base.values import Number, UnreadableError, parse
from pytest_orefval.oref.determination import is_refusal
from pytest_orefval.replay.answer import Answer

NULL, REFUSAL = "null", "refusal"

_EXACT = Context(MAX_PREC, None, MIN_EMIN, MAX_EMAX, traps=[])


class Largest(msgspec.Struct, frozen=True, array_like=True):
    change: Decimal
    path: str


class Timing(msgspec.Struct, array_like=True):
    """B's time over A's, for the records that the same worker processes replayed."""

    processes: list[tuple[int, int]]
    """A's id and B's. There are more pairs if one side's process outlived the other's."""
    ratios: list[float]


class Survey(msgspec.Struct, rename="camel"):
    largest: dict[str, Largest] = {}
    """Each key at which two numbers differed has one."""
    kinds: tuple[list[str], list[str]] = msgspec.field(default_factory=lambda: ([], []))
    """Each side has enough of the kinds of its answers to tell whether they vary."""
    timings: list[Timing] = []
    not_numbers: set[str] = set()
    """The keys at which a difference had anything else on a side."""

    def add_change(self, key: str, new: Largest) -> None:
        old = self.largest.get(key)
        # The first path wins a tie, so that the order of arrival does not show.
        if old is None or (new.change.copy_abs(), old.path) > (old.change.copy_abs(), new.path):
            self.largest[key] = new

    def add_kind(self, side: int, kind: str) -> None:
        known = self.kinds[side]
        if kind and kind not in known and not is_varied(known):
            known.append(kind)

    def add_time(self, processes: tuple[int, int], ratio: float) -> None:
        a, b = processes
        for timing in reversed(self.timings):
            if any(a == of_a or b == of_b for of_a, of_b in timing.processes):
                if processes not in timing.processes:
                    timing.processes.append(processes)
                timing.ratios.append(ratio)
                return
        self.timings.append(Timing([processes], [ratio]))

    def time_samples(self) -> list[list[float]]:
        return [timing.ratios for timing in self.timings]

    def absorb(self, other: "Survey") -> None:
        for key, largest in other.largest.items():
            self.add_change(key, largest)
        for side, kinds in enumerate(other.kinds):
            for kind in kinds:
                self.add_kind(side, kind)
        self.timings += other.timings  # Another shard has other processes, whatever their ids.
        self.not_numbers |= other.not_numbers


def is_varied(kinds: Iterable[str]) -> bool:
    return len(set(kinds) - {NULL, REFUSAL}) > 1


class Variety:
    """Works out the kinds of a function's answers, until it has seen them vary."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], set[str]] = {}
        self._last: dict[tuple[str, int], bytes] = {}

    def news(self, function: str, answers: Sequence[Answer], masked: Collection[str]) -> tuple[str, ...]:
        """Return the kind of each side's output, or "" if that would tell nothing."""
        return tuple(self._kind(function, side, answer, masked) for side, answer in enumerate(answers))

    def _kind(self, function: str, side: int, answer: Answer, masked: Collection[str]) -> str:
        seen = self._seen.setdefault((function, side), set())
        if not answer.is_ok or answer.body == self._last.get((function, side)) or is_varied(seen):
            return ""
        self._last[function, side] = answer.body
        seen.add(kind := _kind_of(function, answer.body, masked))
        return kind


def _kind_of(function: str, body: bytes, masked: Collection[str]) -> str:
    """`NULL`, `REFUSAL`, or a hash that equal outputs share."""
    with suppress(UnreadableError, orjson.JSONEncodeError):
        output = parse(body)
        if output is None or is_refusal(function, output):
            return NULL if output is None else REFUSAL
        if isinstance(output, dict):
            output = {key: value for key, value in output.items() if key not in masked}
        body = orjson.dumps(output, default=_one_spelling, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(body).hexdigest()[:16]


def _one_spelling(number: Number) -> orjson.Fragment:
    return orjson.Fragment(str(_EXACT.normalize(number.value) or 0))
