"""Duplicates: saying a thing twice is untidy, but contradicts nothing."""

from collections.abc import Iterator

from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule, named, same_sleeps


def duplicates(schedule: Schedule) -> MeasureResult:
    return assessed(_repeats(schedule), if_any="advisory")


def _repeats(schedule: Schedule) -> Iterator[Finding]:
    reported: set[Instruction] = set()
    for copies in same_sleeps(schedule.sleeps):
        events = sum(each.event is not None for each in copies)
        # A quiet card may restate an event.
        if events > 1 or len(copies) - events > 1:
            reported.update(copies)
            yield finding("duplicates.same-sleep", f"{named(copies)} are the same sleep", copies)
    alike: dict[object, list[Instruction]] = {}
    for each in schedule.accepted:
        if each.event:
            alike.setdefault((each.type, each.event.purpose, each.event.episode, each.start), []).append(each)
    for copies in alike.values():
        if len(copies) > 1 and not reported.issuperset(copies):
            fact = f"{named(copies)} have the same type, purpose, episode and start"
            yield finding("duplicates.same-event", fact, copies)
