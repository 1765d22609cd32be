"""A kind of edit has values that it takes, and a chance of being tried."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref.settings import Limits, Value, tidy

Edits = dict[str, tuple[Value, ...]]
"""Each kind of edit that is made has its values here."""

DETERMINATION = ("determineBasal",)
FROM_HISTORY = ("iob", "meal", "autosens")
WITH_GLUCOSE = ("determineBasal", "meal", "autosens")


@dataclass
class Draws:
    """Draws favour the numbers that may be thresholds. Each list is sorted."""

    rng: Random
    in_source: Sequence[float] = ()
    in_changes: Sequence[float] = ()
    in_answer: Sequence[float] = ()
    may_exceed_limits: bool = False
    suggested_rate: float | None = None
    """It comes from the latest answer that had one."""


@dataclass(frozen=True)
class Range:
    least: float
    most: float
    step: float = 1
    usual: tuple[float, float] | None = None
    notable: Sequence[float] = ()
    beyond: tuple[float, float] | None = None
    """Values may go this far outside the app's limits."""
    finest: float | None = None
    """Values may have this smaller step, though few do."""

    @classmethod
    def of(
        cls,
        limits: Limits,
        usual: tuple[float, float] | None = None,
        *notable: float,
        finest: float | None = None,
    ) -> "Range":
        below = limits.least / 2 if usual else 0
        return cls(*limits, usual, notable, (below, limits.most * 1.5), finest)

    def allows(self, value: Value) -> bool:
        return not isinstance(value, str) and self.least <= value <= self.most

    def draw(self, draws: Draws) -> float:
        rng = draws.rng
        least, most = self._ends(draws)
        luck = rng.random()
        if self.beyond and draws.may_exceed_limits and rng.random() < 0.15:
            return tidy(rng.choice((least, least, most)))
        if luck < 0.4 and (marks := self._landmarks(draws, least, most)):
            return self.snap(rng.choice(marks) + rng.choice((-1, 0, 0, 0, 1)) * self.step, draws)
        if luck < 0.88 and self.usual:
            least, most = self.usual
        value = rng.triangular(least, most) if luck < 0.7 else rng.uniform(least, most)
        return self.snap(value, draws, finely=rng.random() < 0.2)

    def nudge(self, value: Value, draws: Draws) -> float:
        steps = ((self.most - self.least) / self.step / 4 + 1) ** (draws.rng.random() ** 1.5)
        return self.snap(float(value) + draws.rng.choice((-1, 1)) * steps * self.step, draws)

    def snap(self, value: float, draws: Draws, *, finely: bool = False) -> float:
        (least, most), step = self._ends(draws), (finely and self.finest) or self.step
        return tidy(min(most, max(least, round(value / step) * step)))

    def _ends(self, draws: Draws) -> tuple[float, float]:
        return self.beyond if self.beyond and draws.may_exceed_limits else (self.least, self.most)

    def _landmarks(self, draws: Draws, least: float, most: float) -> Sequence[float]:
        rng = draws.rng
        luck = rng.random()
        if luck < 0.1 and self.notable and draws.in_changes:
            # Thresholds are often written as an offset: `normalTarget + 10`.
            return [rng.choice(self.notable) + rng.choice((-1, 1)) * rng.choice(draws.in_changes)]
        numbers = (
            draws.in_changes
            if luck < 0.3
            else draws.in_source
            if luck < 0.45
            else draws.in_answer
            if luck < 0.55
            else ()
        )
        within = numbers[bisect_left(numbers, least) : bisect_right(numbers, most)]
        return within or (self.notable if luck < 0.93 else (least, most))


@dataclass(frozen=True)
class Choice:
    values: Sequence[Value]
    beyond: Sequence[Value] = ()

    def allows(self, value: Value) -> bool:
        return value not in self.beyond

    def draw(self, draws: Draws) -> Value:
        return draws.rng.choice((*self.values, *self.beyond) if draws.may_exceed_limits else self.values)

    def nudge(self, value: Value, draws: Draws) -> Value:
        return self.draw(draws)


SWITCH = Choice((True, False))

Apply = Callable[..., str | None]
"""It takes a draft and the values. It gives the edit in words, or None if there was nothing to change."""


class Kind(NamedTuple):
    name: str
    apply: Apply
    domains: tuple[Range | Choice, ...] = ()
    chance: float = 0.05
    """A variation that is made from scratch has the edit this often."""
    words: str = "(?!)"
    """This matches the names in source that it bears on, in lower case and without underscores."""
    functions: Sequence[str] = OREF_FUNCTIONS
    is_beyond: bool = False
    """The app never does this, whatever the values."""
    is_guessed: bool = False
    """All that we know of the input comes from reading the source."""

    def exceeds_limits(self, values: Sequence[Value]) -> bool:
        return self.is_beyond or not all(
            domain.allows(value) for domain, value in zip(self.domains, values, strict=True)
        )


_Apply = TypeVar("_Apply", bound=Apply)


@dataclass
class Kinds:
    """A module lists its kinds in the order in which they are applied."""

    functions: Sequence[str] = OREF_FUNCTIONS
    listed: list[Kind] = field(default_factory=list)

    def add(
        self,
        *domains: Range | Choice,
        chance: float = 0.05,
        words: str = "(?!)",
        functions: Sequence[str] = (),
        is_beyond: bool = False,
    ) -> Callable[[_Apply], _Apply]:
        def register(apply: _Apply) -> _Apply:
            applies_to = functions or self.functions
            self.listed.append(Kind(apply.__name__, apply, domains, chance, words, applies_to, is_beyond))
            return apply

        return register


def when(minutes_ago: float) -> str:
    return f"{minutes_ago:g} min ago" if minutes_ago >= 0 else f"{-minutes_ago:g} min ahead"
