"""A case is all that is settled before a day is lived."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_orefval.oref.app import preferences_under
from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import profile_at
from pytest_orefval.oref.schedules import local_minute, value_at
from pytest_orefval.oref.settings import PEAK, peak_minutes
from pytest_orefval.simulation.person import Person
from pytest_orefval.simulation.script import LAST, STEP_SECONDS, STEPS, Script, TempTarget


class Therapy(NamedTuple):
    """These values of the person's schedules are in force at one time."""

    basal: float
    isf: float
    carb_ratio: float
    target: float


@dataclass(frozen=True)
class Case:
    zone: str
    clock: float
    """This is just after the reading of the step LAST."""
    person: Person
    script: Script
    seed: int
    """It decides the detail: ids, the sensor's scatter, and how each meal turns out."""

    def unusual(self) -> list[str]:
        """Put into words the zone, and all that is not as in the plainest case."""
        departures = self.person.unusual() | self.script.unusual()
        return [self.zone, *(f"{name}={value}" for name, value in departures.items())]

    @cached_property
    def times(self) -> list[float]:
        """Each step starts with a reading at this time. What the pump does comes a few seconds later."""
        last = round(1000 * self.clock) - 1000 * self.script.seconds_since_reading
        return [
            (last - 1000 * STEP_SECONDS * ago) / 1000 for ago in range(LAST, -1 - self.script.steps_ahead, -1)
        ]

    @cached_property
    def therapy(self) -> list[Therapy]:
        """There is one for each step, with any temp target in place of the scheduled one."""
        times, zone = self.times, self.zone
        offset = local_minute(zone, times[0]) - int(times[0] // 60)
        minutes = [(offset + int(time // 60)) % 1440 for time in times]
        if minutes[-1] != local_minute(zone, times[-1]):  # The clocks change. Asking for each time is slow.
            minutes = [local_minute(zone, time) for time in times]
        changes = {start for schedule in self.person.setup.schedules for start in schedule}
        by_half_hour: list[Therapy] = []
        for minute in range(0, 1440, 30):
            by_half_hour.append(self._scheduled(minute) if minute in changes else by_half_hour[-1])
        by_step = [by_half_hour[minute // 30] for minute in minutes]
        for target in (self.script.earlier_temp_target, self.script.temp_target):
            if target and not target.is_cancelled:
                for step in range(LAST - target.ago, min(STEPS, LAST - target.ago + target.length)):
                    by_step[step] = Therapy(*by_step[step][:3], target.glucose)
        return by_step

    @cached_property
    def at_clock(self) -> Therapy:
        return self._scheduled(local_minute(self.zone, self.clock))

    def _scheduled(self, minute: int) -> Therapy:
        return Therapy(*(value_at(schedule, minute) for schedule in self.person.setup.schedules))

    @cached_property
    def temp_target(self) -> TempTarget | None:
        """This one is running at the clock."""
        target = self.script.temp_target
        return target if target and 0 <= target.ago < target.length and not target.is_cancelled else None

    @cached_property
    def adjusted_preferences(self) -> Json:
        target = self.temp_target
        return preferences_under(
            self.person.preferences, target and target.glucose, target and target.half_basal_target
        )

    @cached_property
    def profile(self) -> Json:
        """The app makes this one at the clock."""
        settings = self.adjusted_preferences | {PEAK: peak_minutes(self.adjusted_preferences)}
        target = self.temp_target.glucose if self.temp_target else None
        return profile_at(local_minute(self.zone, self.clock), self.person.setup, settings, target)
