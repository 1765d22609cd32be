"""These types say how a run's findings stand to an earlier planner's. Every report draws on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, TypeVar

import msgspec

from pytest_orefval.jetlag.findings import Finding
from pytest_orefval.jetlag.less_advice import ENDS_SOONER, KIND_LOST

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
    trip: str | None = None
    varied: str | None = None
    """These two give the variation in words."""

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
    def took_a_finding(self) -> bool:
        """Other lost coverage is the loss of advice itself."""
        return bool(self.lost) and self.finding.rule not in (ENDS_SOONER, KIND_LOST)

    @property
    def text(self) -> str:
        was = self.finding.message
        return f"{self.lost}, so this is not known to be fixed: {was}" if self.took_a_finding else was

    @property
    def public_text(self) -> str:
        """The reason for a failed plan holds the planner's log and local paths."""
        return (
            "The planner failed. The log says why." if self.finding.rule == "capability.failed" else self.text
        )


class Changes(msgspec.Struct, frozen=True):
    against: str | None = None
    """It may be `main` or `the baseline old.json`. With None, there are only variations' findings."""
    findings: list[Change] = []
    notes: list[str] = []
    """They say what the comparison could not cover."""
    replanned: list[str] = []
    """The advice for these journeys differs from the earlier planner's."""
    verdict: str = ""
    """It is the run's last line."""

    def of(self, state: State) -> list[Change]:
        return [change for change in self.findings if change.state == state]

    @property
    def line(self) -> str:
        return "findings: new {}   fixed {}   unchanged {}".format(*self.counts)

    @property
    def counts(self) -> list[int]:
        return [len(self.of(state)) for state in ("new", "fixed", "unchanged")]


def counted_once(changes: Sequence[Change], own: Sequence[Change]) -> list[Change]:
    """Leave out the findings of variations that their journey has too. `own` are those that it has now."""

    def key(change: Change) -> Hashable:
        finding, state = change.finding, "unchanged" if change.state == "uncompared" else change.state
        # A loss of advice names no event, so its words tell it from another.
        what = finding.message if change.lost and not change.took_a_finding else finding.identity
        return change.system, change.version, change.scenario, change.measure, what, state

    said = {key(each) for each in (*own, *changes) if not each.variation}
    return [each for each in changes if not each.variation or key(each) not in said]


def in_turns(items: Iterable[T], kind: Callable[[T], Hashable]) -> Iterator[T]:
    """Kinds take turns for the room there is, so that a flood of one cannot hide another."""
    kinds: dict[Hashable, list[T]] = {}
    for item in items:
        kinds.setdefault(kind(item), []).append(item)
    return (item for turn in zip_longest(*kinds.values()) for item in turn if item is not None)
