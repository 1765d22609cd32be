"""The day that leads up to a situation: a simple body under a simple loop. It is no model to dose by."""

from dataclasses import dataclass, field
from random import Random
from statistics import median
from typing import NamedTuple

from pytest_orefval.oref.schedules import value_at
from pytest_orefval.oref.settings import tidy
from pytest_orefval.synth.scenarios import LAST, STEP_SECONDS, STEPS, daily_meals, local_minute
from pytest_orefval.synth.simulation import TEMP_MINUTES, Absorption
from pytest_orefval.synth.wide.case import Case
from pytest_orefval.synth.wide.situation import Meal, Stretch

_STEP_MINUTES = STEP_SECONDS // 60
_STEPS_AN_HOUR = 60 // _STEP_MINUTES

# Glucose follows the situation's trend for the last 45 minutes, and is eased on to it before that.
_SCRIPTED_STEPS, _EASED_STEPS = 9, 27

# The app does not run autosens in every loop.
AUTOSENS_STEP = LAST - 6
_FEWEST_FOR_AUTOSENS = 72


class Temp(NamedTuple):
    rate: float
    minutes: int


class Dose(NamedTuple):
    units: float
    is_microbolus: bool = False
    is_external: bool = False


@dataclass
class Day:
    """Lists have an element for each step, and dictionaries are keyed by step."""

    case: Case
    times: list[float]
    """Of the readings. What the pump does in a step comes a few seconds later."""
    scheduled: list[float]
    scatter: list[float]
    """How far the sensor is from the truth."""
    glucose: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    temps: dict[int, Temp] = field(default_factory=dict)
    boluses: dict[int, Dose] = field(default_factory=dict)
    meals: dict[int, Meal] = field(default_factory=dict)
    suspends: list[range] = field(default_factory=list)
    unread: set[int] = field(default_factory=set)
    autosens_ratio: float = 1
    running: tuple[int, Temp] | None = None
    """The last temp that the pump started, even if the history lacks it. A suspend ends it."""


def steps_of(stretch: Stretch) -> range:
    return range(LAST - stretch.ago, LAST - stretch.ago + stretch.steps)


def simulate(case: Case) -> Day:
    return _Simulation(case).run()


