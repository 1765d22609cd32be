"""A result, and all that follows from it."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.report.review.doses import DoseImpact
from pytest_orefval.verdict.result import Outcome, Result, Tally
from pytest_orefval.verdict.survey import Largest


class Review:
    def __init__(self, result: Result) -> None:
        self.result, self.tally = result, Tally.of(result)

    @cached_property
    def examples(self) -> list[Outcome]:
        """Every record that differs: the worst first, and accepted ones last."""
        return [*worst_first(self.tally.differing), *worst_first(self.tally.accepted)]

    @cached_property
    def compared(self) -> Counter[str]:
        """Records, by function."""
        return Counter(outcome.function for outcome in self.tally.outcomes)

    @cached_property
    def doses(self) -> DoseImpact:
        return DoseImpact(self.examples, self.compared, self.result.masks)

    @cached_property
    def open_keys(self) -> list[tuple[str, int]]:
        """The differing keys that no rule accepts, and their records."""
        return most_first(key for outcome in self.tally.differing for key in outcome.open_keys)

    @cached_property
    def largest(self) -> list[tuple[str, str, Largest]]:
        """With its function and key, the largest first."""
        surveys = sorted(self.result.surveys.items())
        found = [(function, *each) for function, survey in surveys for each in sorted(survey.largest.items())]
        return sorted(found, key=lambda each: each[2].change.copy_abs(), reverse=True)


def most_first(names: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))
