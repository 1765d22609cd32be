"""These types say how a run's findings stand to an earlier planner's. Every report draws on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import zip_longest
from typing import Literal, TypeVar

import msgspec

from pytest_orefval.jetlag.findings import Finding

State = Literal["new", "fixed", "unchanged", "uncompared"]
T = TypeVar("T")


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    state: State
    """Only a variation's finding can be `uncompared`: there was no earlier planner to try it on."""
    system: str
    version: str
    """These two name the judged system, also for a finding that only the earlier one has."""
    scenario: str
    measure: str
    finding: Finding
    """If it is fixed or lost, it is the earlier planner's, and its ids are not those of the judged plan."""
    lost: str | None = None
    """It says why a finding that vanished is not fixed. Such lost coverage is `new`."""
    variation: str | None = None
    """The finding is on this variation of `scenario`, given as a journeys file on one line."""

    @property
    def label(self) -> str:
        word = "new (lost coverage)" if self.lost else "found" if self.state == "uncompared" else self.state
        journey = f"in a variation of {self.scenario}" if self.variation else self.scenario
        return f"{word} {journey} {self.measure}"

    @property
    def kind(self) -> str:
        measure = f"{self.measure} (lost coverage)" if self.lost else self.measure
        return f"{measure} in variations" if self.variation else measure

    @property
    def text(self) -> str:
        was = self.finding.message
        return f"{self.lost}, so this is not known to be fixed: {was}" if self.lost else was


class Changes(msgspec.Struct, frozen=True):
    against: str | None = None
    """It may be `main` or `the baseline old.json`. With None, there are only variations' findings."""
    findings: list[Change] = []
    notes: list[str] = []
    """They say what the comparison could not cover."""
    replanned: list[str] = []
    """The advice for these journeys differs between two revisions."""
    verdict: str = ""
    """It is the run's last line."""

    def of(self, state: State) -> list[Change]:
        return [change for change in self.findings if change.state == state]

    @property
    def line(self) -> str:
        return "findings: " + "   ".join(f"{s} {len(self.of(s))}" for s in ("new", "fixed", "unchanged"))


def in_turns(items: Iterable[T], kind: Callable[[T], Hashable]) -> Iterator[T]:
    """Kinds take turns for the room there is, so that a flood of one cannot hide another."""
    kinds: dict[Hashable, list[T]] = {}
    for item in items:
        kinds.setdefault(kind(item), []).append(item)
    return (item for turn in zip_longest(*kinds.values()) for item in turn if item is not None)
