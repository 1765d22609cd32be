"""An export's moments are the times at which the app decided, or else those of its readings."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.nightscout.statuses import Status
from pytest_orefval.oref.app import DAY

_NEAR, _CYCLE = 1800, 300
_DOSES = ("bolus", "temp", "percent")
# Its multiples fall evenly between whole numbers, however many are taken.
_GOLDEN_RATIO = 0.618


class Moment(NamedTuple):
    clock: float
    status: Status | None = None


def choose_moments(export: Export, every_minutes: float, is_wanted: Callable[[float], bool]) -> list[Moment]:
    """They are counted back from the last, and each day's are shifted against those of the day after."""
    moments = [Moment(each.clock, each) for each in export.statuses]
    moments = _filled(moments, [each.time for each in export.readings])
    anchor = max((each.clock for each in moments if is_wanted(each.clock)), default=None)
    moments = _filled(moments, [each.time + 1 for each in export.treatments if each.kind in _DOSES])
    every, chosen, due, shift = every_minutes * 60, [], float("inf"), 0.0
    slack = min(every, _CYCLE) / 2
    for moment in reversed([each for each in moments if is_wanted(each.clock)]):
        clock = moment.clock
        if clock <= due + slack or clock == anchor:
            chosen.append(moment)
            day = max(0, (anchor or clock) - clock) // DAY
            earlier, shift = shift, day * _GOLDEN_RATIO % 1 * min(every, DAY) // _CYCLE * _CYCLE
            due = (due if abs(clock - due) <= slack else clock) - every - (shift - earlier)
    return chosen[::-1]


def _filled(moments: list[Moment], times: Sequence[float]) -> list[Moment]:
    """Add a moment for each of the times that has none near it."""
    clocks = [each.clock for each in moments]

    def is_alone(time: float) -> bool:
        place = bisect_left(clocks, time - _NEAR)
        return place == len(clocks) or clocks[place] > time + _NEAR

    return sorted(
        [*moments, *map(Moment, dict.fromkeys(filter(is_alone, times)))], key=lambda each: each.clock
    )
