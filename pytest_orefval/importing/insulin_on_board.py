"""Our own sum of a record's insulin on board, which needs no revision. oref's rounding is left out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.pump import boluses, suspend_marks, temp_basals
from pytest_orefval.oref.schedules import RateSpan
from pytest_orefval.oref.settings import PEAK
from pytest_orefval.oref.state import doses_under

# A pump's steps, another insulin curve and another autosens ratio explain a gap of up to the sum of these.
_UNITS, _SHARE_OF_BOLUSES, _HOURS_OF_BASAL = 0.2, 0.12, 0.4
_SUSPENDED_BEFORE_A_RESUME = 8 * 3600
_TOP = 75 / 180


class OnBoard(NamedTuple):
    units: float
    allowance: float
    """An app that was given the same doses logs a total this near."""


def insulin_on_board(inputs: Inputs) -> OnBoard | None:
    clock, schedule, history = inputs.clock, inputs.schedule, inputs.history
    if clock is None or schedule is None or history is None:
        return None
    is_bilinear = inputs.profile.get("curve") == "bilinear"
    hours = min(24, max(3 if is_bilinear else 5, inputs.setting("dia") or 0))
    since, ratio = clock - hours * 3600, inputs.autosens_ratio or 1
    given = [(time, units) for time, units in boluses(history) if since < time <= clock]
    net = [
        ((start + end) / 2, (run.rate - ratio * scheduled) * (end - start) / 3600)
        for run in _as_run(inputs, clock)
        for start, end, scheduled in schedule.stretches(max(since, run.start), run.end)
    ]
    of_boluses, of_basal = (
        _left_of([((clock - time) / 60, units) for time, units in doses], inputs, hours)
        for doses in (given, net)
    )
    allowance = (
        _UNITS
        + _SHARE_OF_BOLUSES * sum(units for _, units in given)
        + _HOURS_OF_BASAL * schedule.rate_at(clock)
    )
    # Boluses that are nearly spent leave little room for doubt.
    return OnBoard(of_boluses + of_basal, min(allowance, 2 * _UNITS + max(1, of_boluses / 2)))


def _left_of(doses: list[tuple[float, float]], inputs: Inputs, hours: float) -> float:
    """The doses are by their age in minutes."""
    curve = inputs.profile.get("curve")
    if curve == "bilinear":  # Its activity is a triangle.
        ages = ((age / 60 / hours, units) for age, units in doses)
        return sum(units * (1 - t * t / _TOP if t < _TOP else (1 - t) ** 2 / (1 - _TOP)) for t, units in ages)
    peak = (inputs.profile.get("useCustomPeakTime") and inputs.setting(PEAK)) or (
        55 if curve == "ultra-rapid" else 75
    )
    given = sorted((-age, units) for age, units in doses)
    return doses_under({PEAK: min(120, max(35, peak)), "dia": hours}, given).at(0)[0]


def _as_run(inputs: Inputs, clock: float) -> Iterator[RateSpan]:
    """Yield each stretch in which the pump left its schedule."""
    history, suspends, began = inputs.history or [], [], None
    marks = suspend_marks(history) if inputs.profile.get("suspend_zeros_iob") else []
    if marks and marks[0][1]:
        began = clock - _SUSPENDED_BEFORE_A_RESUME
    for time, is_resume in [*marks, (clock, True)]:
        if is_resume and began is not None:
            suspends.append(RateSpan(began, min(time, clock), 0))
        began = None if is_resume else began or time
    yield from suspends
    temps = temp_basals(history)
    for temp, following in zip(temps, [*(each.start for each in temps[1:]), math.inf], strict=False):
        start, end = temp.start, min(temp.end, following, clock)
        for suspend in suspends:
            if start < suspend.end and suspend.start < end:
                yield RateSpan(start, suspend.start, temp.rate)
                start = suspend.end
        yield RateSpan(start, end, temp.rate)
