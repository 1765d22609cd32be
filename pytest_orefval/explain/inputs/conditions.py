"""This module lists every condition on some records' traits, with the records that meet it."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal

import msgspec

from pytest_orefval.explain.inputs.payload import UNSHOWN, Value, is_number, short_name
from pytest_orefval.explain.inputs.situations import SITUATIONS
from pytest_orefval.oref.profile import TARGET_RANGE

Traits = Mapping[str, Value]
"""Traits are one record's settings, whose names have a dot, and its situations."""

Test = Literal["is", "is not", "at least", "at most"]

_MOST_NUMBERS_SINGLED_OUT = 6
_MOST_TRAITS = 600


class Condition(msgspec.Struct, frozen=True, array_like=True):
    """A record that lacks the trait meets only "is None"."""

    trait: str
    test: Test
    value: Value
    name: str = ""
    """A setting goes by the shortest name that is not ambiguous."""


class Candidate(msgspec.Struct, frozen=True, gc=False):
    trait: str
    name: str
    test: Test
    value: Value
    records: int
    """One bit is set for each record that meets it."""
    neighbour: float | None = None
    """It is the nearest number that falls short of a threshold."""

    @property
    def condition(self) -> Condition:
        return Condition(self.trait, self.test, self._rounded(), self.name)

    def _rounded(self) -> Value:
        """Return a threshold with fewer digits, which the same records meet."""
        if self.neighbour is None or not isinstance(self.value, float):
            return self.value
        is_lower = self.test == "at least"
        for digits in range(3, 16):
            context = Context(digits, ROUND_FLOOR if is_lower else ROUND_CEILING)
            bound = float(context.plus(Decimal(repr(self.value))))
            if self.neighbour < bound if is_lower else bound < self.neighbour:
                return bound
        return self.value


def candidates_by_trait(rows: Sequence[Traits]) -> list[list[Candidate]]:
    """Only traits that vary have candidates, and these do not depend on which records differ."""
    columns: dict[str, dict[Any, int]] = {}
    for number, row in enumerate(rows):
        bit = 1 << number
        for trait, value in row.items():
            if value is not None:
                column = columns.get(trait) or columns.setdefault(trait, {})
                key = (value,) if value is True or value is False else value  # Or true would be 1.
                column[key] = column.get(key, 0) | bit
    everyone = (1 << len(rows)) - 1
    found = (list(_candidates(trait, name, columns[trait], everyone)) for trait, name in _named(columns))
    return [candidates for candidates in found if candidates]


def _named(columns: Mapping[str, dict[Any, int]]) -> Iterator[tuple[str, str]]:
    """Yield situations, and then settings. Those that only repeat another are left out."""
    yield from ((trait, "") for trait in SITUATIONS if trait in columns)
    namesakes: dict[str, list[str]] = {}
    settings = (trait for trait in columns if "." in trait)
    for trait in sorted(settings, key=lambda each: (-sum(columns[each].values()).bit_count(), each))[
        :_MOST_TRAITS
    ]:
        namesakes.setdefault(short_name(trait), []).append(trait)
    for name, traits in sorted(namesakes.items()):
        if any(columns[trait] != columns[traits[0]] for trait in traits):
            yield from ((trait, trait) for trait in traits)
        elif not (name in TARGET_RANGE and columns[traits[0]] == columns.get("target")):
            yield traits[0], name


def _candidates(trait: str, name: str, column: dict[Any, int], everyone: int) -> Iterator[Candidate]:
    seen = {0, everyone}
    for test, value, records, neighbour in _tests(column, everyone, is_setting=bool(name)):
        if records not in seen:
            seen.add(records)
            yield Candidate(trait, name, test, value, records, neighbour)


def _tests(
    column: dict[Any, int], everyone: int, *, is_setting: bool
) -> Iterator[tuple[Test, Value, int, float | None]]:
    """Of those that the same records meet, the plainest comes first."""
    numbers = sorted(filter(is_number, column))
    if numbers and numbers[0] == 0:
        yield "is", 0, column[0], None
    ways: tuple[tuple[Test, list[Any]], ...] = (("at least", numbers[::-1]), ("at most", numbers))
    for test, ordered in ways if numbers[1:] else ():
        records = 0
        for number, neighbour in zip(ordered, [*ordered[1:], None], strict=True):
            records |= column[number]
            yield test, number, records, neighbour
    # The commonest number is often the default, and any other brings a difference out.
    commonest = sorted(numbers, key=lambda number: -column[number].bit_count())[:_MOST_NUMBERS_SINGLED_OUT]
    texts = sorted(key for key in column if isinstance(key, str) and not key.startswith(UNSHOWN))
    flags = [key for key in ((True,), (False,)) if key in column]
    singled_out: list[tuple[Any, int]] = [
        (key[0] if isinstance(key, tuple) else key, column[key]) for key in (*flags, *texts, *commonest)
    ]
    present = sum(column.values())
    yield from (("is", value, records, None) for value, records in singled_out)
    yield from (("is not", value, present ^ records, None) for value, records in singled_out)
    if is_setting:  # A situation that is not known is not known to be absent.
        yield from (("is", None, everyone ^ present, None), ("is not", None, present, None))
