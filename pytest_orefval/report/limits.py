"""The dose limits that each side broke, by kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_orefval.base.text import counted, printable
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.limits import LIMITS, Breach
from pytest_orefval.oref.determination import DOSING_FUNCTION

NO_THERAPY = "These are checks on software. They say nothing of anybody's therapy."


class Kind(NamedTuple):
    limit: str
    meaning: str
    in_a: int
    in_b: int
    only_b: int
    worst: list[tuple[Outcome, Breach]]
    """One for each record: first those of B alone."""

    @property
    def counts(self) -> str:
        return f"A {self.in_a}   B {self.in_b}" + f"   only B {self.only_b}" * bool(self.only_b)

    def examples(self, most: int) -> Iterator[tuple[str, str]]:
        """Each record, and its breach with values from it."""
        for outcome, breach in self.worst[:most]:
            is_shared = all(self.limit in outcome.broken_by(side) for side in range(2))
            side = "B, and A breaks it too" if is_shared else "AB"[breach.side]
            yield printable(outcome.key), f"{side}: {breach.detail}"


class BrokenLimits:
    def __init__(self, outcomes: Sequence[Outcome], *, were_checked: bool) -> None:
        self._were_checked = were_checked
        self._determinations = sum(outcome.function == DOSING_FUNCTION for outcome in outcomes)
        self._broken = [outcome for outcome in outcomes if outcome.breaches]
        self._unjudged = Counter(outcome.unjudged for outcome in outcomes if outcome.unjudged)
        kinds = [kind for limit in LIMITS if (kind := self._kind(limit)).worst]
        self.kinds = sorted(kinds, key=lambda kind: not kind.only_b)
        """Those that only B breaks somewhere, and then the worst first."""
        self.only_b = sum(bool(outcome.newly_broken) for outcome in self._broken)

    @property
    def line(self) -> str:
        if not (self._were_checked or self._broken):
            return "dose limits: not checked"
        a, b = (self._records(side) for side in range(2))
        return f"dose limits broken: A {a}   B {b}"

    @property
    def gap(self) -> str:
        """What the line's counts leave open."""
        if not self._were_checked:
            return "not every shard checked them" if self._broken else ""
        if not self._determinations:
            return "no determination was compared"
        if not self._unjudged:
            return ""
        times = {limit: sum(n for each, n in self._unjudged.items() if limit in each) for limit in LIMITS}
        which = ", ".join(f"{limit} {n}" for limit, n in times.items() if n)
        return (
            f"not judged in {self._unjudged.total()} of {counted(self._determinations, 'determination')}, "
            f"for want of an answer or of an input: {which}"
        )

    def remarks(self, *, are_required: bool) -> Iterator[str]:
        """For the verdict line."""
        if self.only_b:
            new = ", ".join(kind.limit for kind in self.kinds if kind.only_b)
            yield f"Only B breaks a dose limit in {counted(self.only_b, 'determination')} ({new})."
        if shared := self._records(1) - self.only_b:
            yield f"Both sides break a dose limit in {counted(shared, 'determination')}."
        if are_required and self._unjudged:
            yield f"A dose limit could not be judged in {counted(self._unjudged.total(), 'determination')}."

    def _records(self, side: int) -> int:
        return sum(bool(outcome.broken_by(side)) for outcome in self._broken)

    def _kind(self, limit: str) -> Kind:
        by_record = [
            (outcome, breaches)
            for outcome in self._broken
            if (breaches := [breach for breach in outcome.breaches if breach.limit == limit])
        ]
        by_record.sort(
            key=lambda each: (-each[1][0].side, -each[1][-1].side, -each[1][-1].excess, each[0].key)
        )
        sides = Counter(breach.side for _, breaches in by_record for breach in breaches)
        only_b = sum(breaches[0].side for _, breaches in by_record)
        worst = [(outcome, breaches[-1]) for outcome, breaches in by_record]
        return Kind(limit, LIMITS[limit], sides[0], sides[1], only_b, worst)
