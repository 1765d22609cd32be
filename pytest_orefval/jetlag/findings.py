"""These types hold what the measures say about one plan."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal, get_args

import msgspec

Measure = Literal[
    "ownership",
    "intervals",
    "publication",
    "sleep",
    "caffeine",
    "light",
    "duplicates",
    "coverage",
    "phase",
    "capability",
]
MEASURES: tuple[Measure, ...] = get_args(Measure)

ExtraCheck = Literal["dates", "advice", "profile", "lengths", "nights"]
EXTRA_CHECKS: dict[ExtraCheck, str] = {
    "dates": "Nothing is dated far from the trip.",
    "advice": "The traveller is shown real advice on sleep or light.",
    "profile": "Nothing is advised that the traveller's profile refuses.",
    "lengths": "No sleep or window has an impossible length.",
    "nights": "Between the plan's sleeps, no whole night on the ground goes without one.",
}
"""We add these to the protocol's measures. Each says what a pass means, and fails only a strict run."""


def checked(*, strict: bool) -> list[str]:
    """Return the measures, and the extra checks if they can fail the run."""
    return [*MEASURES, *(EXTRA_CHECKS if strict else ())]


Status = Literal["pass", "fail", "advisory", "unassessable"]


class Involved(msgspec.Struct, frozen=True, order=True):
    """It knows an event, or the sleep on a quiet card, by what outlasts a change of ids."""

    type: str
    start: datetime
    end: datetime
    """A point marker ends at its start."""


class Finding(msgspec.Struct, frozen=True, rename="camel"):
    rule: str
    """A rule is named like `ownership.ends-after-owner`."""
    message: str
    """It names the events, their local times and the rule."""
    events: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    """Each day involved is named by its `Day.label`, whether the plan has it or lacks it."""
    at: datetime | None = None
    """A timeline marks it here. It is None for a finding about the plan as a whole."""
    accepted: bool = True
    """It is False for an event that is visible but was not accepted."""
    involved: tuple[Involved, ...] | None = None
    """It is None if a baseline does not say."""

    @property
    def identity(self) -> Hashable:
        """Two findings of one measure and journey are the same if this is, whatever their ids and words."""
        return object() if self.involved is None else self.involved or (self.days, self.at)


class MeasureResult(msgspec.Struct, frozen=True, rename="camel"):
    status: Status
    findings: tuple[Finding, ...] = ()
    affected_events: int = 0
    reason: str | None = None
    """Only an unassessable measure has a reason."""


class PlanResult(msgspec.Struct, frozen=True, rename="camel"):
    scenario: str
    system: str
    version: str
    measures: dict[Measure, MeasureResult]
    extra_checks: dict[ExtraCheck, MeasureResult] = {}
    """None is worse than `advisory`. A baseline may lack some, or all."""
    advice: tuple[Involved, ...] | None = None
    """The traveller is shown this around the trip's dates. It is None if a baseline does not say."""

    @property
    def outcomes(self) -> dict[str, MeasureResult]:
        """The measures come first, and then the extra checks."""
        return dict([*self.measures.items(), *self.extra_checks.items()])

    @property
    def advised(self) -> list[str]:
        """Return the measures and extra checks that fail only a strict run."""
        return [name for name, result in self.outcomes.items() if result.status == "advisory"]

    @property
    def failed(self) -> list[Measure]:
        return [measure for measure, result in self.measures.items() if result.status == "fail"]

    def failing(self, *, strict: bool) -> list[str]:
        return [*self.failed, *(self.advised if strict else ())]

    @property
    def assessed_a_schedule(self) -> bool:
        statuses = {result.status for measure, result in self.measures.items() if measure != "capability"}
        return bool(statuses - {"unassessable"})
