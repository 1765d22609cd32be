"""Cutting a record's lists down for as long as something stays true of it."""

from collections.abc import Callable, Iterator
from typing import Any

_TEMP_BASAL_EVENTS = ("TempBasal", "TempBasalDuration")


def shrink_lists(record: Any, still_holds: Callable[[], bool]) -> None:
    """Change `record` in place, until no one element can go. `still_holds` looks at it as it then is."""
    was_cut = True
    while was_cut:  # One list's cut may free another's elements.
        was_cut, waiting = False, list(_outermost_lists(record))
        while waiting:
            # The largest first, since each cut makes the next trials quicker.
            waiting.sort(key=lambda each: len(repr(each)))
            largest = waiting.pop()
            was_cut |= _shrink(largest, still_holds)
            waiting += (inner for element in largest for inner in _outermost_lists(element))


def _outermost_lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list) and value:
        yield value
    elif isinstance(value, dict):
        for member in value.values():
            yield from _outermost_lists(member)


def _shrink(elements: list[Any], still_holds: Callable[[], bool]) -> bool:
    """Try without the whole list, then without each half, each quarter and so on."""
    whole, groups = elements[:], _groups(elements)

    def keep(kept: list[list[int]]) -> None:
        elements[:] = [whole[position] for position in sorted(n for group in kept for n in group)]

    size = len(groups)
    try:
        while groups:
            # From the end, where most lists have their oldest entries.
            was, end = len(groups), len(groups)
            while end > 0:
                start = max(0, end - size)
                keep(fewer := groups[:start] + groups[end:])
                groups, end = fewer if still_holds() else groups, start
            if size == 1 and len(groups) == was:
                break
            size = max(1, min(size, len(groups)) // 2)
    finally:
        keep(groups)
    return len(elements) < len(whole)


def _groups(elements: list[Any]) -> list[list[int]]:
    """Positions that stay or go together: a temp basal is two events with one timestamp."""
    groups: dict[object, list[int]] = {}
    for position, element in enumerate(elements):
        is_half = isinstance(element, dict) and element.get("_type") in _TEMP_BASAL_EVENTS
        groups.setdefault(repr(element.get("timestamp")) if is_half else position, []).append(position)
    return list(groups.values())
