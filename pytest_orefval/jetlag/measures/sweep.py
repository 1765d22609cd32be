"""This module finds overlaps in n log n time. Every list of instructions here is in order of start."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate, pairwise

from pytest_orefval.jetlag.measures.schedule import Instruction


def _ending_later(one: Instruction, other: Instruction) -> Instruction:
    return other if other.end > one.end else one


class _OverlapIndex:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._starts = [each.start for each in instructions]
        self._furthest = list(accumulate(instructions, _ending_later))

    def overlapping(self, other: Instruction) -> Instruction | None:
        """Return one that overlaps `other`, if any does. A point overlaps what it is strictly inside."""
        earlier = bisect_left(self._starts, other.end)
        if earlier and self._furthest[earlier - 1].end > other.start:
            return self._furthest[earlier - 1]
        return None


def overlaps(
    subjects: Sequence[Instruction], others: Sequence[Instruction]
) -> dict[Instruction, list[Instruction]]:
    """Return each subject that overlaps any of `others`, with some that it overlaps.

    There can be n squared pairs, so not all are listed. Whatever is part of a pair appears at least once.
    """
    among_others = _OverlapIndex(others)
    found = {each: [other] for each in subjects if (other := among_others.overlapping(each))}
    among_subjects = _OverlapIndex(list(found))
    for other in others:
        if (subject := among_subjects.overlapping(other)) and found[subject][0] is not other:
            found[subject].append(other)
    return found


class TimeAsleep:
    """Sleeps are merged where they overlap or touch."""

    def __init__(self, sleeps: Sequence[Instruction]) -> None:
        self._starts: list[datetime] = []
        self._ends: list[datetime] = []
        for sleep in sleeps:
            if self._ends and sleep.start <= self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], sleep.end)
            else:
                self._starts.append(sleep.start)
                self._ends.append(sleep.end)
        gaps = [start - end for end, start in zip(self._ends, self._starts[1:], strict=False)]
        # A tree of maxima: a long window may span thousands of gaps.
        self._longest_gaps = [gaps]
        while len(level := self._longest_gaps[-1]) > 1:
            self._longest_gaps.append([max(pair) for pair in pairwise(level)][::2])

    def longest_awake(self, window: Instruction) -> timedelta:
        first = bisect_right(self._ends, window.start)
        last = bisect_left(self._starts, window.end) - 1
        if first > last:
            return window.end - window.start
        stretches = [timedelta(), self._starts[first] - window.start, window.end - self._ends[last]]
        for level in self._longest_gaps:
            if first >= last:
                break
            if first % 2:
                stretches.append(level[first])
            if last % 2:
                stretches.append(level[last - 1])
            first, last = (first + 1) // 2, last // 2
        return max(stretches)
