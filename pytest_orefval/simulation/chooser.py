"""Choices are made from fractions, so that a seed and Hypothesis can both make them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from pytest_orefval.oref.settings import Limits

T = TypeVar("T")
P = TypeVar("P")


class Chooser:
    """Each choice takes one fraction in [0, 1), and a smaller one gives a plainer result.

    Callers make the same choices in the same order whatever comes of them. So Hypothesis can shrink one
    choice without disturbing the others.
    """

    def __init__(self, fraction: Callable[[], float]) -> None:
        self._fraction = fraction

    def chance(self, share: float) -> bool:
        return self._fraction() >= 1 - share

    def maybe(self, share: float, value: T, otherwise: P) -> T | P:
        return value if self.chance(share) else otherwise

    def pick(self, options: Sequence[T], *, share: float = 1, skew: float = 1) -> T:
        """The first option is the plain one. Only a `share` of the choices looks further.

        A `skew` above 1 favours the early options.
        """
        beyond = max(0.0, self._fraction() - (1 - share)) / share
        return options[min(len(options) - 1, int(beyond**skew * len(options)))]

    def near(self, plain: float, limits: Limits, *, share: float = 1, skew: float = 1) -> float:
        return self.pick(_by_distance(plain, limits), share=share, skew=skew)

    def or_anywhere(self, usual: float, limits: Limits, share: float) -> float:
        """A `share` of the choices comes from the whole range, and half of those are its two ends."""
        beyond = (self._fraction() - (1 - share)) / share if share else -1
        if beyond < 0:
            return usual
        if beyond >= 0.5:
            return limits.least if beyond < 0.75 else limits.most
        return limits.nearest(limits.least + (limits.most - limits.least) * (2 * beyond) ** 2)


@cache
def _by_distance(plain: float, limits: Limits) -> list[float]:
    return sorted(limits.values(), key=lambda value: abs(value - plain))
