"""This module puts a list's differences into words. Nothing here bears on a verdict."""

from pytest_orefval.base.text import counted
from pytest_orefval.base.values import Value, render
from pytest_orefval.compare.exact import Place, path_of

# Aligning lists takes quadratic time, and a forecast has 48 values.
_LONGEST_ALIGNED = 500


def explain_list(a: Value, b: Value, place: Place) -> str | None:
    """Say so if the list at `place` was reordered or shifted: by position, that looks like many changes."""
    for step in place:
        a, b = _child(a, step), _child(b, step)
    if not (isinstance(a, list) and isinstance(b, list)) or max(len(a), len(b)) > _LONGEST_ALIGNED:
        return None
    in_a, in_b = list(map(render, a)), list(map(render, b))
    if sorted(in_a) == sorted(in_b):
        return f"{path_of(place)} holds the same values in another order"
    from deepdiff import DeepDiff  # Slow to import, and only a failing run needs it.

    aligned = DeepDiff(in_a, in_b)
    if not aligned.keys() <= {"iterable_item_added", "iterable_item_removed"}:
        return None
    changes = [
        f"{counted(len(aligned[kind]), 'value')} {verb}"
        for kind, verb in (("iterable_item_removed", "removed"), ("iterable_item_added", "inserted"))
        if kind in aligned
    ]
    if sum(map(len, aligned.values())) * 2 > len(a):
        return None
    return f"{path_of(place)} in B is A's list with {' and '.join(changes)}"


def _child(value: Value, step: str | int) -> Value:
    if isinstance(value, dict) and isinstance(step, str):
        return value[step]
    assert isinstance(value, list)
    assert isinstance(step, int)
    return value[step]
