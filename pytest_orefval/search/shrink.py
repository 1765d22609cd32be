"""A record's lists are cut down for as long as something stays true of it."""

from collections.abc import Callable, Iterator
from typing import Any

from pytest_orefval.oref.pump import TEMP_BASAL, kind_of


def shrink_lists(record: Any, still_holds: Callable[[], bool]) -> None:
    """Change `record` in place, until no one element can go. `still_holds` looks at it as it then is."""
    visited: dict[int, list[Any]] = {}  # It holds each list, so that no id is used again.
    settled: set[int] = set()
    while waiting := [each for each in _lists(record) if id(each) not in settled]:
        # New ones first, and of those the largest, since each cut makes the next trials quicker.
        chosen = max(waiting, key=lambda each: (id(each) not in visited, len(repr(each))))
        if _shrink(chosen, still_holds, one_by_one=id(chosen) in visited):
            settled.clear()  # One list's cut may free another's elements.
        visited[id(chosen)] = chosen
        settled.add(id(chosen))


def _lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list) and value:
        yield value
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _lists(member)


def _shrink(elements: list[Any], still_holds: Callable[[], bool], *, one_by_one: bool) -> bool:
    """Try without the whole list, then without each half, each quarter and so on."""
    whole, groups = elements[:], _groups(elements)

    def keep(kept: list[list[int]]) -> None:
        elements[:] = [whole[position] for position in sorted(n for group in kept for n in group)]

    size = 1 if one_by_one else len(groups)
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
    """The positions in a group stay or go together, since a temp basal is two events with one timestamp."""
    groups: dict[object, list[int]] = {}
    for position, element in enumerate(elements):
        is_half = isinstance(element, dict) and kind_of(element) in TEMP_BASAL
        groups.setdefault(repr(element.get("timestamp")) if is_half else position, []).append(position)
    return list(groups.values())
