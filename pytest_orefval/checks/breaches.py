"""Dose limits and invariants are both counted by the side that breaks them."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_orefval.base.section import Row, quoted


class Tally(NamedTuple):
    a: int
    b: int
    only_b: int

    @classmethod
    def of(cls, broken: Sequence[tuple[bool, bool]]) -> "Tally":
        """Each pair says whether A and B broke it on one input."""
        return cls(sum(a for a, _ in broken), sum(b for _, b in broken), sum(b and not a for a, b in broken))

    def __str__(self) -> str:
        return f"A {self.a}   B {self.b}"

    def row(self, name: str, meaning: str) -> Row:
        only_b = f"   only B {self.only_b}" if self.only_b else ""
        return Row(f"{name}: {self}{only_b}", (quoted(name), meaning, *self))
