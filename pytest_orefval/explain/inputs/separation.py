"""This module finds conditions that set some records apart from the others, beyond what chance gives.

A conjunction is tested by Fisher's exact test, against a share of `_CHANCE`: it is split evenly over the
lengths of conjunctions, then over the traits, then over each trait's conditions. So if the marked records
were drawn by lot, anything at all is claimed at most that often, however the search goes.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec

from pytest_orefval.explain.inputs.conditions import Candidate, Condition, Traits, candidates_by_trait

_CHANCE = 0.01
_CHANCE_FOR_A_PART = 0.05
"""Each condition of a conjunction must also tell among the records that meet the rest."""

_MOST_CONDITIONS, _MOST_PATTERNS, _MOST_RIVALS = 3, 3, 20
# Among thousands of records a slight lean is no chance, and yet it sets nothing apart.
_LEAST_SHARE, _LEAST_ODDS_RATIO = 0.25, 8
_BEAM, _ROUGH_THRESHOLDS = 8, 24


class Pattern(msgspec.Struct, frozen=True):
    conditions: list[Condition]
    marked: int
    others: int
    """So many of the marked records and of the others meet all the conditions."""
    rivals: list[Condition] = []
    """Each, in place of one of the conditions, picks out the very same records."""


class Separation(NamedTuple):
    patterns: list[Pattern]
    is_too_few: bool = False
    """Not even a perfect fit would have been beyond chance."""


_Conjunction = tuple[Candidate, ...]


def separate(marked: Sequence[Traits], others: Sequence[Traits]) -> Separation:
    """After the first pattern, each is sought among the records that the earlier ones leave."""
    rows = [*marked, *others]
    search = _Search(candidates_by_trait(rows), len(marked), len(rows))
    if search.is_hopeless:
        return Separation([], is_too_few=True)
    patterns: list[Pattern] = []
    left = search.everyone
    while len(patterns) < _MOST_PATTERNS and (best := search.best(left)):
        patterns.append(search.pattern(best))
        left &= ~_meeting(best, left)
    return Separation(patterns)


def _meeting(conjunction: Iterable[Candidate], among: int) -> int:
    for candidate in conjunction:
        among &= candidate.records
    return among


def _without(conjunction: _Conjunction, place: int) -> _Conjunction:
    return conjunction[:place] + conjunction[place + 1 :]


class _Search:
    """Sets of records are the bits of an int. Surprises and prices are natural logarithms of odds."""

    def __init__(self, traits: list[list[Candidate]], marked: int, records: int) -> None:
        self._marked, self.everyone = (1 << marked) - 1, (1 << records) - 1
        self._of_trait = {candidates[0].trait: candidates for candidates in traits}
        self._price = {trait: math.log(len(traits) * len(each)) for trait, each in self._of_trait.items()}
        self._rough = [list(_thinned(candidates)) for candidates in traits]
        self._log_factorial = [0.0, *accumulate(map(math.log, range(1, records + _MOST_CONDITIONS)))]

    @property
    def is_hopeless(self) -> bool:
        cheapest = min(self._price.values(), default=0) + math.log(_MOST_CONDITIONS / _CHANCE)
        return self._surprise(self._marked, self.everyone) < cheapest

    def best(self, among: int) -> _Conjunction | None:
        if (among & self._marked).bit_count() < _LEAST_SHARE * self._marked.bit_count():
            return None
        beam: list[_Conjunction] = [()]
        found: list[_Conjunction] = []
        for _ in range(_MOST_CONDITIONS):
            longer = [each for start in beam for each in self._extensions(start, among)]
            longer.sort(key=lambda each: -self._merit(each, among))
            distinct: dict[int, _Conjunction] = {}
            for each in longer:
                distinct.setdefault(_meeting(each, among), each)
            beam = [self._refined(each, among) for each in list(distinct.values())[:_BEAM]]
            found += (each for each in beam if self._is_telling(each, among))
        return max(found, key=lambda each: self._merit(each, among), default=None)

    def pattern(self, conjunction: _Conjunction) -> Pattern:
        records, used = _meeting(conjunction, self.everyone), {each.trait for each in conjunction}
        rivals: dict[str, Candidate] = {}
        for place in range(len(conjunction)):
            rest = _meeting(_without(conjunction, place), self.everyone)
            for trait in self._of_trait.keys() - used:
                fitting = (each for each in self._of_trait[trait] if each.records & rest == records)
                if rival := next(fitting, None):
                    rivals.setdefault(trait, rival)
        # Settings lead, since they are what a change of code asks about.
        ordered = sorted(conjunction, key=lambda each: (not each.name, each.trait, each.test))
        return Pattern(
            [each.condition for each in ordered],
            (records & self._marked).bit_count(),
            (records & ~self._marked).bit_count(),
            [rivals[trait].condition for trait in self._of_trait if trait in rivals][:_MOST_RIVALS],
        )

    def _extensions(self, start: _Conjunction, among: int) -> Iterator[_Conjunction]:
        """Yield `start` with the best further condition of each trait."""
        so_far = _meeting(start, among)
        for candidates in self._rough:
            best = self._best_of(candidates, so_far, among)
            if best.records & so_far not in (0, so_far):
                yield (*start, best)

    def _refined(self, conjunction: _Conjunction, among: int) -> _Conjunction:
        """Move each threshold to its best place, given the other conditions."""
        for place, old in enumerate(conjunction):
            alike = [each for each in self._of_trait[old.trait] if each.test == old.test]
            new = self._best_of(alike, _meeting(_without(conjunction, place), among), among)
            conjunction = (*conjunction[:place], new, *conjunction[place + 1 :])
        return conjunction

    def _best_of(self, candidates: list[Candidate], so_far: int, among: int) -> Candidate:
        """Thresholds come tightest first, and the first wins a tie."""
        total, marked = among.bit_count(), (among & self._marked).bit_count()
        marked_so_far, best, most = so_far & self._marked, candidates[0], 0.0
        last_hits = last_drawn = 0
        for candidate in candidates:
            hits = (candidate.records & marked_so_far).bit_count()
            drawn = hits and (candidate.records & so_far).bit_count()
            # Most only add records to the one before, with no more hits.
            if hits > last_hits or (hits and drawn < last_drawn):
                last_hits, last_drawn = hits, drawn
                if (surprise := self._tail(hits, drawn, marked, total)) > most:
                    best, most = candidate, surprise
        return best

    def _merit(self, conjunction: _Conjunction, among: int) -> float:
        price = sum(self._price[each.trait] for each in conjunction) - self._log_factorial[len(conjunction)]
        return self._surprise(_meeting(conjunction, among), among) - price

    def _is_telling(self, conjunction: _Conjunction, among: int) -> bool:
        records = _meeting(conjunction, among)
        hits, misses = ((each & self._marked).bit_count() for each in (records, among ^ records))
        strays, rest = ((each & ~self._marked).bit_count() for each in (records, among ^ records))
        return (
            self._merit(conjunction, among) >= math.log(_MOST_CONDITIONS / _CHANCE)
            and hits >= _LEAST_SHARE * self._marked.bit_count()
            and hits * rest >= _LEAST_ODDS_RATIO * misses * strays
            and all(
                self._surprise(records, _meeting(_without(conjunction, place), among))
                >= self._price[each.trait] - math.log(_CHANCE_FOR_A_PART)
                for place, each in enumerate(conjunction)
            )
        )

    def _surprise(self, records: int, among: int) -> float:
        counts = (records & self._marked, records, among & self._marked, among)
        return self._tail(*(each.bit_count() for each in counts))

    def _tail(self, hits: int, drawn: int, marked: int, total: int) -> float:
        """Return -log of the chance of so many hits or more. A geometric series bounds the sum from above."""
        misses, strays = marked - hits, drawn - hits
        rest = total - marked - strays
        ratio = misses * strays / ((hits + 1) * (rest + 1))
        if ratio >= 1:
            return 0.0
        log = self._log_factorial
        margins = log[marked] + log[total - marked] + log[drawn] + log[total - drawn]
        cells = log[total] + log[hits] + log[misses] + log[strays] + log[rest]
        return max(0.0, cells - margins + math.log1p(-ratio))


def _thinned(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Keep enough thresholds to find a trait by. Rare values matter, so those near the ends are closer."""
    for test in ("is", "at least", "at most", "is not"):
        alike = [each for each in candidates if each.test == test]
        if test.startswith("is") or len(alike) <= _ROUGH_THRESHOLDS:
            yield from alike
        else:
            steps = (math.pi * step / _ROUGH_THRESHOLDS for step in range(_ROUGH_THRESHOLDS + 1))
            places = {round((len(alike) - 1) * (1 - math.cos(step)) / 2) for step in steps}
            yield from (alike[place] for place in sorted(places))
