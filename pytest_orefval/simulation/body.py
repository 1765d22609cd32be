"""A body turns insulin and food into glucose. Hovorka's model is inside each."""

import math
from random import Random
from typing import Protocol

from pytest_orefval.oref.schedules import local_minute, value_at
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.hovorka import Hovorka, Physiology
from pytest_orefval.simulation.population import RESTING_GLUCOSE, Adult, needs_of
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEPS, Script

# Glucose follows the script's trend for the last 45 minutes, and is eased on to it before that.
_SCRIPTED_STEPS, _EASED_STEPS = 9, 27
# The settings of the wide mix need not suit one another. Scaled, a step has at most this U/h, U and g.
_MOST = (20, 30, 300)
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


class FittedBody:
    """The median adult stands in for a person of any size, by scaling insulin and food to their settings.

    So it does what those expect, but for a drift and the script's resistance.
    """

    def __init__(self, case: Case) -> None:
        self._case, self._random = case, Random(f"{case.seed} body").random
        self._scripted, self._needs = _scripted_glucose(case.script), needs_of(Physiology())
        self._model, self._drift = Hovorka(Physiology(), RESTING_GLUCOSE), 0.0
        self._model.glucose = 90 + 70 * self._random()
        # Autosens reads a steady rise between meals as this share of the highest basal rate missing.
        self._shortfall = (case.script.resistance - 1) * max(case.person.setup.basal.values())

    @property
    def glucose(self) -> float:
        return self._model.glucose

    sensed = glucose

    def advance(self, step: int, rate: float, bolus: float, grams: float) -> None:
        (basal, isf, carb_ratio, _), needs, model = self._case.therapy[step], self._needs, self._model
        per_unit = isf / needs.isf
        # Nobody counts their carbs exactly.
        eaten = grams and grams * (0.8 + 0.5 * self._random()) * per_unit * needs.carb_ratio / carb_ratio
        infused = max(0, needs.basal + per_unit * (rate - basal - self._shortfall))
        model.advance(
            STEP_MINUTES,
            *(min(most, each) for most, each in zip(_MOST, (infused, per_unit * bolus, eaten), strict=True)),
        )
        self._drift = 0.9 * self._drift + 2.4 * self._random() - 1.2
        glucose = model.glucose + self._drift
        if not 70 < glucose < 300:
            glucose += ((70 if glucose < 100 else 300) - glucose) / 3  # The person steps in.
        if step + 1 in self._scripted:
            weight = min(1, (step + 1 - LAST + _SCRIPTED_STEPS + _EASED_STEPS) / _EASED_STEPS)
            glucose += (self._scripted[step + 1] - glucose) * weight**2
        model.glucose = glucose


def _scripted_glucose(script: Script) -> dict[int, float]:
    if script.glucose is None:
        return {}
    turned_ago, turn = script.turn or (0, 0)
    by_step = {LAST: script.glucose}
    for ago in range(_SCRIPTED_STEPS + _EASED_STEPS):
        slope = (script.trend - (turn if ago >= turned_ago else 0)) * 0.7 ** max(0, ago - _SCRIPTED_STEPS)
        by_step[LAST - ago - 1] = min(420, max(35, by_step[LAST - ago] - slope))
    return by_step