def _half_hours(zone: str, times: list[float]) -> list[int]:
    """Which half hour of the local day each time lies in. Schedules change on those."""
    first = local_minute(zone, times[0]) - int(times[0] // 60)
    if (first + int(times[-1] // 60)) % 1440 == local_minute(zone, times[-1]):
        return [(first + int(time // 60)) % 1440 // 30 for time in times]
    return [local_minute(zone, time) // 30 for time in times]


class _Simulation:
    def __init__(self, case: Case) -> None:
        self.case, self.situation, self.setup = case, case.situation, case.person.setup
        self.rng = Random(case.texture)
        last = round(1000 * case.clock) - 1000 * case.situation.seconds_since_reading
        times = [(last - 1000 * STEP_SECONDS * ago) / 1000 for ago in range(LAST, -1, -1)]
        half_hours = _half_hours(case.zone, times)
        self.isf, self.carb_ratio, self.target, scheduled = (
            list(map([value_at(schedule, 30 * n) for n in range(48)].__getitem__, half_hours))
            for schedule in (self.setup.isf, self.setup.carb_ratio, self.setup.target, self.setup.basal)
        )
        random, most = Random(f"{case.texture} sensor").random, case.situation.sensor_scatter
        self.day = Day(case, times, scheduled, [most * (2 * random() - 1) for _ in times][::-1])
        self.increment: float = case.profile["bolus_increment"]
        self.max_iob: float = case.profile["max_iob"]
        self.uses_microboluses = any(on is True for name, on in case.profile.items() if "enableSMB" in name)
        self.insulin = Absorption(case.profile["insulinPeakTime"])
        self.gut = Absorption(self.rng.uniform(35, 55))
        self.rate, self.temp_ends = 0.0, 0
        self.fasting: list[float] = []
        self.is_absorbing, self.unabsorbed = False, 0.0
        self.first = STEPS - case.situation.history_steps
        # What to do after the last reading is the question that the record asks.
        self.loop_ends = LAST - (case.situation.temp_basal.ago if case.situation.temp_basal else 0)
        site_change = case.situation.site_change_ago
        self.autosens_from = (
            LAST - site_change if site_change and case.profile["rewind_resets_autosens"] else 0
        )
        self._write_script()

    def _write_script(self) -> None:
        day, situation = self.day, self.situation
        stretches = filter(None, (situation.earlier_suspend, situation.suspend))
        # The app drops a resume whose suspend it no longer has.
        day.suspends = [steps for steps in map(steps_of, stretches) if steps.start >= self.first]
        self.suspended = {step for steps in day.suspends for step in steps}
        day.unread = set(range(STEPS - situation.sensor_age_steps))
        if situation.sensor_gap:
            # The algorithm is never called without a reading.
            oldest = STEPS - situation.sensor_age_steps
            day.unread |= set(steps_of(situation.sensor_gap)) - {oldest}
        if situation.daily_meals:
            appetite = min(1.5, self.case.person.daily_dose / 48)
            for step, grams in daily_meals(self.rng, local_minute(self.case.zone, self.case.clock)).items():
                day.meals[step] = Meal(LAST - step, 1 + int(grams * appetite), self.rng.uniform(0.7, 1))
        if situation.meal:
            day.meals[LAST - situation.meal.ago] = situation.meal
        for step, meal in day.meals.items():
            self._bolus(step, meal.bolused * meal.grams / self.carb_ratio[step])
        if bolus := situation.bolus:
            units = max(self.increment, bolus.basal_hours * day.scheduled[LAST])
            self._bolus(LAST - bolus.ago, units, is_external=bolus.is_external)
        for target in filter(None, (situation.earlier_temp_target, situation.temp_target)):
            if not target.is_cancelled:
                for step in range(LAST - target.ago, min(STEPS, LAST - target.ago + target.steps)):
                    self.target[step] = target.glucose

    def _bolus(
        self, step: int, wanted: float, *, is_microbolus: bool = False, is_external: bool = False
    ) -> float:
        increments = int(min(wanted, self.setup.max_bolus) / self.increment + 1e-9)
        if increments <= 0 or step < self.first or (step in self.suspended and not is_external):
            return 0
        self.day.boluses[step] = dose = Dose(tidy(increments * self.increment), is_microbolus, is_external)
        return dose.units

    def _course(self) -> dict[int, float]:
        situation = self.situation
        turned_ago, turn = situation.turn or (0, 0)
        course = {LAST: situation.glucose}
        for ago in range(_SCRIPTED_STEPS + _EASED_STEPS):
            slope = situation.trend - (turn if ago >= turned_ago else 0)
            slope *= 0.7 ** max(0, ago - _SCRIPTED_STEPS)
            course[LAST - ago - 1] = min(420, max(35, course[LAST - ago] - slope))
        return course

    def run(self) -> Day:
        day, insulin, gut, random = self.day, self.insulin, self.gut, self.rng.random
        course = self._course()
        # Autosens reads a steady rise between meals as this share of the highest basal rate missing.
        shortfall = (self.situation.resistance - 1) * self.case.profile["max_daily_basal"] / _STEPS_AN_HOUR
        glucose, drift = 90 + 70 * random(), 0.0
        for step, isf in enumerate(self.isf):
            day.glucose.append(glucose)
            if step == AUTOSENS_STEP:
                day.autosens_ratio = self._autosens_ratio()
            fall = isf * insulin.advance(self._run_pump(step, glucose + 4 * drift))
            eaten = gut.advance(day.meals[step].grams * (0.8 + 0.5 * random()) if step in day.meals else 0)
            drift = 0.9 * drift + 2.4 * random() - 1.2
            after = glucose + (eaten / self.carb_ratio[step] + shortfall) * isf + drift - fall
            if not 70 < after < 300:
                after += ((70 if after < 100 else 300) - after) / 3  # the liver, and the kidneys
            if step + 1 in course:
                weight = min(1, (step + 1 - LAST + _SCRIPTED_STEPS + _EASED_STEPS) / _EASED_STEPS)
                after += (course[step + 1] - after) * weight**2
            self._note_deviation(step, glucose, after - glucose + fall)
            glucose = after
        return day

    def _note_deviation(self, step: int, glucose: float, deviation: float) -> None:
        """Autosens passes over meals, and over the rise that follows a meal or much insulin."""
        deviation += self.day.scatter[min(LAST, step + 1)] - self.day.scatter[step]
        if glucose < 80 and deviation > 0:
            deviation = 0
        if step in self.day.meals and self.day.meals[step].is_logged:
            self.unabsorbed += self.day.meals[step].grams
        if self.unabsorbed:
            rise = max(deviation, self.case.profile["min_5m_carbimpact"])
            self.unabsorbed = max(
                0, self.unabsorbed - rise * self.case.profile["carb_ratio"] / self.isf[step]
            )
        is_meal = self.unabsorbed > 0 or self.insulin.on_board > 2 * self.day.scheduled[step]
        self.is_absorbing = is_meal or (self.is_absorbing and deviation > 0)
        if not self.is_absorbing and step >= self.autosens_from and step not in self.day.unread:
            self.fasting.append(deviation)
        if step % 24 == 0:
            self.fasting.append(0)

    def _autosens_ratio(self) -> float:
        """The lower of the ratios over 8 and 24 hours. Few readings are padded towards neutral."""
        profile = self.case.profile
        if STEPS - len(self.day.unread) < _FEWEST_FOR_AUTOSENS:
            return 1
        padding = [0.0] * round(18 * max(0, 1 - len(self.fasting) / 96))
        deviation = min(median(self.fasting[-count:] + padding) for count in (96, STEPS))
        ratio: float = 1 + deviation * _STEPS_AN_HOUR / profile["sens"] / profile["max_daily_basal"]
        return round(min(float(profile["autosens_max"]), max(float(profile["autosens_min"]), ratio)), 2)

    def _run_pump(self, step: int, heading_for: float) -> float:
        """Return the units given beyond the schedule."""
        day, scripted, scheduled = self.day, self.situation.temp_basal, self.day.scheduled[step]
        if step in self.suspended or step < self.first:
            self.temp_ends, day.running = step, None
        elif scripted and step == self.loop_ends:
            rate = scripted.times_basal * day.autosens_ratio * day.scheduled[LAST]
            self._start_temp(step, rate, scripted.minutes, is_logged=scripted.is_logged)
        elif self.situation.loop_strength and step < self.loop_ends and step not in day.unread:
            self._loop(step, heading_for)
        rate = self.rate if step < self.temp_ends else 0 if step in self.suspended else scheduled
        day.rates.append(rate)
        return (rate - scheduled) / _STEPS_AN_HOUR + (day.boluses[step].units if step in day.boluses else 0)

    def _loop(self, step: int, heading_for: float) -> None:
        day, on_board, scheduled = self.day, self.insulin.on_board, self.day.scheduled[step]
        needed = (heading_for - self.target[step]) / self.isf[step] + self.gut.on_board / self.carb_ratio[
            step
        ]
        needed = min(self.situation.loop_strength * needed, self.max_iob) - on_board
        if heading_for < 75:
            needed = -scheduled
        elif self.uses_microboluses and needed > 4 * self.increment and step not in day.boluses:
            needed -= self._bolus(step, min(needed, scheduled) / 2, is_microbolus=True)
        rate = scheduled + 1.5 * needed if needed > -scheduled / 1.5 else 0
        if step >= self.temp_ends - 1 or abs(min(rate, self.setup.max_basal) - self.rate) > 0.1 * scheduled:
            self._start_temp(step, rate, TEMP_MINUTES)

    def _start_temp(self, step: int, rate: float, minutes: int, *, is_logged: bool = True) -> None:
        temp = Temp(round(20 * min(rate, self.setup.max_basal)) / 20, minutes)
        self.day.running = (step, temp)
        if is_logged:
            self.day.temps[step] = temp
            self.rate, self.temp_ends = temp.rate, step + minutes // _STEP_MINUTES
