"""A kind of edit has values that it takes, and a chance of being tried."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref.settings import Limits, Value, tidy
from pytest_orefval.search.edits.aims import Aim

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
    aim: Aim = field(default_factory=Aim)
    in_answer: Sequence[float] = ()
    may_exceed_limits: bool = False
    in_edits: Sequence[float] = ()
    """Other edits of the record have these, and two inputs that are equal make a tie."""
    share_aimed: float = 0.25
    """So many numbers are changed values, where a range allows them."""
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
        if rng.random() < draws.share_aimed and (aimed := self._aimed(draws)) is not None:
            return aimed
        if self.beyond and draws.may_exceed_limits and rng.random() < 0.08:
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

    def _aimed(self, draws: Draws) -> float | None:
        """Return a changed value or one beside it. An input with limits may go as far as it takes."""
        rng, aim = draws.rng, draws.aim
        is_free = self.beyond and draws.may_exceed_limits
        numbers = aim.scaled if rng.random() < 0.3 else aim.values or (aim.numbers if is_free else ())
        if not (within := [each for each in numbers if is_free or self.allows(each)]):
            return None
        step = rng.choice((self.step, self.finest or self.step))
        value = round(rng.choice(within) / step + rng.choice((-1, 0, 0, 0, 1))) * step
        return tidy(value if is_free else min(self.most, max(self.least, value)))

    def _ends(self, draws: Draws) -> tuple[float, float]:
        return self.beyond if self.beyond and draws.may_exceed_limits else (self.least, self.most)

    def _landmarks(self, draws: Draws, least: float, most: float) -> Sequence[float]:
        rng = draws.rng
        luck = rng.random()
        if luck < 0.1 and self.notable and draws.aim.numbers:
            # Thresholds are often written as an offset: `normalTarget + 10`.
            return [rng.choice(self.notable) + rng.choice((-1, 1)) * rng.choice(draws.aim.numbers)]
        lists = (
            (0.3, draws.aim.numbers),
            (0.42, draws.in_source),
            (0.5, draws.in_answer),
            (0.62, draws.in_edits),
        )
        numbers = next((each for most_luck, each in lists if luck < most_luck), ())
        within = numbers[bisect_left(numbers, least) : bisect_right(numbers, most)]
        return within or (self.notable if luck < 0.93 else (least, most))


@dataclass(frozen=True)
class Choice:
    values: Sequence[Value]
    beyond: Sequence[Value] = ()

    def allows(self, value: Value) -> bool:
        return value not in self.beyond

    def draw(self, draws: Draws) -> Value:
        values = (*self.values, *self.beyond) if draws.may_exceed_limits else self.values
        texts, names = draws.aim.texts, {*draws.aim.names}
        named = [
            each
            for each in values
            if isinstance(each, str) and (each in texts or names.intersection(each.split()))
        ]
        return draws.rng.choice(named if named and draws.rng.random() < 0.6 else values)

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
    is_odd: bool = False
    """It leaves the record malformed, or at odds with itself."""

    def exceeds_limits(self, values: Sequence[Value]) -> bool:
        return self.is_beyond or not all(
            domain.allows(value) for domain, value in zip(self.domains, values, strict=True)
        )


_Apply = TypeVar("_Apply", bound=Apply)


@dataclass
class Kinds:
    """A module lists its kinds in the order in which they are applied."""

    functions: Sequence[str] = OREF_FUNCTIONS
    are_odd: bool = False
    listed: list[Kind] = field(default_factory=list)

    def add(
        self,
        *domains: Range | Choice,
        chance: float = 0.05,
        words: str = "(?!)",
        functions: Sequence[str] = (),
        is_beyond: bool = False,
        times: int = 1,
    ) -> Callable[[_Apply], _Apply]:
        def register(apply: _Apply) -> _Apply:
            kind = Kind(
                apply.__name__,
                apply,
                domains,
                chance,
                words,
                functions or self.functions,
                is_beyond or self.are_odd,
                is_odd=self.are_odd,
            )
            self.listed.append(kind)
            for number in range(2, times + 1):
                self.listed.append(kind._replace(name=f"{kind.name}_{number}", chance=chance / 2))
            return apply

        return register


def when(minutes_ago: float) -> str:
    return f"{minutes_ago:g} min ago" if minutes_ago >= 0 else f"{-minutes_ago:g} min ahead"
