"""This module works out how much more insulin the pump gives after B's determination than after A's."""

from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from pytest_orefval.base.values import change, unbounded
from pytest_orefval.oref.determination import Determination
from pytest_orefval.oref.dosing_inputs import DosingInputs

HALF_HOUR = Decimal(30)

_MOST_MINUTES = Decimal(24 * 60)


class Extra(NamedTuple):
    """The amounts are in U, and assume that no later determination follows. Below 0, B gives less."""

    in_half_hour: Decimal
    in_all: Decimal | None
    """It runs until the last temp basal has ended."""
    minutes: Decimal
    zero_temps: list[bool]
    """It says whether each side's pump then runs one, and is empty if they send the same temp basal."""


class _UnknownError(Exception):
    """It depends on an input that we do not have."""


def extra_insulin(a: Determination, b: Determination, inputs: DosingInputs | None) -> Extra | None:
    with unbounded():
        try:
            basal = _Basal(a, b, inputs)
            in_half_hour = change(a.units, b.units) + basal.extra(Decimal(0), HALF_HOUR)
        except _UnknownError:
            return None
        if not in_half_hour.is_finite():
            return None
        in_all = None
        with suppress(_UnknownError):
            in_all = in_half_hour + basal.extra(HALF_HOUR, basal.end)
        return Extra(in_half_hour, in_all, basal.end, basal.zero_temps)


class _Temp(NamedTuple):
    rate: Decimal
    minutes: Decimal
    is_percent: bool = False


class _Basal:
    def __init__(self, a: Determination, b: Determination, inputs: DosingInputs | None) -> None:
        self._inputs = inputs
        is_same = (a.temp, a.cancels) == (b.temp, b.cancels)
        self._temps = [] if is_same else [self._temp_after(a), self._temp_after(b)]
        self.end = min(_MOST_MINUTES, max([HALF_HOUR, *(temp.minutes for temp in self._temps)]))

    @property
    def zero_temps(self) -> list[bool]:
        return [temp.rate == 0 < temp.minutes for temp in self._temps]

    def extra(self, start: Decimal, end: Decimal) -> Decimal:
        total = Decimal(0)
        cuts = sorted({start, end, *(temp.minutes for temp in self._temps if start < temp.minutes < end)})
        for first, last in pairwise(cuts) if self._temps else ():
            a, b = (temp if temp.minutes >= last else None for temp in self._temps)
            if a or b:
                total += change(self._delivered(a, first, last), self._delivered(b, first, last))
        return total / 60

    def _temp_after(self, side: Determination) -> _Temp:
        if side.temp and not side.temp.is_percent:
            return _Temp(*side.temp)
        if side.cancels:
            return _Temp(Decimal(0), Decimal(0))
        if side.temp or not (running := self._inputs and self._inputs.running_temp):
            raise _UnknownError
        return _Temp(_exact(running.rate), _exact(running.minutes), running.is_percent)

    def _delivered(self, temp: _Temp | None, first: Decimal, last: Decimal) -> Decimal:
        """The result is in U/h times minutes."""
        if temp and not temp.is_percent:
            return temp.rate * (last - first)
        if not (self._inputs and self._inputs.schedule and self._inputs.clock is not None):
            raise _UnknownError
        clock = round(self._inputs.clock)
        stretches = self._inputs.schedule.stretches(clock + float(first) * 60, clock + float(last) * 60)
        scheduled = sum(
            (_exact(rate) * _exact(round(end - start, 3)) for start, end, rate in stretches), Decimal(0)
        )
        return scheduled / 60 * (temp.rate / 100 if temp else 1)


def _exact(value: float) -> Decimal:
    """Keep the digits that the record has."""
    return Decimal(repr(value))
