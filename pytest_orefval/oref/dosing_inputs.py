"""A determination's record says what its dose is held against."""

from functools import cached_property
from typing import NamedTuple

from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import Part, Payload, part_of, payload_of
from pytest_orefval.oref.record import Input

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# oref averages the readings that lie this close to the newest.
_SECONDS_AS_ONE_READING = 150


class Glucose(NamedTuple):
    value: float
    minutes_old: float | None


class DosingInputs(Inputs):
    """The record is not even taken apart until something is asked of it."""

    def __init__(self, entry: Input) -> None:
        self._entry, self.zone, self._sections = entry, entry.record.timezone, {}

    @cached_property
    def payload(self) -> Payload:  # type: ignore[override]
        return payload_of(self._entry)

    @cached_property
    def allows_microbolus(self) -> bool | None:
        return part_of(self.payload, Part.MICROBOLUS_ALLOWED, bool)

    @cached_property
    def pump_rates(self) -> list[float]:
        return part_of(self.payload, Part.PUMP_RATES, list[float]) or []

    @cached_property
    def glucose(self) -> Glucose | None:
        """This is the newest reading, or the highest of those that count as one with it."""
        readings = [(each.time, level) for each in self.readings or () if (level := each.level)]
        if not (dated := [(time, level) for time, level in readings if time is not None]):
            return Glucose(readings[0][1], None) if readings else None
        newest = max(dated)[0]
        highest = max(level for time, level in dated if newest - time <= _SECONDS_AS_ONE_READING)
        return Glucose(highest, None if self.clock is None else (self.clock - newest) / 60)
