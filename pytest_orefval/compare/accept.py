"""Which differences fall under the user's rules."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

import msgspec

from pytest_orefval.compare.determination import DOSING_FUNCTION
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.exact import Comparison, Difference
from pytest_orefval.compare.values import Number, change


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

    @property
    def accepts_any_dose(self) -> bool:
        return (
            self.max_change is None
            and self.function == DOSING_FUNCTION
            and self.path in ("output", *DOSE_PATHS)
        )

    def swallows(self, other: "Rule") -> bool:
        """Whether it accepts what the other's limits keep out, in a direction that they share."""
        if (self.function, self.path) != (other.function, other.path) or self.limits == other.limits:
            return False
        if self.direction and other.direction and self.direction != other.direction:
            return False
        if self.max_change is None:
            return other.max_change is not None or self.direction is None
        is_wider = other.max_change is not None and self.max_change > other.max_change
        return is_wider or (self.max_change == other.max_change and self.direction is None)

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


def rule_warnings(rules: Sequence[Rule]) -> Iterator[tuple[Rule, str]]:
    """Rules that accept more than their author is likely to mean. The texts quote nothing of the user's."""
    by_path: dict[tuple[str, str], list[Rule]] = {}
    for rule in rules:
        by_path.setdefault((rule.function, rule.path), []).append(rule)
    for rule in rules:
        if rule.accepts_any_dose:
            yield rule, "has no max_change, so it accepts a change of dose of any size"
        if swallowed := next(filter(rule.swallows, by_path[rule.function, rule.path][:100]), None):
            yield (
                rule,
                (
                    f"swallows rule {swallowed.number}, since a difference need fall under only one rule. "
                    "Limits that must hold together belong in the same rule"
                ),
            )


def rule_warning_lines(rules: Sequence[Rule]) -> list[str]:
    return [f"accept rule {rule.number} {text}" for rule, text in rule_warnings(rules)]


class Acceptance(NamedTuple):
    keys: tuple[str, ...] = ()
    """Those at which every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """The numbers of those that cover any difference."""


def acceptance(rules: Sequence[Rule], function: str, comparison: Comparison) -> Acceptance:
    keys: list[str] = []
    used: set[int] = set()
    for key, differences in comparison.by_key.items():
        if here := [rule for rule in rules if rule.path == key and rule.function == function]:
            covering = [[rule.number for rule in here if rule.covers(each)] for each in differences]
            used.update(*covering)
            if all(covering):
                keys.append(key)
    return Acceptance(tuple(keys), tuple(sorted(used)))
