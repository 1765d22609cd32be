"""How a run's findings stand to those of an earlier planner. Plain data, which every report draws on."""

from typing import Literal

import msgspec

from pytest_orefval.jetlag.findings import Finding

State = Literal["new", "fixed", "unchanged", "uncompared"]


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
    """Why a finding that vanished is not fixed. Such lost coverage is `new`."""
    variation: str | None = None
    """The variation of `scenario` that it was found on, as a journeys file on one line."""

    @property
    def label(self) -> str:
        word = "new (lost coverage)" if self.lost else "found" if self.state == "uncompared" else self.state
        return f"{word} {'in a variation of ' * bool(self.variation)}{self.scenario} {self.measure}"

    @property
    def text(self) -> str:
        was = self.finding.message
        return f"{self.lost}, so this is not known to be fixed: {was}" if self.lost else was


class Changes(msgspec.Struct, frozen=True):
    against: str | None = None
    """Such as `main` or `the baseline old.json`. With None, there are only variations' findings."""
    findings: list[Change] = []
    notes: list[str] = []
    """What the comparison could not cover."""
    replanned: list[str] = []
    """The journeys whose advice differs between two revisions."""
    verdict: str = ""
    """The run's last line."""

    def of(self, state: State) -> list[Change]:
        return [change for change in self.findings if change.state == state]

    @property
    def line(self) -> str:
        return "findings: " + "   ".join(f"{s} {len(self.of(s))}" for s in ("new", "fixed", "unchanged"))
