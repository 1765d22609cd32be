"""A search keeps one try for each distinct difference."""

from collections.abc import Hashable, Iterable, Sequence

from pytest_orefval.replay.spans import CoveredSpans, Spans
from pytest_orefval.search.results import changes_open_dose
from pytest_orefval.search.sources import Site
from pytest_orefval.search.tasks import Try
from pytest_orefval.search.traces import kind_of_difference

# One change shows in many ways, and each finding costs a person's time.
_MOST_PATHS_FOR_A_KIND, _MOST_BEYOND_LIMITS = 2, 3


class Candidates:
    def __init__(self, sites: Sequence[Site]) -> None:
        self._sites = sites
        self._by_kind: dict[Hashable, dict[Hashable, Try]] = {}
        self._keys_seen: dict[tuple[str, bool], set[str]] = {}

    def add(self, made: Try, coverage: Sequence[Spans]) -> bool:
        """Say whether it is the first of its kind."""
        outcome, is_beyond = made.shown, made.variation.is_beyond_limits
        if (difference := kind_of_difference(outcome, made.failure)) is None:
            return False
        kind = (made.outcome.function, is_beyond, difference)
        if is_new := kind not in self._by_kind:
            if _is_slight(made):
                seen = self._keys_seen.setdefault((outcome.function, is_beyond), set())
                if seen.issuperset(outcome.open_keys):
                    return False
                seen.update(outcome.open_keys)
            self._by_kind[kind] = {}
        paths = self._by_kind[kind]
        # Two changes can have the same effect on the dose.
        path = self._changes_run(coverage) if changes_open_dose(outcome) and not is_beyond else ()
        known = paths.get(path)
        if _size(made) < _size(known) if known else len(paths) < _MOST_PATHS_FOR_A_KIND:
            paths[path] = made
        return is_new

    def __len__(self) -> int:
        return len(self._by_kind)

    def tries(self) -> list[Try]:
        return distinct(made for paths in self._by_kind.values() for made in paths.values())

    def _changes_run(self, coverage: Sequence[Spans]) -> Hashable:
        covered_by_side = [CoveredSpans() for _ in coverage]
        for covered, spans in zip(covered_by_side, coverage, strict=True):
            covered.spans = spans
        return tuple(
            covered_by_side[each.side].has(each.path, (each.start + each.end) // 2) for each in self._sites
        )


def distinct(tries: Iterable[Try]) -> list[Try]:
    """Leave out those that show no more than others do. Changed doses come first."""
    kept: list[Try] = []
    for made in sorted(
        tries, key=lambda each: (each.variation.is_beyond_limits, _is_slight(each), _size(each))
    ):
        others = [other for other in kept if other.outcome.function == made.outcome.function]
        if _is_slight(made):
            # The first stays in any case: it is the plainest record that differs.
            keys = {key for other in others for key in other.outcome.open_keys}
            is_shown = keys.issuperset(made.outcome.open_keys) and any(
                _is_slight(each) or each.followed for each in others
            )
        else:
            is_shown = any(_repeats(made, other) for other in others)
        beyond = sum(other.variation.is_beyond_limits for other in others)
        if not is_shown and beyond < _MOST_BEYOND_LIMITS:
            kept.append(made)
    return kept


def _is_slight(made: Try) -> bool:
    return not (made.outcome.failed or made.outcome.passed or changes_open_dose(made.shown))


def _repeats(made: Try, other: Try) -> bool:
    mine, theirs = (kind_of_difference(each.shown, each.failure) for each in (made, other))
    if made.outcome.passed:
        one, two = made.outcome, other.outcome
        return (
            two.passed
            and {*one.broken_by(1)} <= {*two.broken_by(1)}
            and {*one.newly_broken} <= {*two.newly_broken}
        )
    edits = made.variation.edits.keys()
    return mine == theirs and (made.variation.is_beyond_limits or edits >= other.variation.edits.keys())


def _size(made: Try) -> int:
    return len(made.variation.edits)
