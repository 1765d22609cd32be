"""Which differences fall under the user's rules."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

import msgspec

from pytest_orefval.compare.amounts import change
from pytest_orefval.compare.exact import Comparison, Difference
from pytest_orefval.compare.values import Number


class Rule(msgspec.Struct, frozen=True, rename="camel"):
    number: int
    """Its place in the file, counted from 1."""
    function: str
    path: str
    reason: str
    max_change: Decimal | None = None
    direction: Literal["up", "down"] | None = None

    @property
    def limits(self) -> str:
        bound = None if self.max_change is None else f"by at most {self.max_change}"
        return " ".join(filter(None, (self.direction, bound))) or "any change"

    def covers(self, difference: Difference) -> bool:
        """For a difference at its path."""
        if self.max_change is None and self.direction is None:
            return True
        if not (isinstance(difference.a, Number) and isinstance(difference.b, Number)):
            return False
        a, b = difference.a.value, difference.b.value
        if self.direction not in (None, "up" if b > a else "down"):
            return False
        bound = self.max_change
        return bound is None or change(a, b, len(bound.as_tuple().digits)).copy_abs() <= bound


class Coverage(NamedTuple):
    keys: tuple[str, ...] = ()
    """Those at which every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """The numbers of those that cover any difference."""


def coverage(rules: Sequence[Rule], function: str, comparison: Comparison) -> Coverage:
    keys: list[str] = []
    used: set[int] = set()
    for key, differences in comparison.by_key.items():
        if here := [rule for rule in rules if rule.path == key and rule.function == function]:
            covering = [[rule.number for rule in here if rule.covers(each)] for each in differences]
            used.update(*covering)
            if all(covering):
                keys.append(key)
    return Coverage(tuple(keys), tuple(sorted(used)))
