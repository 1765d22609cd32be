"""Choosing what to vary next: what ran rare code or changed lines, or came close to a difference."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_orefval.replay.spans import Spans
from pytest_orefval.search.sources import ChangedRange
from pytest_orefval.search.tasks import Place, Try, Variation
from pytest_orefval.search.walk import NEAR_BYTES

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
    focus: Place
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
    def __init__(self, rng: Random, changed_ranges: Sequence[ChangedRange]) -> None:
        self._rng, self._changed_ranges = rng, changed_ranges
        self._changed_in_a = {each.path for each in changed_ranges if each.side == 0}
        self._spans: dict[tuple[int, str], _Examples[tuple[int, int]]] = {}
        self._traces, self._differences, self._thresholds = (_Examples[Hashable]() for _ in range(3))
        self._ways_through = _Examples[tuple[Place, tuple[int, ...], str]]()
        """Each reason given after running a change: a change shows only where it bears on the answer."""
        self._thresholds_at_changes = _Examples[Hashable]()
        self._deciding_edits: deque[str] = deque(maxlen=12)
        self._pieces: list[_Piece] = []
        self._at_changes: list[_Piece] = []
        self._choices = self._turn = 0

    @property
    def runs_changed_lines(self) -> bool:
        return bool(self._at_changes)

    @property
    def deciding_edits(self) -> list[str]:
        return list(self._deciding_edits)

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
        if self._changed_ranges and made.trace:
            # In turn, so that a try costs the same however many there are.
            self._turn += 1
            changed = self._changed_ranges[self._turn % len(self._changed_ranges)]
            bounds = coverage[changed.side].get(changed.path) or []
            first, last = (bisect_right(bounds, at) for at in (changed.start, changed.end + NEAR_BYTES))
            if first % 2 or (bounds[first : first + 1] < [changed.end] and first < last):
                way = (Place(*changed[:3]), tuple(bounds[first:last][:8]), made.trace[0])
                self._ways_through.add([way], variation, replaces)
        if made.deciding_edit and self._is_at_a_change(made.threshold):
            self._deciding_edits.append(made.deciding_edit)
            self._thresholds_at_changes.add(
                [(made.threshold, made.deciding_edit, made.trace[0])], variation, True
            )
        if (outcome := made.outcome).open_keys:
            # Where a forecast differs, the dose may be about to.
            self._differences.add([outcome.open_keys], variation, replaces)

    def choose(self) -> Choice | None:
        """None for variations from scratch."""
        rng = self._rng
        if self._choices % _CHOICES_BETWEEN_SURVEYS == 0 or not self._pieces:
            self._survey()
        self._choices += 1
        ways: list[tuple[int, list[_Piece] | _Examples[Any] | None]] = [
            (25, None),
            (35 * bool(self._at_changes), self._at_changes),
            (30 * bool(self._ways_through.times), self._ways_through),
            (20 * bool(self._thresholds_at_changes.times), self._thresholds_at_changes),
            (25 * bool(self._pieces), self._pieces),
            (15 * bool(self._differences.times), self._differences),
            (5 * bool(self._thresholds.times), self._thresholds),
            ((10 if self._pieces else 60) * bool(self._traces.times), self._traces),
        ]
        (way,) = rng.choices([way for _, way in ways], [weight for weight, _ in ways])
        if way is None:
            return None
        if way is self._ways_through:
            through = self._ways_through.rare(rng)
            return Choice(self._ways_through.shown_by[through], through[0])
        if isinstance(way, _Examples):
            return Choice(
                way.shown_by[way.rare(rng)], None, way in (self._thresholds, self._thresholds_at_changes)
            )
        assert isinstance(way, list)
        ((place, focus, _),) = rng.choices(way, [piece.runs**-0.8 for piece in way])
        examples = self._spans[place.side, place.path]
        spans = [span for span in examples.times if span[0] <= place.offset < span[1]]
        return Choice(examples.shown_by[rng.choice(spans)], focus)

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
            for start, _, runs in pieces if side else ():
                self._pieces.append(_Piece(place := Place(side, path, start), place, runs))
            for changed in (each for each in self._changed_ranges if (each.side, each.path) == (side, path)):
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
                    self._at_changes.append(_Piece(Place(side, path, start), focus, runs))

    def _is_at_a_change(self, threshold: tuple[bool, str, int] | None) -> bool:
        return threshold is not None and any(
            each.path == threshold[1] and each.start - NEAR_BYTES <= threshold[2] <= each.end + NEAR_BYTES
            for each in self._changed_ranges
        )
