"""A payload is read part by part, and only as far as it is asked for."""

from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import msgspec

from pytest_orefval.oref.logs import CarbEntry, Reading
from pytest_orefval.oref.payloads import Json, Part, Payload, instant, number, part_of
from pytest_orefval.oref.profile import HAS_TEMP_TARGET, TARGET_RANGE, basal_entries
from pytest_orefval.oref.pump import Event
from pytest_orefval.oref.schedules import BASAL_RATES, BasalSchedule, basal_rates
from pytest_orefval.oref.state import Meal

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_Kind = TypeVar("_Kind")
_NO_OBJECT: Any = float | str | bool | list[Any] | None


class RunningTemp(NamedTuple):
    rate: float
    minutes: float
    is_percent: bool


class _Iob(msgspec.Struct, gc=False):
    iob: float


class Inputs:
    """None stands for what the record lacks, or has in a form that cannot be read."""

    def __init__(self, payload: Payload, zone: str) -> None:
        self.payload, self.zone = payload, zone
        self._sections: dict[str, Json] = {}

    def has(self, part: str) -> bool:
        return part in self.payload and self.payload[part] != msgspec.Raw(b"null")

    def section(self, part: str) -> Json:
        if part not in self._sections:
            self._sections[part] = part_of(self.payload, part, Json) or {}
        return self._sections[part]

    def log(self, part: str, kind: type[_Kind]) -> list[_Kind] | None:
        """An entry that is no object counts as an empty one."""
        entries = part_of(self.payload, part, list[kind | _NO_OBJECT])  # type: ignore[valid-type]
        return entries and [entry if isinstance(entry, kind) else kind() for entry in entries]

    @cached_property
    def clock(self) -> float | None:
        return instant(part_of(self.payload, Part.CLOCK, object))

    @property
    def profile(self) -> Json:
        return self.section(Part.PROFILE)

    def setting(self, name: str, default: float | None = None) -> float | None:
        return default if self.profile.get(name) is None else number(self.profile[name])

    @property
    def scheduled_rate(self) -> float | None:
        return self.setting(BASAL_RATES.present)

    @property
    def target(self) -> float | None:
        return self.setting(TARGET_RANGE[0])

    @property
    def has_temp_target(self) -> bool:
        return bool(self.profile.get(HAS_TEMP_TARGET))

    @cached_property
    def schedule(self) -> BasalSchedule | None:
        rates = basal_rates(basal_entries(self.profile) or part_of(self.payload, Part.BASAL, object))
        if rates is None and self.scheduled_rate is not None:
            rates = {0: self.scheduled_rate}
        return BasalSchedule(rates, self.zone) if rates else None

    @cached_property
    def history(self) -> list[Event] | None:
        return self.log(Part.HISTORY, Event)

    @cached_property
    def carbs(self) -> list[CarbEntry] | None:
        return self.log(Part.CARBS, CarbEntry)

    @cached_property
    def readings(self) -> list[Reading] | None:
        return part_of(self.payload, Part.GLUCOSE, list[Reading])

    @cached_property
    def meal(self) -> Meal | None:
        return part_of(self.payload, Part.MEAL, Meal)

    @property
    def autosens_ratio(self) -> float | None:
        return number(self.section(Part.AUTOSENS).get("ratio"))

    @cached_property
    def running_temp(self) -> RunningTemp | None:
        temp = self.section(Part.CURRENT_TEMP)
        rate, minutes = number(temp.get("rate")), number(temp.get("duration"))
        if minutes is None or (rate is None and minutes > 0):
            return None
        return RunningTemp(rate or 0, max(0, minutes), temp.get("temp") == "percent")

    @cached_property
    def iob(self) -> float | None:
        forecast = part_of(self.payload, Part.IOB, list[_Iob])
        now = forecast[0] if forecast else part_of(self.payload, Part.IOB, _Iob)
        return now.iob if now else None
