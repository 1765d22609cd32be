"""A review works out once, for every report, what they share of a result."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.verdict.decision import Decision, decide
from pytest_orefval.verdict.result import Result


class Review:
    def __init__(self, result: Result, decision: Decision | None = None) -> None:
        self.result, self.decision = result, decision or decide(result)
        self.verdict, self.evidence = self.decision.verdict, self.decision.evidence

    @cached_property
    def examples(self) -> list[Outcome]:
        """Of all that differs, the worst comes first and what is accepted last."""
        return [*worst_first(self.evidence.differing), *worst_first(self.evidence.accepted)]

    @cached_property
    def compared(self) -> Counter[str]:
        """This counts the corpus's records by function, and other inputs by their origin."""
        return Counter(outcome.kind for outcome in self.evidence.outcomes)

    @cached_property
    def records(self) -> Counter[str]:
        """This counts the corpus's records alone."""
        return Counter(outcome.function for outcome in self.evidence.outcomes if not outcome.origin)

    @cached_property
    def sources(self) -> Counter[str]:
        """This counts the answers by where they came from."""
        sources = Counter(source for outcome in self.result.outcomes for source in outcome.sources)
        return sources + Counter(source for each in self.result.items for source in each.sources)

    @cached_property
    def outside_rules(self) -> Counter[int]:
        """For each rule's number, count the records with a difference that it reaches and no rule accepts."""
        patterns = Counter((outcome.function, outcome.open_keys) for outcome in self.evidence.differing)
        outside: Counter[int] = Counter()
        for (function, keys), records in patterns.items():
            for rule in self.result.rules:
                if rule.function == function and any(map(rule.reaches, keys)):
                    outside[rule.number] += records
        return outside


def most_first(names: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))
