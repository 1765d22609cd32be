"""Virtual adults, each with a body of their own and the settings that suit it.

The spread of the bodies is after that of McGill's simulator. Nobody has validated this population.
"""

import math
from functools import lru_cache
from random import Random
from typing import NamedTuple

from pytest_orefval.oref import settings
from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import PumpSetup
from pytest_orefval.oref.schedules import Schedule
from pytest_orefval.oref.settings import SETTINGS, Limits
from pytest_orefval.simulation.hovorka import Hovorka, Physiology, largest_with
from pytest_orefval.simulation.person import Person
from pytest_orefval.simulation.script import STEP_MINUTES, STEPS_AN_HOUR

RESTING_GLUCOSE = 110

# These are the standard deviations of each parameter's logarithm, between the weight and the absorbed share.
_SPREADS = (0.2, 0.1, 0.4, *[0.4] * 6, 0.2, 0.2, 0.2, 0.05, 0.05)
_ZONES = ("America/Chicago", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney")
_TARGETS: tuple[Schedule, ...] = ({0: 100}, {0: 110, 420: 100}, {0: 105, 360: 95, 1320: 105})
_ALWAYS: Json = {"enableSMB_always": True}
_DYNAMIC: Json = {**_ALWAYS, "useNewFormula": True}
# People take these in turn, so that any twelve have them all.
_KINDS_OF_USER: tuple[Json, ...] = (
    _ALWAYS,
    _DYNAMIC,
    {**_ALWAYS, "sensitivity_raises_target": True, "bolus_increment": 0.1},
    {**_DYNAMIC, "sigmoid": True},
    {**_ALWAYS, "maxSMBBasalMinutes": 45, "maxUAMSMBBasalMinutes": 45},
    {"enableSMB_with_COB": True, "enableSMB_after_carbs": True, "enableSMB_high_bg": True},
    {**_ALWAYS, "high_temptarget_raises_sensitivity": True},
    {**_DYNAMIC, "tddAdjBasal": True},
    {**_ALWAYS, "resistance_lowers_target": True},
    {**_ALWAYS, "maxSMBBasalMinutes": 60},
    {**_DYNAMIC, "sigmoid": True, "bolus_increment": 0.1},
    {},
)


class Needs(NamedTuple):
    basal: float
    isf: float
    carb_ratio: float


class Adult(NamedTuple):
    physiology: Physiology
    need: Schedule
    """The body needs so many times its average insulin, by the time of day. The settings allow for it."""
    person: Person


def zone_of(number: int) -> str:
    """People are numbered from 1. Every kind of user turns up in each zone."""
    return _ZONES[(number - 1 + (number - 1) // len(_KINDS_OF_USER)) % len(_ZONES)]


@lru_cache(maxsize=64)
def draw_adult(seed: int, number: int) -> Adult:
    rng = Random(f"adult {seed} {number}")
    physiology, needs = _suitable_body(rng)
    starts = (0, rng.choice((180, 240, 300)), rng.choice((540, 600, 660)), rng.choice((1020, 1140, 1260)))
    need: Schedule = {
        start: usual * rng.uniform(0.95, 1.05)
        for start, usual in zip(starts, (0.95, 1.1, 0.95, 1), strict=True)
    }
    daily_dose = 24 * needs.basal + 200 / needs.carb_ratio
    basal, isf, carb_ratio = (
        {start: limits.nearest(average * factor**power) for start, factor in need.items()}
        for average, limits, power in zip(
            needs, (settings.BASAL_RATE, settings.ISF, settings.CARB_RATIO), (1, -1, -1), strict=True
        )
    )
    target = rng.choice(_TARGETS)
    max_basal = Limits(0.5, 30, 0.5).nearest(4 * needs.basal)
    setup = PumpSetup(basal, isf, carb_ratio, target, rng.choice((6, 6, 7, 9)), max_basal)
    preferences = {name: each.default for name, each in SETTINGS.items() if each.preference}
    preferences |= {"max_iob": round(daily_dose / 6), "enableUAM": True, "bolus_increment": 0.05}
    preferences["curve"] = "ultra-rapid" if physiology.insulin_minutes < 48 else "rapid-acting"
    # With this, logarithmic dynamic ISF equals the scheduled one at rest.
    neutral = 1800 / (needs.isf * daily_dose * math.log(RESTING_GLUCOSE / 55 + 1))
    preferences["adjustmentFactor"] = settings.RANGES["adjustmentFactor"].nearest(neutral)
    kind = _KINDS_OF_USER[(number - 1) % len(_KINDS_OF_USER)]
    return Adult(physiology, need, Person(setup, preferences | kind, daily_dose))


@lru_cache(maxsize=4)
def needs_of(physiology: Physiology) -> Needs:
    """The ISF is the deepest fall after 1 U, and the carb ratio the strongest that leaves 100 mg/dL."""

    def lowest(start: float, bolus: float, grams: float, from_hour: int) -> float:
        body, levels = Hovorka(physiology, start), []
        for step in range(6 * STEPS_AN_HOUR):
            body.advance(STEP_MINUTES, body.basal, *((bolus, grams) if step == 0 else ()))
            levels.append(body.glucose)
        return min(levels[from_hour * STEPS_AN_HOUR :])

    bolus = largest_with(lambda units: lowest(RESTING_GLUCOSE, units, 50, 2) >= 100, 16, 9)
    return Needs(Hovorka(physiology, RESTING_GLUCOSE).basal, 160 - lowest(160, 1, 0, 0), 50 / bolus)


def _suitable_body(rng: Random) -> tuple[Physiology, Needs]:
    """The parameters are drawn one by one, so some bodies are no adult's with type 1 diabetes."""
    while True:
        spread = (
            median * rng.lognormvariate(0, sd) for median, sd in zip(Physiology()[1:], _SPREADS, strict=False)
        )
        physiology = Physiology(rng.uniform(45, 95), *spread)
        if 0.8 * physiology.liver_output >= physiology.brain_uptake:
            needs = needs_of(physiology)
            if 0.3 <= needs.basal <= 2.2 and 15 <= needs.isf <= 120 and 4 <= needs.carb_ratio <= 30:
                return physiology, needs
