"""The invariants that each side broke, and the doubtful records, by kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_orefval.base.text import counted, printable
from pytest_orefval.checks.invariants.outcome import MEANINGS, InvariantOutcome
from pytest_orefval.oref.anomalies import KINDS, Anomaly
from pytest_orefval.verdict.result import Result


class Kind(NamedTuple):
    invariant: str
    worst: list[InvariantOutcome]
    """Its breaches: first those of B alone, and last those of A alone."""

    @property
    def meaning(self) -> str:
        return MEANINGS[self.invariant]

    @property
    def numbers(self) -> tuple[int, int, int]:
        """A's, B's, and those of B alone."""
        return _numbers(self.worst)

    @property
    def counts(self) -> str:
        a, b, only_b = self.numbers
        return f"A {a}   B {b}" + f"   only B {only_b}" * bool(only_b)

    def examples(self, most: int) -> Iterator[tuple[str, str]]:
        """Each record, and its breach with values from it."""
        for outcome in self.worst[:most]:
            a, b = outcome.a, outcome.b
            breaches = [f"{side}: {each.detail}" for side, each in (("B", b), ("A", a)) if each.is_broken]
            yield printable(outcome.path), f"A and B: {b.detail}" if a == b else "; ".join(breaches)


class BrokenInvariants:
    def __init__(self, result: Result, outcomes: Sequence[InvariantOutcome]) -> None:
        self.were_asked_for, self._outcomes = result.has_invariants, outcomes
        broken = sorted((each for each in outcomes if each.a.is_broken or each.b.is_broken), key=_rank)
        names = dict.fromkeys(outcome.invariant for outcome in broken)
        self.kinds = [Kind(name, [each for each in broken if each.invariant == name]) for name in names]
        """In the order of their worst breaches."""
        self._in_a, self._in_b, self.only_b = _numbers(broken)
        self._unjudged = [each for each in outcomes if not (each.a.is_judged and each.b.is_judged)]
        doubts = sorted(set(result.doubtful), key=lambda doubt: doubt.path)
        self.doubtful: dict[str, list[Anomaly]] = {
            kind: found for kind in KINDS if (found := [each for each in doubts if each.kind == kind])
        }
        self.doubtful_line = f"doubtful records: {len({doubt.path for doubt in doubts})}"

    @property
    def line(self) -> str:
        return f"invariants broken: A {self._in_a}   B {self._in_b}"

    @property
    def extent(self) -> str:
        """What the line's counts rest on."""
        if not self._outcomes:
            return "none was checked: they apply to iob records"
        judged = len(self._outcomes) - len(self._unjudged)
        return f"judged on both sides: {judged} of {counted(len(self._outcomes), 'item')}"

    @property
    def gaps(self) -> list[str]:
        causes: Counter[str] = Counter()
        for each in self._unjudged:
            side = " for A" if each.b.is_judged else " for B" if each.a.is_judged else ""
            cause = each.a.detail if each.b.is_judged else each.b.detail
            causes[f"{each.invariant} not judged{side}, since {cause}"] += 1
        return [f"{cause}: {number}" for cause, number in sorted(causes.items())]

    def remarks(self) -> Iterator[str]:
        """For the verdict line."""
        if self.only_b:
            new = ", ".join(kind.invariant for kind in self.kinds if kind.numbers[2])
            yield f"Only B breaks an invariant in {counted(self.only_b, 'item')} ({new})."
        if shared := self._in_b - self.only_b:
            yield f"Both sides break an invariant in {counted(shared, 'item')}."
        if unjudged := sum(not each.b.is_judged for each in self._unjudged):
            yield f"B was not judged in {unjudged} of {counted(len(self._outcomes), 'invariant item')}."
        if self.were_asked_for and not self._outcomes:
            yield "No invariant was checked."

    def lines(self, most_listed: int) -> Iterator[str]:
        """For the terminal."""
        yield self.line
        for kind in self.kinds:
            yield f"  {kind.invariant}: {kind.counts}   ({kind.meaning})"
            yield from (f"    {record}  {breach}" for record, breach in kind.examples(most_listed))
        yield from (f"  {line}" for line in (self.extent, *self.gaps))
        yield self.doubtful_line
        for name, doubts in self.doubtful.items():
            yield f"  {name}: {len(doubts)}"
            yield from (f"    {printable(doubt.path)}  {doubt.detail}" for doubt in doubts[:most_listed])


def _rank(outcome: InvariantOutcome) -> tuple[bool, bool, float, str]:
    return outcome.passed, not outcome.b.is_broken, -(outcome.b.error or outcome.a.error), outcome.key


def _numbers(outcomes: Sequence[InvariantOutcome]) -> tuple[int, int, int]:
    return (
        sum(each.a.is_broken for each in outcomes),
        sum(each.b.is_broken for each in outcomes),
        sum(not each.passed for each in outcomes),
    )
