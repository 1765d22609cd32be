"""These measure a trace of glucose, in mg/dL and five minutes apart."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pytest_orefval.simulation.script import STEP_MINUTES

VERY_LOW, LOW, HIGH, VERY_HIGH = 54, 70, 180, 250

_READINGS_FOR_AN_EVENT = 3


class Metrics(NamedTuple):
    """A time is a percentage. The range includes both its ends."""

    lowest: float
    very_low: float
    low: float
    in_range: float
    high: float
    very_high: float
    lbgi: float
    hbgi: float
    """These two are Kovatchev's indices of the risk from lows and from highs."""

    @property
    def risk_index(self) -> float:
        """This is the GRI."""
        lows = 3 * self.very_low + 2.4 * (self.low - self.very_low)
        return min(100, lows + 1.6 * self.very_high + 0.8 * (self.high - self.very_high))


def metrics_of(levels: Sequence[float]) -> Metrics:
    each = 100 / len(levels)
    very_low, low = (each * sum(level < limit for level in levels) for limit in (VERY_LOW, LOW))
    high, very_high = (each * sum(level > limit for level in levels) for limit in (HIGH, VERY_HIGH))
    # This scale is symmetric about 112.5 mg/dL. It is not defined under 1.
    scaled = [1.509 * (math.log(max(1, level)) ** 1.084 - 5.381) for level in levels]
    lbgi, hbgi = (sum(10 * f * f for f in scaled if f * sign > 0) / len(levels) for sign in (-1, 1))
    return Metrics(min(levels), very_low, low, 100 - low - high, high, very_high, lbgi, hbgi)


def lows_in(levels: Sequence[float], limit: float = LOW) -> list[int]:
    """Return the minutes of each low. One begins with 15 minutes under the limit, and ends with 15 above."""
    lows: list[int] = []
    is_on, lull = False, 0
    for is_low, run in groupby(level < limit for level in levels):
        length = len(list(run))
        if not is_low:
            is_on, lull = is_on and length < _READINGS_FOR_AN_EVENT, length
        elif is_on:
            lows[-1] += (lull + length) * STEP_MINUTES
        elif is_on := length >= _READINGS_FOR_AN_EVENT:
            lows.append(length * STEP_MINUTES)
    return lows
