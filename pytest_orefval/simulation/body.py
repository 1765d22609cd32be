"""A body turns insulin and food into glucose. Hovorka's model is inside each."""

import math
from random import Random
from typing import Protocol

from pytest_orefval.oref.schedules import local_minute, value_at
from pytest_orefval.oref.state import doses_under
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.hovorka import Hovorka
from pytest_orefval.simulation.population import RESTING_GLUCOSE, Adult
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEPS, STEPS_AN_HOUR, Script

# Glucose follows the script's trend for the last 45 minutes, and is eased on to it before that.
_SCRIPTED_STEPS, _EASED_STEPS = 9, 27
_SPREAD_OF_A_DAY, _DAILY_SWING = 0.1, 0.15


class Body(Protocol):
    @property
    def glucose(self) -> float:
        """This is the glucose in the blood, in mg/dL, which a sensor only estimates."""

    @property
    def sensed(self) -> float:
        """A flawless sensor would read this."""

    def advance(self, step: int, rate: float, bolus: float, grams: float) -> None:
        """Live through a step at this basal rate, with this bolus and these carbs at its start."""


class AdultBody:
    """It rests until the case's clock. From then on its sensitivity strays from what the settings expect."""

    def __init__(self, case: Case, adult: Adult, glucose: float) -> None:
        self._case, self._adult, rng = case, adult, Random(f"{case.seed} body")
        self._level, self._phase = rng.lognormvariate(0, _SPREAD_OF_A_DAY), rng.random()
        self._effort = {step: effort for during, effort in case.script.exercise for step in during.steps}
        self._model = Hovorka(adult.physiology.adjusted(1 / self._need(LAST)), RESTING_GLUCOSE)
        self._model.glucose = glucose

    @property
    def glucose(self) -> float:
        return self._model.glucose

    @property
    def sensed(self) -> float:
        return self._model.under_the_skin

    def advance(self, step: int, rate: float, bolus: float, grams: float) -> None:
        if step >= LAST:
            swing = 1 + _DAILY_SWING * math.sin(math.tau * (step / STEPS + self._phase))
            sensitivity = self._level * swing / self._need(step)
            self._model.physiology = self._adult.physiology.adjusted(sensitivity, self._effort.get(step, 0))
            self._model.advance(STEP_MINUTES, rate, bolus, grams, steps=STEP_MINUTES)

    def _need(self, step: int) -> float:
        return value_at(self._adult.need, local_minute(self._case.zone, self._case.times[step]))


class SimpleBody:
    """It does what the person's settings expect, but for a drift and the script's resistance."""

    def __init__(self, case: Case) -> None:
        self._case, self._random = case, Random(f"{case.seed} body").random
        self._insulin, self._scripted = doses_under(case.profile), _scripted_glucose(case.script)
        # Autosens reads a steady rise between meals as this share of the highest basal rate missing.
        self._shortfall = (case.script.resistance - 1) * max(case.person.setup.basal.values()) / STEPS_AN_HOUR
        self._digested_share = STEP_MINUTES / (35 + 20 * self._random())
        self._in_stomach = self._in_gut = self._drift = 0.0
        self.glucose = 90 + 70 * self._random()
        self.insulin_on_board = self.carbs_on_board = self.fall_from_insulin = 0.0

    @property
    def sensed(self) -> float:
        return self.glucose

    def advance(self, step: int, rate: float, bolus: float, grams: float) -> None:
        units = rate / STEPS_AN_HOUR + bolus
        basal, isf, carb_ratio, _ = self._case.therapy[step]
        net, before = units - basal / STEPS_AN_HOUR, self.insulin_on_board
        self._insulin.add(STEP_MINUTES * step, net)
        self.insulin_on_board = self._insulin.at(STEP_MINUTES * (step + 1))[0]
        self.fall_from_insulin = isf * (before + net - self.insulin_on_board)
        self._drift = 0.9 * self._drift + 2.4 * self._random() - 1.2
        rise = (self._digest(grams) / carb_ratio + self._shortfall) * isf
        glucose = self.glucose + rise + self._drift - self.fall_from_insulin
        if not 70 < glucose < 300:
            glucose += ((70 if glucose < 100 else 300) - glucose) / 3  # The liver or the kidneys step in.
        if step + 1 in self._scripted:
            weight = min(1, (step + 1 - LAST + _SCRIPTED_STEPS + _EASED_STEPS) / _EASED_STEPS)
            glucose += (self._scripted[step + 1] - glucose) * weight**2
        self.glucose = glucose

    def _digest(self, grams: float) -> float:
        """Return the grams that reach the blood. Nobody counts their carbs exactly."""
        if grams:
            self._in_stomach += grams * (0.8 + 0.5 * self._random())
        moved, absorbed = self._in_stomach * self._digested_share, self._in_gut * self._digested_share
        self._in_stomach -= moved
        self._in_gut += moved - absorbed
        self.carbs_on_board = self._in_stomach + self._in_gut
        return absorbed


def _scripted_glucose(script: Script) -> dict[int, float]:
    if script.glucose is None:
        return {}
    turned_ago, turn = script.turn or (0, 0)
    by_step = {LAST: script.glucose}
    for ago in range(_SCRIPTED_STEPS + _EASED_STEPS):
        slope = (script.trend - (turn if ago >= turned_ago else 0)) * 0.7 ** max(0, ago - _SCRIPTED_STEPS)
        by_step[LAST - ago - 1] = min(420, max(35, by_step[LAST - ago] - slope))
    return by_step
