"""Ownership: an instruction fits the stop or flight that it was planned for."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pytest_orefval.jetlag.clock import local_times
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding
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
