"""Keeping one try for each distinct difference."""

from collections.abc import Hashable, Iterable, Sequence

from pytest_orefval.investigate.search.sources import Stretch
from pytest_orefval.investigate.search.tasks import Try
from pytest_orefval.investigate.search.traces import changes_dose, kind_of_difference
from pytest_orefval.replay.coverage import Reach, Spans

# One change shows in many ways, and each finding costs a person's time.
_MOST_PATHS_FOR_A_KIND = 2


class Candidates:
    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self._stretches = stretches
        self._by_kind: dict[Hashable, dict[Hashable, Try]] = {}
        self._keys_seen: dict[tuple[str, bool], set[str]] = {}

    def add(self, made: Try, coverage: Sequence[Spans]) -> bool:
        """Whether it is the first of its kind."""
        outcome, is_beyond = made.outcome, made.variation.is_beyond_limits
        if (difference := kind_of_difference(outcome, made.failure)) is None:
            return False
        kind = (outcome.function, is_beyond, difference)
        if is_new := kind not in self._by_kind:
            if not (outcome.failed or changes_dose(outcome)):
                seen = self._keys_seen.setdefault((outcome.function, is_beyond), set())
                if seen.issuperset(outcome.open_keys):
                    return False
                seen.update(outcome.open_keys)
            self._by_kind[kind] = {}
        paths = self._by_kind[kind]
        # Two changes can have the same effect on the dose.
        path = self._changes_run(coverage) if changes_dose(outcome) and not is_beyond else ()
        known = paths.get(path)
        if _size(made) < _size(known) if known else len(paths) < _MOST_PATHS_FOR_A_KIND:
            paths[path] = made
        return is_new

    def __len__(self) -> int:
        return len(self._by_kind)

    def tries(self) -> list[Try]:
        return [made for paths in self._by_kind.values() for made in paths.values()]

    def _changes_run(self, coverage: Sequence[Spans]) -> Hashable:
        reaches = [Reach() for _ in coverage]
        for reach, spans in zip(reaches, coverage, strict=True):
            reach.spans = spans
        return tuple(
            reaches[each.side].has(each.path, (each.start + each.end) // 2) for each in self._stretches
        )


def distinct(tries: Iterable[Try]) -> list[Try]:
    """Of settled tries: without those that show what another does, with its edits and more."""
    kept: list[Try] = []
    for made in sorted(tries, key=lambda each: (each.variation.is_beyond_limits, _size(each))):
        if not any(_adds_nothing(made, other) for other in kept):
            kept.append(made)
    return kept


def _adds_nothing(made: Try, other: Try) -> bool:
    mine, theirs = (kind_of_difference(each.outcome, each.failure) for each in (made, other))
    if made.outcome.function != other.outcome.function:
        return False
    if not (made.outcome.failed or changes_dose(made.outcome)):
        return set(made.outcome.open_keys) <= set(other.outcome.open_keys) and not changes_dose(other.outcome)
    return mine == theirs and (
        made.variation.is_beyond_limits or made.variation.edits.keys() >= other.variation.edits.keys()
    )


def _size(made: Try) -> int:
    return len(made.variation.edits)
