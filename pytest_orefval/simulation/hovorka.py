"""Hovorka's model of glucose and insulin in type 1 diabetes (Physiological Measurement 25(4), 2004).

Time is in minutes, insulin in mU and glucose in mmol. It has no glucagon, so a depth under about 54 mg/dL
ranks two lows and predicts nothing.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

MG_DL_PER_MMOL_L = 18.016

_MMOL_PER_GRAM = 1000 / 180.16
_BRAINS_FULL_SUPPLY, _KIDNEYS_THRESHOLD, _KIDNEYS_RATE = 4.5, 9, 0.003
_SENSOR_LAG = 7


class Physiology(NamedTuple):
    """The defaults are the population's medians."""

    weight: float = 70
    liver_output: float = 0.017
    """EGP0, in mmol/kg/min."""
    brain_uptake: float = 0.011
    """F01, in mmol/kg/min."""
    tissue_return: float = 0.05
    """k12."""
    transport_onset: float = 0.0035
    disposal_onset: float = 0.055
    liver_onset: float = 0.025
    """These three are ka1 to ka3."""
    transport_sensitivity: float = 18e-4
    disposal_sensitivity: float = 5e-4
    liver_sensitivity: float = 190e-4
    """These three are SIT, SID and SIE."""
    insulin_clearance: float = 0.14
    insulin_minutes: float = 55
    gut_minutes: float = 40
    insulin_volume: float = 0.12
    glucose_volume: float = 0.16
    """These two are in L/kg."""
    absorbed_share: float = 0.8

    def adjusted(self, sensitivity: float, effort: float = 0) -> "Physiology":
        """Exercise makes insulin act sooner, and the muscles take up more."""
        return self._replace(
            transport_onset=self.transport_onset * (1 + 4 * effort),
            disposal_onset=self.disposal_onset * (1 + 4 * effort),
            liver_onset=self.liver_onset * (1 + 4 * effort),
            transport_sensitivity=self.transport_sensitivity * sensitivity * (1 + 5 * effort),
            disposal_sensitivity=self.disposal_sensitivity * sensitivity * (1 + 10 * effort),
            liver_sensitivity=self.liver_sensitivity * sensitivity,
        )


class Hovorka:
    """It starts at rest, under the `basal` rate in U/h that holds its glucose."""

    def __init__(self, physiology: Physiology, glucose: float) -> None:
        self.physiology = p = physiology
        self._litres, slopes = p.glucose_volume * p.weight, _slopes(p, 0)
        plasma = glucose / MG_DL_PER_MMOL_L * self._litres

        def at_rest(insulin: float) -> list[float]:
            depot = insulin * p.insulin_clearance * p.insulin_volume * p.weight * p.insulin_minutes
            x1, x2, x3 = (insulin * each for each in p[7:10])
            return [
                depot,
                depot,
                insulin,
                x1,
                x2,
                x3,
                0,
                0,
                plasma,
                x1 * plasma / (p.tissue_return + x2),
                plasma,
            ]

        self._state = at_rest(largest_with(lambda insulin: slopes(at_rest(insulin))[8] > 0, 200, 30))
        self.basal = 0.06 * self._state[0] / p.insulin_minutes

    @property
    def glucose(self) -> float:
        """This is the plasma's, in mg/dL."""
        return self._state[8] / self._litres * MG_DL_PER_MMOL_L

    @glucose.setter
    def glucose(self, level: float) -> None:
        factor = level / self.glucose
        self._state[8:] = [each * factor for each in self._state[8:]]

    @property
    def under_the_skin(self) -> float:
        """A sensor sits in this glucose, which follows the plasma's."""
        return self._state[10] / self._litres * MG_DL_PER_MMOL_L

    def advance(
        self, minutes: float, rate: float, bolus: float = 0, grams: float = 0, *, steps: int = 1
    ) -> None:
        """Take the bolus and the meal at once, and then the rate in U/h, by Runge and Kutta's method."""
        p, y = self.physiology, list(self._state)
        y[0] += 1000 * bolus
        y[6] += p.absorbed_share * grams * _MMOL_PER_GRAM
        # An overdose makes the equations stiff.
        steps = max(steps, math.ceil(minutes * (y[3] + y[4] + p.tissue_return)))
        slopes, h = _slopes(p, rate * 1000 / 60), minutes / steps
        for _ in range(steps):
            k1 = slopes(y)
            k2 = slopes([v + h / 2 * k for v, k in zip(y, k1, strict=False)])
            k3 = slopes([v + h / 2 * k for v, k in zip(y, k2, strict=False)])
            k4 = slopes([v + h * k for v, k in zip(y, k3, strict=False)])
            y = [v + h / 6 * (a + 2 * (b + c) + d) for v, a, b, c, d in zip(y, k1, k2, k3, k4, strict=False)]
        self._state = y


def _slopes(physiology: Physiology, infusion: float) -> Callable[[Sequence[float]], Sequence[float]]:
    weight, egp0, f01, k12, ka1, ka2, ka3, sit, sid, sie, ke, t_i, t_g, v_i, v_g, _ = physiology
    litres, liver, brain, to_plasma = v_g * weight, egp0 * weight, f01 * weight, 1 / (t_i * v_i * weight)
    full_supply, threshold = _BRAINS_FULL_SUPPLY * litres, _KIDNEYS_THRESHOLD * litres

    def slopes(state: Sequence[float]) -> Sequence[float]:
        s1, s2, insulin, x1, x2, x3, d1, d2, q1, q2, sensed = state
        made = liver * (1 - x3) if x3 < 1 else 0
        used = brain if q1 > full_supply else brain * q1 / full_supply
        lost = _KIDNEYS_RATE * (q1 - threshold) if q1 > threshold else 0
        return (
            infusion - s1 / t_i,
            (s1 - s2) / t_i,
            s2 * to_plasma - ke * insulin,
            ka1 * (sit * insulin - x1),
            ka2 * (sid * insulin - x2),
            ka3 * (sie * insulin - x3),
            -d1 / t_g,
            (d1 - d2) / t_g,
            d2 / t_g + made - used - lost - x1 * q1 + k12 * q2,
            x1 * q1 - (k12 + x2) * q2,
            (q1 - sensed) / _SENSOR_LAG,
        )

    return slopes


def largest_with(holds: Callable[[float], bool], most: float, halvings: int) -> float:
    """Find by bisection where something that holds at 0 stops holding."""
    least = 0.0
    for _ in range(halvings):
        middle = (least + most) / 2
        least, most = (middle, most) if holds(middle) else (least, middle)
    return (least + most) / 2
