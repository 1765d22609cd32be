"""Intervals and publication: what is wrong with an instruction taken alone."""

from collections.abc import Iterator

from pytest_orefval.jetlag.clock import local_times
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule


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
