"""This extra check finds a whole night on the ground for which a plan advises no sleep."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from itertools import accumulate
from typing import NamedTuple

from pytest_orefval.jetlag.clock import length_text, local_times
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.journey import Journey, Owner
from pytest_orefval.jetlag.measures.extra import shown_advice
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule

SLEEP_TYPES = ("sleep", "bedtime", "flight_sleep")

_DAY = timedelta(days=1)


class _Awake(NamedTuple):
    """No sleep or bedtime lies between these two."""

    before: Instruction
    after: Instruction
    start: datetime

    @property
    def length(self) -> timedelta:
        return self.after.start - self.start


def _stretches_awake(journey: Journey, shown: Sequence[Instruction]) -> list[_Awake]:
    def wakes(sleep: Instruction) -> datetime:
        is_whole = sleep.is_sleep or sleep.type == "flight_sleep"
        return sleep.end if is_whole else sleep.start + journey.profile.sleep_length

    sleeps = [each for each in shown if each.type in SLEEP_TYPES]
    latest = accumulate(sleeps, lambda *both: max(both, key=wakes))
    pairs = zip(latest, sleeps[1:], strict=False)
    return [_Awake(before, after, wakes(before)) for before, after in pairs if before.start < after.start]


def nights(schedule: Schedule) -> MeasureResult:
    journey, shown = schedule.journey, shown_advice(schedule)
    if not (stretches := _stretches_awake(journey, shown)):
        return unassessable("the plan shows fewer than two sleeps")
    # A nap by day does not make up for a night, so it ends no stretch awake. One in the night is its sleep.
    naps = [each for each in shown if each.type == "nap" and each.is_sleep]
    nap_starts, nap_ends = [each.start for each in naps], [*accumulate((each.end for each in naps), max)]

    def missed(awake: _Awake) -> Iterator[Finding]:
        before, after, woke = awake
        # A plan may keep the traveller on another clock, and then they sleep by day.
        if awake.length <= _DAY and not (before.owner.is_flight and after.owner.is_flight):
            return
        for owner in schedule.owners.values():
            for start, end in _nights_at(owner, journey, woke, after.start):
                if (begun := bisect_left(nap_starts, end)) and nap_ends[begun - 1] > start:
                    continue
                fact = (
                    f"the night at {owner.name} ({local_times(owner.zone, start, end)}) has no sleep or "
                    f"bedtime, and {length_text(awake.length)} pass between {before} and {after}"
                )
                # It names no event, so it stays the same finding when a sleep beside it moves.
                label = f"{owner.name}/{start.astimezone(owner.zone).date()}"
                yield finding("nights.no-sleep", fact, at=start, days=[label])

    return assessed((each for awake in stretches for each in missed(awake)), "advisory")


def _nights_at(
    owner: Owner, journey: Journey, first: datetime, last: datetime
) -> Iterator[tuple[datetime, datetime]]:
    """Yield the usual hours of sleep, on the stop's clock, that lie wholly in the stay and in the span."""
    first, last = max(first, owner.start or first), min(last, owner.end or last)
    if owner.is_flight or first >= last:
        return
    start = datetime.combine(
        first.astimezone(owner.zone), time.fromisoformat(journey.profile.bedtime), owner.zone
    )
    while (end := (start + journey.profile.sleep_length).astimezone(UTC)) <= last:
        if start.astimezone(UTC) >= first:
            yield start.astimezone(UTC), end
        start += _DAY
