"""What a determination's record says about its dose. Each part is read only if it is asked for."""

from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from pytest_orefval.oref.payloads import Payload, instant, number, part_of, payload_of
from pytest_orefval.oref.pump import BasalSchedule
from pytest_orefval.oref.record import Input

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# oref averages the readings that lie this close to the newest.
_SECONDS_AS_ONE_READING = 150


class RunningTemp(NamedTuple):
    rate: float
    minutes: float
    is_percent: bool


class Glucose(NamedTuple):
    value: float
    minutes_old: float | None


class _Reading(msgspec.Struct, gc=False):
    glucose: float | None = None
    sgv: float | None = None
    date: float | None = None
    seconds: float | str | None = msgspec.field(default=None, name="dateString")


class _Iob(msgspec.Struct, gc=False):
    iob: float


class DosingInputs:
    """None stands for what the record lacks, or has in a form that cannot be read."""

    def __init__(self, entry: Input) -> None:
        self._entry = entry
        self._sections: dict[str, dict[str, Any]] = {}

    @cached_property
    def _payload(self) -> Payload:
        return payload_of(self._entry)

    def section(self, name: str) -> dict[str, Any]:
        if name not in self._sections:
            self._sections[name] = part_of(self._payload, name, dict[str, Any]) or {}
        return self._sections[name]

    @cached_property
    def profile(self) -> dict[str, Any]:
        return self.section("profile")

    def setting(self, name: str, default: float | None = None) -> float | None:
        return default if self.profile.get(name) is None else number(self.profile[name])

    @cached_property
    def clock(self) -> float | None:
        return instant(part_of(self._payload, "clock", object))

    @cached_property
    def schedule(self) -> BasalSchedule | None:
        for entries in (
            self.profile.get("basalprofile") or part_of(self._payload, "basalProfile", object),
            [{"minutes": 0, "rate": self.setting("current_basal")}],
        ):
            if schedule := BasalSchedule.of(entries, self._entry.record.timezone):
                return schedule
        return None

    @cached_property
    def running_temp(self) -> RunningTemp | None:
        temp = self.section("currentTemp")
        rate, minutes = number(temp.get("rate")), number(temp.get("duration"))
        if minutes is None or (rate is None and minutes > 0):
            return None
        return RunningTemp(rate or 0, max(0, minutes), temp.get("temp") == "percent")

    @cached_property
    def allows_microbolus(self) -> bool | None:
        return part_of(self._payload, "microBolusAllowed", bool)

    @cached_property
    def iob(self) -> float | None:
        forecast = part_of(self._payload, "iob", list[_Iob])
        now = forecast[0] if forecast else part_of(self._payload, "iob", _Iob)
        return now.iob if now else None

    @cached_property
    def glucose(self) -> Glucose | None:
        """The newest reading, or the highest of those that count as one with it."""
        readings = [
            (each.date / 1000 if each.date else instant(each.seconds), value)
            for each in part_of(self._payload, "glucose", list[_Reading]) or ()
            if (value := each.glucose or each.sgv)
        ]
        if not (dated := [(time, value) for time, value in readings if time is not None]):
            return Glucose(readings[0][1], None) if readings else None
        newest = max(dated)[0]
        highest = max(value for time, value in dated if newest - time <= _SECONDS_AS_ONE_READING)
        return Glucose(highest, None if self.clock is None else (self.clock - newest) / 60)
