"""Insulin acts by oref's exponential curve."""

from bisect import bisect_right
from collections.abc import Iterable
from math import exp

Insulin = tuple[float, float, float]
"""Of the doses that are not yet spent, these are the units left, the units that act each minute, and all."""


class Doses:
    """Doses are units by the minute at which they were given, in ascending order.

    Both curves are a quadratic in a dose's age times an exponential. So three running sums over the doses
    give either at any time, at a cost that does not grow with their number.
    """

    def __init__(self, doses: Iterable[tuple[float, float]], peak: float, action_minutes: float) -> None:
        self._end = end = action_minutes
        self._decay = decay = peak * (end - peak) / (end - 2 * peak)  # The top of the curve is at `peak`.
        self._rest = 1 - 2 * decay / end
        self._scale = 1 / (self._rest + (2 - self._rest) * exp(-end / decay))  # All of a dose acts.
        self._minutes: list[float] = []
        self._sums = [(0.0, 0.0, 0.0, 0.0)]
        for minute, units in doses:
            self.add(minute, units)

    def add(self, minute: float, units: float) -> None:
        if units:
            total, plain, linear, square = self._sums[-1]
            weight = units * exp(minute / self._decay)
            self._minutes.append(minute)
            self._sums.append(
                (total + units, plain + weight, linear + weight * minute, square + weight * minute * minute)
            )

    def at(self, minute: float) -> Insulin:
        end, decay, rest = self._end, self._decay, self._rest
        new = self._sums[bisect_right(self._minutes, minute)]
        old = self._sums[bisect_right(self._minutes, minute - end)]
        if new is old:
            return 0, 0, 0
        given, plain, linear, square = new[0] - old[0], new[1] - old[1], new[2] - old[2], new[3] - old[3]
        fade = exp(-minute / decay)
        by_age = (minute * plain - linear) * fade
        by_age_squared = (minute * minute * plain - 2 * minute * linear + square) * fade
        used = by_age_squared / (decay * end) - rest * (by_age / decay + plain * fade - given)
        acting = (by_age - by_age_squared / end) / (decay * decay)
        return given - self._scale * used, self._scale * acting, given
