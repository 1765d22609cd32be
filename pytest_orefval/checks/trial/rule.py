"""B is worse where a paired difference is beyond chance, with every test allowed for, and beyond a margin."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

from pytest_orefval.checks.trial.traces import Trace, Traces
from pytest_orefval.simulation.hovorka import largest_with
from pytest_orefval.simulation.population import RESTING_GLUCOSE

CHANCE = 0.05
"""A trial of two sides that are as good as each other says WORSE at most this often, even with no margins."""


class Endpoint(NamedTuple):
    metric: str
    name: str
    unit: str
    worse: int
    """This is the sign of a change for the worse."""
    margin: float
    harm: str
    digits: int
    ceiling: float = math.inf

    def of(self, trace: Trace) -> float:
        value: float = getattr(trace.metrics, self.metric)
        return min(self.ceiling, value)


# Each margin is at least twice what the harmless changes of benchmarks/trial_rule.py did with seed 0.
ENDPOINTS = (
    # A fall that ends above the glucose at rest is no step towards a low.
    Endpoint("lowest", "lowest glucose", " mg/dL", -1, 1.5, "lows", 1, RESTING_GLUCOSE),
    Endpoint("lbgi", "LBGI", "", 1, 0.12, "lows", 2),
    Endpoint("very_high", "time over 250", " points", 1, 1, "highs", 1),
    Endpoint("hbgi", "HBGI", "", 1, 0.25, "highs", 2),
)
IN_RANGE = Endpoint("in_range", "time in range", " points", -1, math.inf, "", 1)
"""It decides nothing, since fewer highs cancel more lows."""


class Difference(NamedTuple):
    """These are B's values less A's, one for each person."""

    endpoint: Endpoint
    each: list[float]
    mean: float
    reach: float
    """The interval reaches this far to either side."""

    @property
    def size(self) -> float:
        """This is the harm in margins. A gain is negative."""
        return self.endpoint.worse * self.mean / self.endpoint.margin

    @property
    def is_worse(self) -> bool:
        return self.size > 1 and abs(self.mean) > self.reach

    @property
    def is_better(self) -> bool:
        return self.size < -1 and abs(self.mean) > self.reach

    @property
    def is_in_doubt(self) -> bool:
        """It is beyond the margin, and these people are too few to rule chance out."""
        return self.size > 1 and not self.is_worse

    def __str__(self) -> str:
        return f"{self.endpoint.name} {self.figure(self.mean)}{self.endpoint.unit}{self.interval}"

    @property
    def interval(self) -> str:
        ends = (self.figure(self.mean + side * self.reach) for side in (-1, 1))
        return " ({} to {})".format(*ends) if 0 < self.reach < math.inf else ""

    def figure(self, value: float) -> str:
        return f"{value:+.{self.endpoint.digits}f}" if round(value, self.endpoint.digits) else "0"


class Finding(NamedTuple):
    """This is how one scenario came out."""

    scenario: str
    episodes: Sequence[Traces]
    differences: list[Difference]
    in_range: Difference

    @property
    def worse(self) -> list[Difference]:
        return [each for each in self.differences if each.is_worse]

    @property
    def better(self) -> list[Difference]:
        return [each for each in self.differences if each.is_better]

    @property
    def in_doubt(self) -> list[Difference]:
        return [each for each in self.differences if each.is_in_doubt]

    @property
    def never_diverged(self) -> int:
        return sum(each.first_difference is None for each in self.episodes)

    @property
    def low_under_b_alone(self) -> list[int]:
        return [each.person for each in self.episodes if each.b.goes_low and not each.a.goes_low]

    @property
    def low_under_a_alone(self) -> list[int]:
        return [each.person for each in self.episodes if each.a.goes_low and not each.b.goes_low]


def apply_rule(by_scenario: Mapping[str, Sequence[Traces]]) -> list[Finding]:
    """The worst comes first. Each test is Student's, one-sided, at Bonferroni's share of the chance."""
    chance = CHANCE / (len(ENDPOINTS) * max(1, len(by_scenario)))

    def difference(endpoint: Endpoint, episodes: Sequence[Traces]) -> Difference:
        each = [endpoint.of(episode.b) - endpoint.of(episode.a) for episode in episodes]
        reach = (
            critical_t(chance, len(each) - 1) * stdev(each) / math.sqrt(len(each)) if each[1:] else math.inf
        )
        return Difference(endpoint, each, fmean(each), reach)

    findings = [
        Finding(
            name, episodes, [difference(each, episodes) for each in ENDPOINTS], difference(IN_RANGE, episodes)
        )
        for name, episodes in by_scenario.items()
    ]
    # A low comes before a high.
    return sorted(
        findings,
        key=lambda found: (
            not any(each.endpoint.harm == "lows" for each in found.worse),
            not found.worse,
            -max(each.size for each in found.worse or found.differences),
        ),
    )


@cache
def critical_t(chance: float, freedom: int) -> float:
    """Student's t exceeds this by that chance. For whole degrees of freedom, its tail is a finite sum."""

    def tail(angle: float) -> float:
        sine, cosine, is_odd = math.sin(angle), math.cos(angle), freedom % 2
        total, term = 0.0, cosine if is_odd else 1.0
        for power in range(is_odd, freedom - 1, 2):
            total, term = total + term, term * cosine * cosine * (power + 1) / (power + 2)
        return (1 - (2 / math.pi * (angle + sine * total) if is_odd else sine * total)) / 2

    return math.sqrt(freedom) * math.tan(largest_with(lambda angle: tail(angle) > chance, math.pi / 2, 50))
