"""A guide chooses what to vary next: what ran rare code or changed lines, or came close to a difference."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_orefval.replay.spans import Spans
from pytest_orefval.search.sources import Site
from pytest_orefval.search.tasks import Place, Try, Variation
from pytest_orefval.search.walk import NEAR_BYTES

_CHOICES_BETWEEN_SURVEYS = 12
_MOST_KEPT = 20_000


_Thing = TypeVar("_Thing", bound=Hashable)


class Choice(NamedTuple):
    parent: Variation | None
    """None stands for variations from scratch."""
    aim: int
    focus: Place | None = None
    is_at_threshold: bool = False


class _Piece(NamedTuple):
    """This code has always run, or not run, as one."""

    place: Place
    focus: Place
    runs: int
    site: Site | None = None


class _Examples(Generic[_Thing]):
    """Each thing that was seen has its count, and one variation that showed it."""

    def __init__(self) -> None:
        self.times: Counter[_Thing] = Counter()
        self.shown_by: dict[_Thing, Variation] = {}

    def __bool__(self) -> bool:
        return bool(self.times)

    def add(self, things: Sequence[_Thing], variation: Variation, replaces: bool) -> None:
        if len(self.times) > _MOST_KEPT:
            things = [each for each in things if each in self.times]
        self.times.update(things)
        for thing in things:
            old = self.shown_by.setdefault(thing, variation)
            # Now and then a newer example takes over, so that the search drifts.
            most = old.cost * (1.3 if replaces else 0.7)
            if (variation.is_beyond_limits, variation.cost) < (old.is_beyond_limits, most):
                self.shown_by[thing] = variation

    def rare(self, rng: Random) -> _Thing:
        things = rng.sample(list(self.times), min(len(self.times), 30))
        return rng.choices(things, [1 / self.times[each] for each in things])[0]


class Guide:
    def __init__(self, rng: Random, sites: Sequence[Site]) -> None:
        self._rng, self._sites = rng, sites
        self._changed_in_a = {each.path for each in sites if each.side == 0}
        self._spans: dict[tuple[int, str], _Examples[tuple[int, int]]] = {}
        self._traces, self._differences, self._thresholds = (_Examples[Hashable]() for _ in range(3))
        self._partings = _Examples[Hashable]()
        """Where the sides took different branches, an answer may be about to differ."""
        self._ways_through = _Examples[tuple[int, tuple[int, ...], str]]()
        """A change shows only where it bears on the answer, so this has each answer given after each site."""
        self._thresholds_at_changes = _Examples[Hashable]()
        self._deciding_edits: deque[str] = deque(maxlen=12)
        self._pieces: list[_Piece] = []
        self._at_changes: list[_Piece] = []
        self._choices = self._turn = 0

    @property
    def deciding_edits(self) -> list[str]:
        return list(self._deciding_edits)

    def learn(self, made: Try, coverage: Sequence[Spans]) -> None:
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
        if self._changed_in_a and not made.outcome.failed:
            a, b = (sum(_bytes_run(spans.get(path)) for path in self._changed_in_a) for spans in coverage)
            self._partings.add([b - a], variation, True)
        if made.threshold:
            self._thresholds.add([made.threshold], variation, True)
        if self._sites and made.trace:
            # In turn, so that a try costs the same however many there are.
            self._turn += 1
            changed = self._sites[number := self._turn % len(self._sites)]
            bounds = coverage[changed.side].get(changed.path) or []
            first, last = (bisect_right(bounds, at) for at in (changed.start, changed.end + NEAR_BYTES))
            if first % 2 or (bounds[first : first + 1] < [changed.end] and first < last):
                way = (number, tuple(bounds[first:last][:8]), made.trace[0])
                self._ways_through.add([way], variation, replaces)
        if made.deciding_edit and self._is_at_a_change(made.threshold):
            self._deciding_edits.append(made.deciding_edit)
            self._thresholds_at_changes.add(
                [(made.threshold, made.deciding_edit, made.trace[0])], variation, True
            )
        if (outcome := made.outcome).open_keys:
            # Where a forecast differs, the dose may be about to.
            self._differences.add([outcome.open_keys], variation, replaces)

    def choose(self, weights: Mapping[Site, float]) -> Choice:
        """The weights are those of the sites that its function comes near."""
        rng = self._rng
        if self._choices % _CHOICES_BETWEEN_SURVEYS == 0 or not (
            self._pieces and (self._at_changes or not weights)
        ):
            self._survey(weights)
        self._choices += 1
        aim = rng.choices(list(weights), list(weights.values()))[0].aim if weights else 0
        ways: list[tuple[int, list[_Piece] | _Examples[Any]]] = [
            (35, self._at_changes),
            (30, self._ways_through),
            (20, self._thresholds_at_changes),
            (15 if weights else 25, self._pieces),
            (15, self._differences),
            (40 if len(self._partings.times) > 1 else 0, self._partings),
            (5, self._thresholds),
            (10 if self._pieces else 60, self._traces),
        ]
        open_ways = [(25, None), *((weight, way) for weight, way in ways if way)]
        (way,) = rng.choices([way for _, way in open_ways], [weight for weight, _ in open_ways])
        if way is None:
            return Choice(None, aim)
        if way is self._ways_through:
            through = self._ways_through.rare(rng)
            site = self._sites[through[0]]
            return Choice(self._ways_through.shown_by[through], site.aim, Place(*site[:3]))
        if isinstance(way, _Examples):
            is_at_threshold = way in (self._thresholds, self._thresholds_at_changes)
            return Choice(way.shown_by[way.rare(rng)], aim, None, is_at_threshold)
        assert isinstance(way, list)
        odds = [each.runs**-0.8 * (weights.get(each.site, 1e-9) if each.site else 1) for each in way]
        (piece,) = rng.choices(way, odds)
        examples = self._spans[piece.place.side, piece.place.path]
        spans = [span for span in examples.times if span[0] <= piece.place.offset < span[1]]
        return Choice(
            examples.shown_by[rng.choice(spans)], piece.site.aim if piece.site else aim, piece.focus
        )

    def _survey(self, weights: Mapping[Site, float]) -> None:
        self._pieces, self._at_changes = [], []
        for (side, path), examples in self._spans.items():
            steps: Counter[int] = Counter()
            for (start, end), times in examples.times.items():
                steps[start] += times
                steps[end] -= times
            cuts = sorted(steps)
            depths = accumulate(steps[cut] for cut in cuts)
            pieces = [(*ends, runs) for ends, runs in zip(pairwise(cuts), depths, strict=False) if runs > 0]
            for start, _, runs in pieces if side else ():
                self._pieces.append(_Piece(place := Place(side, path, start), place, runs))
            for changed in (each for each in weights if (each.side, each.path) == (side, path)):
                # What follows a changed condition is what it decides.
                near = [
                    each for each in pieces if each[0] < changed.end + NEAR_BYTES and changed.start < each[1]
                ]
                if not near or near[0][0] > changed.start:
                    # What has not run yet is approached from the last code before it that has.
                    before = [each for each in pieces if each[1] <= changed.start][-1:]
                    near = before + [each for each in near if each[0] < changed.end]
                for start, _, runs in near:
                    focus = Place(side, path, start if changed.start < start < changed.end else changed.start)
                    self._at_changes.append(_Piece(Place(side, path, start), focus, runs, changed))

    def _is_at_a_change(self, threshold: tuple[bool, str, int] | None) -> bool:
        return threshold is not None and any(
            each.path == threshold[1] and each.start - NEAR_BYTES <= threshold[2] <= each.end + NEAR_BYTES
            for each in self._sites
        )


def _bytes_run(bounds: list[int] | None) -> int:
    return sum(bounds[1::2]) - sum(bounds[::2]) if bounds else 0
