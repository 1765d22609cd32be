"""A walk slides one number until a branch flips, and halves the way to the values on either side.

Thresholds are mostly on computed values, such as a forecast, which no draw would meet exactly.
"""

from collections.abc import Generator, Sequence

from pytest_orefval.replay.spans import spans_of
from pytest_orefval.search.edits.editor import Editor, with_value
from pytest_orefval.search.edits.kinds import Draws, Edits, Range
from pytest_orefval.search.tasks import Place, Try

_MOST_PROBES = 8
NEAR_BYTES, _FAR_BYTES = 250, 10**6

_Mark = tuple[str, int]
"""Running starts or stops here in a file. With -1, it is a part of the trace."""


def walk_to_a_threshold(
    editor: Editor, parent: Edits, focus: Place | None, deciding_edits: Sequence[str], draws: Draws
) -> Generator[Edits, Try, list[Edits]]:
    """Yield edits to try, and take each try. Return the edits that are worth varying further."""
    here = yield parent
    marks, best = _marks(here, focus), None
    for _ in range(_MOST_PROBES):
        edits, name, position, domain = editor.any_number(parent, deciding_edits, draws)
        value = edits[name][position]
        far = domain.draw(draws) if draws.rng.random() < 0.7 else domain.nudge(value, draws)
        there = yield with_value(edits, name, position, far)
        flipped = sorted(marks ^ _marks(there, focus))
        if flipped and not there.outcome.failed:
            draws.rng.shuffle(flipped)
            mark = min(flipped, key=lambda each: _distance(each, focus))
            if best is None or _distance(mark, focus) < _distance(best[0], focus):
                best = mark, edits, name, position, domain, far, there
            if _distance(mark, focus) <= NEAR_BYTES or focus is None:
                break
    if best is None:
        return [parent]
    mark, edits, name, position, domain, far, there = best
    near, is_there = float(edits[name][position]), mark not in marks
    if name not in parent:
        here = yield edits
        if (mark in _marks(here, focus)) == is_there:
            return [parent, edits]
    while (middle := _between(domain, near, far, draws)) is not None:
        made = yield with_value(edits, name, position, middle)
        if (mark in _marks(made, focus)) == is_there:
            far, there = middle, made
        else:
            near, here = middle, made
    here.threshold, there.threshold = (not is_there, *mark), (is_there, *mark)
    if _distance(mark, focus) <= NEAR_BYTES:
        here.deciding_edit = there.deciding_edit = name
    return [with_value(edits, name, position, value) for value in (near, far)]


def _between(domain: Range, one: float, other: float, draws: Draws) -> float | None:
    middles = (domain.snap((one + other) / 2, draws, finely=finely) for finely in (False, True))
    return next((each for each in middles if min(one, other) < each < max(one, other)), None)


def _marks(made: Try, focus: Place | None) -> set[_Mark]:
    spans = spans_of(made.coverage[focus.side if focus else -1])
    marks = {(path, offset) for path, bounds in spans.items() for offset in bounds or ()}
    return marks or {(part, -1) for part in made.trace if not part.startswith("all of ")}


def _distance(mark: _Mark, focus: Place | None) -> int:
    if focus is None or mark[0] != focus.path:
        return _FAR_BYTES
    # A condition comes before what it decides.
    return mark[1] - focus.offset if mark[1] >= focus.offset else 3 * (focus.offset - mark[1])
