"""A day of a simple body under a simple closed loop. It makes plausible data, and is no model to dose by."""

from dataclasses import dataclass, field
from itertools import cycle
from random import Random

from pytest_orefval.oref.profile import PumpSetup
from pytest_orefval.oref.schedules import Schedule, value_at
from pytest_orefval.synth.scenarios import (
    LAST,
    STEP_SECONDS,
    STEPS,
    Scenario,
    Script,
    local_minute,
    write_script,
)

PUMP_STEP = 0.05

TEMP_MINUTES = 30
_TEMP_STEPS = TEMP_MINUTES * 60 // STEP_SECONDS
_STEPS_AN_HOUR = 3600 // STEP_SECONDS


def _to_pump_step(amount: float) -> float:
    return round(round(amount / PUMP_STEP) * PUMP_STEP, 2)


class Therapy(PumpSetup):
    """One simulated person's settings."""

    def __init__(self, rng: Random) -> None:
        # The usual rules of thumb tie every setting to the daily dose.
        daily_dose = rng.uniform(24, 70)
        basal = _schedule(rng, rng.randint(4, 10), daily_dose / 48, PUMP_STEP)
        isf = _schedule(rng, rng.randint(3, 6), 1800 / daily_dose, 1)
        carb_ratio = _schedule(rng, rng.randint(3, 5), 480 / daily_dose, 0.5)
        target: Schedule = {
            0: rng.choice((110, 115)),
            rng.choice((360, 420)): rng.choice((95, 100)),
            1290: 105,
        }
        action_hours = rng.choice((6, 7, 9, 10))
        self.peak_minutes = rng.choice((55, 75))
        max_basal = round(max(basal.values()) * rng.uniform(2.5, 4), 1)
        super().__init__(basal, isf, carb_ratio, target, action_hours, max_basal)
        self.max_iob = round(daily_dose / 6)
        self.microboluses = rng.random() < 0.7
        self.dynamic_isf = rng.random() < 0.4
        self.sigmoid = rng.random() < 0.3


def _schedule(rng: Random, length: int, typical: float, step: float) -> Schedule:
    starts = [0, *sorted(rng.sample(range(90, 1380, 30), length - 1))]
    # Neighbours lie on opposite sides of the typical value, so that the wrong zone shows.
    values = (typical * (1 + side * rng.uniform(0.06, 0.22)) for side in cycle((-1, 1)))
    return {start: round(round(next(values) / step) * step, 2) for start in starts}


@dataclass
class Step:
    """A sensor reading, and what was done in the five minutes after it."""

    time: float
    glucose: int | None  # None when the sensor gave nothing
    scheduled: float  # U/h
    rate: float = 0.0  # U/h, as delivered
    temp: float | None = None  # U/h, if a temp basal was started
    bolus: float = 0.0
    microbolus: float = 0.0
    carbs: int = 0
    carbs_on_board: float = 0.0
    deviation: float = 0.0  # mg/dL of the last change that insulin does not explain

    @property
    def net_basal(self) -> float:
        """Units delivered above the schedule."""
        return (self.rate - self.scheduled) / _STEPS_AN_HOUR

    @property
    def temp_time(self) -> float:
        return round(self.time + 3.25, 3)

    @property
    def bolus_time(self) -> float:
        return round(self.time + 6.5, 3)


@dataclass
class Day:
    zone: str
    therapy: Therapy
    script: Script
    resistance: float  # above 1, insulin does less than the settings expect
    steps: list[Step] = field(default_factory=list)

    @property
    def clock(self) -> float:
        return self.script.clock

    @property
    def minute(self) -> int:
        return local_minute(self.zone, self.clock)


@dataclass
class Absorption:
    """Two compartments in a row: the effect rises to a peak, then tails off."""

    peak_minutes: float
    waiting: float = 0.0
    acting: float = 0.0

    @property
    def on_board(self) -> float:
        return self.waiting + self.acting

    def advance(self, added: float) -> float:
        """Take in `added`, and return how much takes effect in this step."""
        share = STEP_SECONDS / 60 / self.peak_minutes
        self.waiting += added
        moved, used = self.waiting * share, self.acting * share
        self.waiting -= moved
        self.acting += moved - used
        return used


def simulate(rng: Random, zone: str, scenario: Scenario) -> Day:
    day = Day(zone, Therapy(rng), write_script(rng, zone, scenario), resistance=rng.uniform(0.85, 1.15))
    return _Simulation(rng, day).run()


