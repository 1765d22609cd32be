"""This module decides which differences fall under the user's rules."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

import msgspec

from pytest_orefval.base.text import printable, shorten
from pytest_orefval.base.values import Number, change, product
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.exact import ABSENT, Comparison, Difference
from pytest_orefval.compare.instants import is_same_instant
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.answer import STATUSES, Answer


class Rule(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    number: int
    """Rules are counted from 1, in the order of the file."""
    function: str
    path: str
    """It is empty in a rule on statuses."""
    reason: str
    max_change: Decimal | None = None
    direction: Literal["up", "down"] | None = None
    more_paths: tuple[str, ...] = ()
    is_under: bool = False
    """It covers the places below its paths too."""
    max_relative: Decimal | None = None
    same_instant: bool = False
    only_in: Literal["A", "B"] | None = None
    statuses: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """It names A's error and B's, each as `Type` or as `Type: start of the message`."""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.more_paths)

    @property
    def place(self) -> str:
        if self.statuses:
            return f"statuses {'/'.join(self.statuses)}"
        paths = ", ".join(self.paths)
        return f"under {paths}" if self.is_under else paths

    @property
    def is_on_two_errors(self) -> bool:
        return bool(self.statuses) and "ok" not in self.statuses

    @property
    def limits(self) -> str:
        if self.errors:  # The Markdown is public, and a message may quote a record.
            return "{} in A and {} in B".format(*(re.sub("(?s): .*", ": …", each) for each in self.errors))
        if self.statuses:
            return (
                "the same error on both sides, as it has no errors key"
                if self.is_on_two_errors
                else "any answer"
            )
        if self.only_in:
            return f"only in {self.only_in}"
        bounds = ((self.max_change, ""), (self.max_relative, " of A's number"))
        most = " and ".join(f"{bound}{unit}" for bound, unit in bounds if bound is not None)
        move = " ".join(filter(None, (self.direction, f"by at most {most}" if most else "")))
        if self.same_instant:
            return f"{move} or the same instant" if move else "the same instant"
        return move or "any change"

    @property
    def has_bound(self) -> bool:
        return self.max_change is not None or self.max_relative is not None

    @property
    def accepts_any_dose(self) -> bool:
        is_on_dose = "ok" in self.statuses or any(map(self.reaches, ("output", *DOSE_PATHS)))
        is_held = self.has_bound or (self.same_instant and not self.direction)
        return self.function == DOSING_FUNCTION and is_on_dose and not is_held

    def reaches(self, key: str) -> bool:
        if not self.is_under:
            return key in self.paths
        is_dose = self.function == DOSING_FUNCTION and lies_under(key, *DOSE_PATHS)
        return not is_dose and lies_under(key, *self.paths)

    def swallows(self, other: "Rule") -> bool:
        """Tell whether it accepts what the other's limits keep out, in a direction that they share."""
        if (self.function, self.place) != (other.function, other.place):
            return False
        if self.errors and other.errors:
            return self.errors != other.errors and all(map(_names, self.errors, other.errors))
        if self.statuses or self.limits == other.limits:
            return False
        if self.same_instant or self.only_in or self.max_relative is not None:
            return False
        if other.same_instant or other.only_in or other.max_relative is not None:
            return not (self.has_bound or self.direction)
        if self.direction and other.direction and self.direction != other.direction:
            return False
        if self.max_change is None:
            return other.max_change is not None or self.direction is None
        is_wider = other.max_change is not None and self.max_change > other.max_change
        return is_wider or (self.max_change == other.max_change and self.direction is None)

    def covers(self, difference: Difference) -> bool:
        """The difference must be at a key that the rule reaches."""
        if self.only_in:
            return (difference.b if self.only_in == "A" else difference.a) is ABSENT
        if self.same_instant and is_same_instant(difference.a, difference.b):
            return True
        if not (self.has_bound or self.direction):
            return not self.same_instant
        if not (isinstance(difference.a, Number) and isinstance(difference.b, Number)):
            return False
        a, b = difference.a.value, difference.b.value
        if self.direction not in (None, "up" if b > a else "down"):
            return False
        share = None if self.max_relative is None else product(self.max_relative, a.copy_abs())
        return all(
            change(a, b, len(bound.as_tuple().digits)).copy_abs() <= bound
            for bound in (self.max_change, share)
            if bound is not None
        )

    def covers_failure(self, answers: Sequence[Answer]) -> bool:
        if self.statuses != tuple(answer.cause for answer in answers):
            return False
        if self.errors:
            faults = (answer.fault for answer in answers)
            return all(map(_names, self.errors, (f"{each.error_type}: {each.message}" for each in faults)))
        return not self.is_on_two_errors or not differing_errors(answers)


def _names(name: str, error: str) -> bool:
    return error.startswith(name) if ": " in name else error.partition(": ")[0] == name


def differing_errors(answers: Sequence[Answer]) -> tuple[str, ...]:
    """Return the types of both sides' errors, if a rule has to name them.

    The message counts, since a JavaScript `Error` or `TypeError` may come from any line.
    """
    if not all(answer.cause in STATUSES and not answer.is_ok for answer in answers):
        return ()
    faults = [answer.fault for answer in answers]
    return tuple(fault.error_type for fault in faults) if faults[0] != faults[-1] else ()


def advice_on_errors(answers: Sequence[Answer]) -> str:
    if not (errors := [shorten(printable(each), 80) for each in differing_errors(answers)]):
        return ""
    statuses = [answer.status for answer in answers]
    return (
        "The errors differ. If that is meant, name them in an accept rule with "
        f"statuses = {json.dumps(statuses)} and errors = {json.dumps(errors)}."
    )


def lies_under(key: str, *paths: str) -> bool:
    return any(key == path or key.startswith((f"{path}.", f"{path}[")) for path in paths)


def rule_warnings(rules: Sequence[Rule]) -> Iterator[tuple[Rule, str]]:
    """Find rules that accept more than their author is likely to mean. No text quotes the user."""
    by_path: dict[tuple[str, str], list[Rule]] = {}
    for rule in rules:
        by_path.setdefault((rule.function, rule.place), []).append(rule)
    for rule in rules:
        if rule.accepts_any_dose:
            why = "is on statuses" if rule.statuses else "has no max_change"
            yield rule, f"{why}, so it accepts a change of dose of any size"
        if swallowed := next(filter(rule.swallows, by_path[rule.function, rule.place][:100]), None):
            advice = "Limits that must hold together belong in the same rule"
            why = "since a difference need fall under only one rule"
            yield rule, f"swallows rule {swallowed.number}, {why}. {advice}"


def rule_warning_lines(rules: Sequence[Rule]) -> list[str]:
    return [f"accept rule {rule.number} {text}" for rule, text in rule_warnings(rules)]


class Acceptance(NamedTuple):
    keys: tuple[str, ...] = ()
    """At these keys, every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """The rules with these numbers cover some difference."""


def acceptance(rules: Sequence[Rule], function: str, comparison: Comparison) -> Acceptance:
    keys: list[str] = []
    used: set[int] = set()
    for key, differences in comparison.by_key.items():
        if here := [rule for rule in rules if rule.function == function and rule.reaches(key)]:
            covering = [[rule.number for rule in here if rule.covers(each)] for each in differences]
            used.update(*covering)
            if all(covering):
                keys.append(key)
    return Acceptance(tuple(keys), tuple(sorted(used)))


def rules_for_statuses(rules: Sequence[Rule], function: str, answers: Sequence[Answer]) -> tuple[int, ...]:
    return tuple(rule.number for rule in rules if rule.function == function and rule.covers_failure(answers))
