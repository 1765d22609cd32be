"""The measures see events and quiet-card sleeps alike, in UTC and in order of time."""

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.clock import local_times
from pytest_orefval.jetlag.journey import Journey, Owner
from pytest_orefval.jetlag.plan import Event, EventType, Plan


class Instruction(msgspec.Struct, frozen=True, eq=False, gc=False):
    """An instruction is an event, or the sleep on a day's quiet card."""

    name: str
    """It is the event's id, or the day's label."""
    type: EventType
    owner: Owner
    start: datetime
    end: datetime
    """A point marker ends at its start."""
    event: Event | None = None
    is_point: bool = False
    is_accepted: bool = True
    is_inferred: bool = False

    @property
    def is_window(self) -> bool:
        """Empty and reversed windows are left to `intervals`: they hold no time to conflict over."""
        return self.start < self.end

    @property
    def is_sleep(self) -> bool:
        if self.event and self.type in ("bedtime", "nap"):
            return self.is_window and self.event.duration_source in ("full_sleep", "inferred_sleep")
        return self.is_window and self.type == "sleep"

    def __str__(self) -> str:
        kind = self.type if self.event else "quiet-card sleep"
        instants = (self.start,) if self.is_point else (self.start, self.end)
        inferred = "inferred " if self.is_inferred else ""
        return f"{inferred}{kind} {self.name} ({local_times(self.owner.zone, *instants)})"


class Schedule:
    def __init__(self, journey: Journey, plan: Plan) -> None:
        self.journey = journey
        self.plan = plan
        self.owners = journey.owners()
        self.days = plan.days or ()
        claimed = {event.owner for event in plan.events} | {day.owner for day in self.days}
        if unknown := claimed - self.owners.keys():
            raise OrefvalError(printable(f"{plan.system}: {journey.id} has no owner {min(unknown)!r}"))
        instructions = instructions_of(plan, self.owners)
        self.instructions = sorted(instructions, key=lambda each: (each.start, each.end, each.name))
        self.accepted = [each for each in self.instructions if each.is_accepted]
        self.sleeps = [each for each in self.accepted if each.is_sleep]

    def windows(self, types: Collection[EventType]) -> list[Instruction]:
        return [each for each in self.accepted if each.type in types and each.is_window]


def instructions_of(plan: Plan, owners: Mapping[str, Owner]) -> Iterator[Instruction]:
    """Yield all that is visible or accepted, in the plan's order."""
    for event in plan.events:
        if event.is_visible or event.is_accepted:
            start = event.start.astimezone(UTC)
            yield Instruction(
                event.id,
                event.type,
                owners[event.owner],
                start,
                start if event.is_point or event.end is None else event.end.astimezone(UTC),
                event,
                is_point=event.is_point,
                is_accepted=event.is_accepted,
                is_inferred=event.duration_source == "inferred_sleep",
            )
    for day in plan.days or ():
        if day.is_visible and (card := day.quiet_sleep):
            start, end = card.start.astimezone(UTC), card.end.astimezone(UTC)
            yield Instruction(day.label, "sleep", owners[day.owner], start, end)
