"""Ownership, intervals and publication find what is wrong with an instruction taken alone."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pytest_orefval.jetlag.clock import local_times
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule


def ownership(schedule: Schedule) -> MeasureResult:
    return assessed(found for each in schedule.instructions for found in _misfits(each))


def _misfits(instruction: Instruction) -> Iterator[Finding]:
    owner, event = instruction.owner, instruction.event

    def misfit(rule: str, how: str, edge: str, boundary: datetime) -> Finding:
        limit = f"{owner.name} ({owner.place}) {edge} at {local_times(owner.zone, boundary)}"
        return finding(rule, f"{instruction} {how} {limit}", [instruction])

    if owner.start and instruction.start < owner.start:
        yield misfit("ownership.starts-before-owner", "starts before", "begins", owner.start)
    if owner.end is None:
        return
    if instruction.is_window and instruction.end > owner.end:
        yield misfit("ownership.ends-after-owner", "ends after", "ends", owner.end)
    elif instruction.start >= owner.end and not _is_wake_at_arrival(instruction):
        yield misfit("ownership.starts-after-owner", "does not start before", "ends", owner.end)
    if event and event.expires and event.expires.astimezone(UTC) > owner.end:
        how = f"expires at {local_times(owner.zone, event.expires)}, after"
        yield misfit("ownership.expires-after-owner", how, "ends", owner.end)


def _is_wake_at_arrival(instruction: Instruction) -> bool:
    is_wake = instruction.is_point and instruction.type in ("wake", "flight_wake")
    return is_wake and instruction.owner.is_flight and instruction.start == instruction.owner.end


def intervals(schedule: Schedule) -> MeasureResult:
    return assessed(found for each in schedule.instructions for found in _invalid(each))


def _invalid(instruction: Instruction) -> Iterator[Finding]:
    event, zone = instruction.event, instruction.owner.zone
    stated_end = event.end if event else instruction.end
    if stated_end and stated_end < instruction.start:
        fact = f"{instruction} ends at {local_times(zone, stated_end)}, before it starts"
        yield finding("intervals.ends-before-start", fact, [instruction])
    if not instruction.is_point and not instruction.is_window:
        yield finding("intervals.empty-window", f"{instruction} holds no time", [instruction])
    if event and event.expires and event.expires <= instruction.start:
        fact = f"{instruction} has already expired at {local_times(zone, event.expires)}"
        yield finding("intervals.empty-validity", fact, [instruction])


def publication(schedule: Schedule) -> MeasureResult:
    if all(event.visible is None and event.eligibility is None for event in schedule.plan.events):
        return unassessable("no event has `visible` or `eligibility`")
    return assessed(
        finding(
            "publication.visible-but-rejected",
            f"{each} is visible, but its eligibility is {each.event.eligibility}",
            [each],
        )
        for each in schedule.instructions
        if each.event and not each.is_accepted
    )
