"""Choosing what to vary next: what ran rare code or changed lines, or came close to a difference."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import Generic, NamedTuple, TypeVar

from pytest_orefval.investigate.search.sources import Stretch
from pytest_orefval.investigate.search.tasks import Place, Try, Variation
from pytest_orefval.replay.coverage import Spans

_CHOICES_BETWEEN_SURVEYS = 12
_MOST_KEPT = 20_000


_Thing = TypeVar("_Thing", bound=Hashable)


class Choice(NamedTuple):
    parent: Variation
    focus: Place | None = None
    is_at_threshold: bool = False


class _Piece(NamedTuple):
    """Code that has always run, or not run, as one."""

    place: Place
    runs: int


class _Examples(Generic[_Thing]):
    """For each thing that was seen: how often, and one variation that showed it."""

    def __init__(self) -> None:
        self.times: Counter[_Thing] = Counter()
        self.shown_by: dict[_Thing, Variation] = {}

    def add(self, things: Sequence[_Thing], variation: Variation, replaces: bool) -> None:
        if len(self.times) > _MOST_KEPT:
            things = [each for each in things if each in self.times]
        self.times.update(things)
        for thing in things:
            old = self.shown_by.setdefault(thing, variation)
            if variation.is_beyond_limits < old.is_beyond_limits + (
                replaces and not variation.is_beyond_limits
            ):
                self.shown_by[thing] = variation

    def rare(self, rng: Random) -> _Thing:
        things = rng.sample(list(self.times), min(len(self.times), 30))
        return rng.choices(things, [1 / self.times[each] for each in things])[0]


class Guide:
    def __init__(self, rng: Random, stretches: Sequence[Stretch]) -> None:
        self._rng, self._stretches = rng, stretches
        self._changed_in_a = {each.path for each in stretches if each.side == 0}
        self._spans: dict[tuple[int, str], _Examples[tuple[int, int]]] = {}
        self._traces, self._differences, self._thresholds = (_Examples[Hashable]() for _ in range(3))
        self._pieces: list[_Piece] = []
        self._at_changes: list[_Piece] = []
        self._choices = 0

    @property
    def runs_changed_lines(self) -> bool:
        return bool(self._at_changes)

    def learn(self, made: Try, coverage: Sequence[Spans]) -> None:
        # Now and then a newer example takes over, so that the search drifts.
        variation, replaces = made.variation, self._rng.random() < 0.2
        for side, spans in enumerate(coverage):
            for path, bounds in spans.items():
                if bounds and (side or path in self._changed_in_a):
                    examples = self._spans.get((side, path)) or self._spans.setdefault(
                        (side, path), _Examples()
                    )
                    examples.add(list(zip(bounds[::2], bounds[1::2], strict=False)), variation, replaces)
        if "ok" in made.outcome.statuses:
            self._traces.add(made.trace, variation, replaces)
        if made.threshold:
            self._thresholds.add([made.threshold], variation, True)
        if (outcome := made.outcome).open_keys:
            # Where a forecast differs, the dose may be about to.
            self._differences.add([outcome.open_keys], variation, replaces)

    def choose(self) -> Choice | None:
        """None for variations from scratch."""
        rng = self._rng
        if self._choices % _CHOICES_BETWEEN_SURVEYS == 0 or not self._pieces:
            self._survey()
        self._choices += 1
        ways = [
            (25, None),
            (45 * bool(self._at_changes), self._at_changes),
            (25 * bool(self._pieces), self._pieces),
            (15 * bool(self._differences.times), self._differences),
            (5 * bool(self._thresholds.times), self._thresholds),
            ((10 if self._pieces else 60) * bool(self._traces.times), self._traces),
        ]
        (way,) = rng.choices([way for _, way in ways], [weight for weight, _ in ways])
        if way is None:
            return None
        if isinstance(way, _Examples):
            return Choice(way.shown_by[way.rare(rng)], is_at_threshold=way is self._thresholds)
        assert isinstance(way, list)
        ((place, _),) = rng.choices(way, [piece.runs**-0.8 for piece in way])
        examples = self._spans[place.side, place.path]
        spans = [span for span in examples.times if span[0] <= place.offset < span[1]]
        return Choice(examples.shown_by[rng.choice(spans)], place)

    def _survey(self) -> None:
        self._pieces, self._at_changes = [], []
        for (side, path), examples in self._spans.items():
            steps: Counter[int] = Counter()
            for (start, end), times in examples.times.items():
                steps[start] += times
                steps[end] -= times
            cuts = sorted(steps)
            depths = accumulate(steps[cut] for cut in cuts)
            pieces = [(*ends, runs) for ends, runs in zip(pairwise(cuts), depths, strict=False) if runs > 0]
            self._pieces += [_Piece(Place(side, path, start), runs) for start, _, runs in pieces if side]
            for stretch in (each for each in self._stretches if (each.side, each.path) == (side, path)):
                within = [each for each in pieces if each[0] < stretch.end and stretch.start < each[1]]
                # What has not run yet is approached from the last code before it that has.
                before = [each for each in pieces if each[1] <= stretch.start][-1:]
                self._at_changes += [
                    _Piece(Place(side, path, min(end - 1, max(start, stretch.start))), runs)
                    for start, end, runs in within or before
                ]
