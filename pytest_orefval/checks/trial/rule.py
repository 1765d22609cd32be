"""B is worse where a paired difference is beyond chance and a margin, or where some people fare far worse."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from statistics import fmean, stdev
from typing import NamedTuple

from pytest_orefval.checks.trial.traces import Trace, Traces
from pytest_orefval.simulation.hovorka import largest_with
from pytest_orefval.simulation.population import RESTING_GLUCOSE

CHANCE = 0.05
"""All of a trial's tests of a mean share this chance of a false alarm."""

# One person in one scenario proves nothing, and in a large trial some will be unlucky.
_FEWEST_PEOPLE, _LEAST_SHARE, _FEWEST_SCENARIOS = 2, 0.05, 3


class Endpoint(NamedTuple):
    metric: str
    name: str
    unit: str
    worse: int
    """This is the sign of a change for the worse."""
    margin: float
    personal_margin: float
    harm: str
    digits: int
    ceiling: float = math.inf

    def of(self, trace: Trace) -> float:
        value: float = getattr(trace.metrics, self.metric)
        return min(self.ceiling, value)


# The margins were set from the harmless changes in benchmarks/trial_rule.py.
ENDPOINTS = (
    # A fall that ends above the glucose at rest is no step towards a low.
    Endpoint("lowest", "lowest glucose", " mg/dL", -1, 1.5, 20, "lows", 1, RESTING_GLUCOSE),
    Endpoint("lbgi", "LBGI", "", 1, 0.12, 6, "lows", 2),
    Endpoint("very_high", "time over 250", " points", 1, 1, 5, "highs", 1),
    Endpoint("hbgi", "HBGI", "", 1, 0.25, 2, "highs", 2),
)
IN_RANGE = Endpoint("in_range", "time in range", " points", -1, math.inf, math.inf, "", 1)
"""It decides nothing, since fewer highs cancel more lows."""


class Difference(NamedTuple):
    """These are B's values less A's, one for each person."""

    endpoint: Endpoint
    each: list[float]
    mean: float
    reach: float
    """The interval reaches this far to either side."""
    among_diverged: "Difference | None" = None
    """The others' zeros would hide a harm to the few who have some setting, however large it is."""
    far_worse: int = 0
    """So many people are beyond the personal margin."""
    is_repeated: bool = False
    """One of them is so in several scenarios."""

    @property
    def size(self) -> float:
        """This is the harm in margins. A gain is negative."""
        return self.endpoint.worse * self.mean / self.endpoint.margin

    @property
    def is_worse_on_average(self) -> bool:
        return self.size > 1 and abs(self.mean) > self.reach

    @property
    def is_worse(self) -> bool:
        return (
            self.is_worse_on_average
            or bool(self.among_diverged and self.among_diverged.is_worse_on_average)
            or self.far_worse >= max(_FEWEST_PEOPLE, _LEAST_SHARE * len(self.each))
            or self.is_repeated
        )

    @property
    def is_better(self) -> bool:
        return self.size < -1 and abs(self.mean) > self.reach

    @property
    def is_in_doubt(self) -> bool:
        """It is beyond a margin, and these people are too few to rule chance out."""
        return (self.size > 1 or self.far_worse > 0) and not self.is_worse

    def __str__(self) -> str:
        return (
            f"{self.endpoint.name} {self.figure(self.mean)}{self.endpoint.unit}{self.interval}{self.in_some}"
        )

    @property
    def in_some(self) -> str:
        """Say what the mean of everybody hides."""
        part, endpoint = self.among_diverged, self.endpoint
        if self.is_worse_on_average:
            return ""
        if part and part.is_worse_on_average:
            return f", but {self.figure(part.mean)}{part.interval} in the {len(part.each)} whose doses differ"
        some = "1 person" if self.far_worse == 1 else f"{self.far_worse} people"
        return (
            f", but over {endpoint.personal_margin:g}{endpoint.unit} worse in {some}"
            if self.far_worse
            else ""
        )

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

    def is_far_worse(endpoint: Endpoint, episode: Traces) -> bool:
        return endpoint.worse * (endpoint.of(episode.b) - endpoint.of(episode.a)) > endpoint.personal_margin

    times = Counter(
        (endpoint, episode.person)
        for endpoint, episodes in product(ENDPOINTS, by_scenario.values())
        for episode in episodes
        if is_far_worse(endpoint, episode)
    )

    def difference(endpoint: Endpoint, episodes: Sequence[Traces]) -> Difference:
        diverged = [each for each in episodes if each.first_difference is not None]
        harmed = [each.person for each in episodes if is_far_worse(endpoint, each)]
        return paired(endpoint, episodes)._replace(
            among_diverged=paired(endpoint, diverged) if 0 < len(diverged) < len(episodes) else None,
            far_worse=len(harmed),
            is_repeated=any(times[endpoint, person] >= _FEWEST_SCENARIOS for person in harmed),
        )

    def paired(endpoint: Endpoint, episodes: Sequence[Traces]) -> Difference:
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