class _Simulation:
    def __init__(self, rng: Random, day: Day) -> None:
        self.rng, self.day, self.therapy, self.script = rng, day, day.therapy, day.script
        self.insulin = Absorption(day.therapy.peak_minutes)
        self.gut = Absorption(rng.uniform(35, 55))
        self.glucose = rng.uniform(90, 170)
        self.drift = self.deviation = 0.0
        self.temp_rate, self.temp_ends = 0.0, 0
        self.events, self.events_a_step = 0, rng.uniform(470, 505) / STEPS

    def run(self) -> Day:
        last_reading = self.day.clock - self.rng.uniform(10, 60)
        for index in range(STEPS):
            time = round(last_reading - (LAST - index) * STEP_SECONDS + self.rng.uniform(-0.8, 0.8), 3)
            minute = local_minute(self.day.zone, time)
            step = Step(time, self._read_sensor(index), value_at(self.therapy.basal, minute))
            step.deviation, step.carbs_on_board = self.deviation, self.gut.on_board
            self.day.steps.append(step)
            # What to do after the last reading is the question that the record asks.
            if index < LAST:
                isf, carb_ratio = (
                    value_at(self.therapy.isf, minute),
                    value_at(self.therapy.carb_ratio, minute),
                )
                target = self.script.temp_target_at(index) or value_at(self.therapy.target, minute)
                self._eat(index, step, carb_ratio)
                self._run_pump(index, step, isf, carb_ratio, target)
                self._live(index, step, isf, carb_ratio)
        return self.day

    def _read_sensor(self, index: int) -> int | None:
        if index in self.script.unread:
            return None
        if index in self.script.stuck:
            return self.script.pushed_to
        return min(400, max(40, round(self.glucose + self.rng.uniform(-2, 2))))

    def _eat(self, index: int, step: Step, carb_ratio: float) -> None:
        step.carbs = self.script.meals.get(index, 0)
        if step.carbs and index not in self.script.suspended:
            step.bolus = _to_pump_step(step.carbs / carb_ratio * self.rng.uniform(0.6, 0.95))
        scripted = index in self.script.pushed or index in self.script.stuck
        if self.glucose < 62 and self.gut.on_board < 5 and not (step.carbs or scripted):
            step.carbs = 15  # treating a low

    def _run_pump(self, index: int, step: Step, isf: float, carb_ratio: float, target: float) -> None:
        if index in self.script.suspended:
            self.temp_ends = index
            return
        if index in self.script.stuck:
            # Far too much insulin for the reading, so that an algorithm which trusts it cuts the basal.
            if index == LAST - 4:
                step.bolus = _to_pump_step(max(1, 200 / isf - self.insulin.on_board))
            self._start_temp(index, step, _to_pump_step(min(self.therapy.max_basal, 2.2 * step.scheduled)))
        elif step.glucose is not None:
            uncovered = (self.gut.on_board + step.carbs) / carb_ratio - self.insulin.on_board - step.bolus
            self._loop(index, step, (step.glucose + 4 * self.drift - target) / isf + uncovered)
        step.rate = self.temp_rate if index < self.temp_ends else step.scheduled
        self.events += bool(step.bolus or step.microbolus)

    def _loop(self, index: int, step: Step, needed: float) -> None:
        needed = min(needed, self.therapy.max_iob - self.insulin.on_board)
        if self.glucose < 75:
            needed = -step.scheduled
        if self.therapy.microboluses and needed > 4 * PUMP_STEP and not step.bolus:
            step.microbolus = _to_pump_step(min(needed, step.scheduled) / 2)
            needed -= step.microbolus
        rate = _to_pump_step(min(self.therapy.max_basal, max(0, step.scheduled + 1.5 * needed)))
        # Commands are paced so that the history has the length of a real one.
        if self.events < self.events_a_step * index or index >= self.temp_ends or rate == 0 < self.temp_rate:
            self._start_temp(index, step, rate)

    def _start_temp(self, index: int, step: Step, rate: float) -> None:
        step.temp = self.temp_rate = rate
        self.temp_ends = index + _TEMP_STEPS
        self.events += 2

    def _live(self, index: int, step: Step, isf: float, carb_ratio: float) -> None:
        insulin_effect = -isf * self.insulin.advance(step.net_basal + step.bolus + step.microbolus)
        carb_effect = self.gut.advance(step.carbs * self.rng.uniform(0.8, 1.35)) * isf / carb_ratio
        basal_shortfall = (self.day.resistance - 1) * step.scheduled / _STEPS_AN_HOUR * isf
        self.drift = 0.9 * self.drift + self.rng.uniform(-1.2, 1.2)
        change = insulin_effect / self.day.resistance + carb_effect + basal_shortfall + self.drift
        if index + 1 in self.script.pushed:
            steps_left = self.script.pushed.stop - index - 1
            change += (self.script.pushed_to - self.glucose - change * min(steps_left, 4)) / steps_left
        elif self.glucose < 70:
            change += (70 - self.glucose) / 5  # the liver's answer to a low
        self.glucose += change
        self.deviation = change - insulin_effect
