"""The evidence is all that both sides answered, wherever the inputs came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec

from pytest_orefval.base.section import quoted
from pytest_orefval.base.text import counted
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import Declared, hidden_dose
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.record import Record, item_key
from pytest_orefval.replay.answer import Source
from pytest_orefval.search.results import Tries

State = Literal["passed", "failed", "xfailed", "skipped"]


class ItemResult(msgspec.Struct, frozen=True, array_like=True):
    state: State = "passed"
    message: str = ""
    """It holds no value from a record, since JUnit files travel."""


class CheckedItem(msgspec.Struct, frozen=True, array_like=True):
    """This item of a check looked at a record without comparing two answers."""

    check: str
    name: str
    path: str
    timezone: str
    result: ItemResult
    data: Any = None
    """The check keeps here what its section needs. It comes back as plain lists and dictionaries."""
    sources: tuple[Source, ...] = ()
    seconds: float = 0.0

    @classmethod
    def skipped(cls, check: str, record: Record, why: str) -> "CheckedItem":
        return cls(check, record.check, record.path, record.timezone, ItemResult("skipped", why))

    @property
    def key(self) -> str:
        return item_key(self.path, self.name)

    @property
    def item_id(self) -> str:
        return f"orefval::{self.timezone}::{self.key}"

    @property
    def passed(self) -> bool:
        return self.result.state != "failed"

    def describe(self) -> str:
        return f"{self.result.state}  {self.key}"


class OwnCycles(NamedTuple):
    """Each side ran these on inputs of its own, so they are held against the dose limits and not compared."""

    cycles: int = 0
    unjudged: int = 0
    breaking: Sequence[Outcome] = ()


@dataclass(frozen=True)
class Evidence:
    outcomes: list[Outcome]
    items: list[CheckedItem]
    tries: Mapping[str, Tries]
    """These inputs were answered, but only counted. Those that tell anything new are outcomes too."""
    masks: Declared
    nouns: Mapping[str, str]
    """This has a word for each origin whose inputs are items of the plan."""
    is_shard: bool
    """Another shard may hold what this one lacks."""
    is_review: bool = False
    """A review runs each check that applies, so one that does not is no shortfall."""
    is_unfinished: bool = False
    own_cycles: Sequence[OwnCycles] = ()

    @cached_property
    def identical(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.identical]

    @cached_property
    def accepted(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.accepted]

    @cached_property
    def differing(self) -> list[Outcome]:
        """These did not pass."""
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @cached_property
    def determinations(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.function == DOSING_FUNCTION]

    @cached_property
    def planned(self) -> list[Outcome]:
        return self.of_the_plan(self.outcomes)

    @property
    def tries_of_doses(self) -> Tries:
        return self.tries.get(DOSING_FUNCTION) or Tries()

    @property
    def accepted_tries(self) -> int:
        return sum(each.accepted for each in self.tries.values())

    def of_the_plan(self, outcomes: Iterable[Outcome]) -> list[Outcome]:
        return [outcome for outcome in outcomes if outcome.origin in self.nouns]

    def amounts(self, some: Iterable[Outcome] | None = None) -> str:
        """Give `12 records and 4 loop cycles`, or with `some`, `1 of 12 records and 2 of 4 loop cycles`."""
        every, part = (Counter(each.origin for each in outcomes) for outcomes in (self.planned, some or ()))
        return " and ".join(
            ("" if some is None else f"{part[origin]} of ") + counted(every[origin], noun)
            for origin, noun in self.nouns.items()
            if every[origin] or not (origin or every)
        )

    def shortfalls(self) -> Iterator[str]:
        """Name each function that was compared on nothing."""
        if (self.determinations or DOSING_FUNCTION in self.tries) and (hidden := hidden_dose(self.masks)):
            yield hidden
        groups: dict[tuple[str, str], list[Outcome]] = {}
        for outcome in self.planned:
            groups.setdefault((outcome.origin, outcome.function), []).append(outcome)
        for (origin, function), outcomes in sorted(groups.items()):
            if not all(each.emptiness or each.failed for each in outcomes):
                continue
            if any(each.emptiness == "masked" for each in outcomes):
                yield all_masked(function)
            elif self.is_shard or not all(each.passed for each in outcomes):
                continue
            # A refusal of a user's own record is an answer like any other.
            elif origin or all(each.is_synthetic for each in outcomes):
                inputs = self.nouns[origin] if origin else f"synthetic {quoted(function)} record"
                yield f"Every {inputs} ended in a refusal or a failure, so none was compared on anything."
        for function, tries in self.tries.items():
            if not tries.compared:
                yield all_masked(function) if tries.masked else _no_try_compared(function, tries)


def all_masked(function: str) -> str:
    return f"Every key of {quoted(function)} is masked, so nothing of it was compared: declare fewer."


def _no_try_compared(function: str, tries: Tries) -> str:
    if not tries.made:
        return f"No try of {quoted(function)} was made: give the search more tries."
    return (
        f"No try of {quoted(function)} got an answer from both sides that was not a refusal: "
        "mend the worker, or name the other functions with --orefval-function."
    )
