"""A ledger adds up a history's basal insulin, and how far oref's rounding can move each piece of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.oref.schedules import BasalSchedule, RateSpan, Schedule

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

SLICE = 0.05
"""oref turns each piece of a temp basal into boluses of this many U."""
AGE_ROUNDING = 30
"""It rounds a dose's age to the minute."""

_LONGEST_PIECE = 1800
# To a hundredth, and then to a slice.
_ROUNDING = 0.005 + SLICE / 2
# It reads the schedule to 0.001 U/h and times to the millisecond, which can tip an amount that is near a tie.
_NEAR_A_TIE = 0.0003
# It lets a running temp basal go on for a minute past the clock.
_OVERRUN = 60


class Piece(NamedTuple):
    """A piece gives this many U above the schedule: exactly, and at least and at most after rounding."""

    start: float
    end: float
    exact: float
    least: float
    most: float


Pieces = tuple[Piece, ...]


@dataclass(frozen=True)
class Ledger:
    zone: str
    since: float
    """The duration of insulin action begins here."""
    clock: float
    rates: Schedule
    ratio: float
    """The algorithm is to multiply the schedule by this."""
    temps: Sequence[RateSpan]
    """They run oldest first, each for as long as it was set."""
    suspends: Sequence[RateSpan]
    """These are the suspends that the profile says to count."""
    suspend_ends_temp: bool = False

    def as_run(self) -> list[RateSpan]:
        """Return the temp basals that count, each until the next one replaced it."""
        ends = [*(temp.start for temp in self.temps[1:]), self.clock + _OVERRUN]
        cut = (temp._replace(end=min(temp.end, end)) for temp, end in zip(self.temps, ends, strict=False))
        return [temp for temp in cut if temp.end > max(temp.start, self.since)]

    def entries(self) -> list[Pieces]:
        """There is one entry for each temp basal and each suspend."""
        suspends = (self.pieces(each) for each in self.suspends if each.end > self.since)
        return [*map(self._of_temp, self.as_run()), *suspends]

    def pieces(self, run: RateSpan, *, is_interrupted: bool = False) -> Pieces:
        start = run.start + max(0, (self.since - run.start) // _LONGEST_PIECE) * _LONGEST_PIECE
        schedule = BasalSchedule(self.rates, self.zone)
        # oref cuts at a boundary up to a minute late, so one just before the start may still matter.
        boundaries = set(self._boundaries(max(run.start, start - 60), run.end))
        halves = (start + n * _LONGEST_PIECE for n in range(math.ceil((run.end - start) / _LONGEST_PIECE)))
        cuts = sorted({*halves, *(time for time in boundaries if time > start), run.end})
        found = []
        for begin, end in pairwise(cuts):
            scheduled = schedule.rate_at(begin)
            per_second = (run.rate - self.ratio * scheduled) / 3600
            exact = per_second * max(0, min(end, self.clock) - max(begin, self.since))
            is_at_an_edge = begin <= self.since + AGE_ROUNDING or end > self.clock
            if not (is_at_an_edge or boundaries or is_interrupted):
                least, most = _sliced(exact - _NEAR_A_TIE), _sliced(exact + _NEAR_A_TIE)
            else:
                # Implementations cut these at slightly different times, so they may round either way.
                slack = _ROUNDING * (1 + (is_interrupted and begin == start)) if per_second else 0
                if is_at_an_edge and per_second:
                    slack += SLICE + abs(per_second) * AGE_ROUNDING
                if begin in boundaries:
                    slack += abs(scheduled - schedule.rate_at(begin - 1)) * self.ratio / 60
                least, most = exact - slack, exact + slack
            found.append(Piece(begin, end, exact, least, most))
        return tuple(found)

    def suspends_during(self, temp: RateSpan) -> list[RateSpan]:
        return [each for each in self.suspends if each.start < temp.end and temp.start < each.end]

    def _of_temp(self, temp: RateSpan) -> Pieces:
        suspends = self.suspends_during(temp)
        if not suspends:
            return self.pieces(temp)
        starts = [temp.start, *(each.end if each.end < self.clock else temp.end for each in suspends)]
        ends = [*(each.start for each in suspends), temp.end]
        parts = [RateSpan(start, end, temp.rate) for start, end in zip(starts, ends, strict=True)]
        return tuple(
            piece
            for part in parts[: 1 if self.suspend_ends_temp else None]
            if part.end > max(part.start, self.since)
            for piece in self.pieces(part, is_interrupted=True)
        )

    def _boundaries(self, start: float, end: float) -> Iterator[float]:
        """Yield each time at which another entry or another day begins, or the clocks change."""
        zone = ZoneInfo(self.zone)
        entries = BasalSchedule({minute: minute for minute in self.rates}, self.zone).stretches(start, end)
        for earlier, later in pairwise(entries):
            before, after = (datetime.fromtimestamp(each.start, zone) for each in (earlier, later))
            if (earlier.rate, before.day, before.utcoffset()) != (later.rate, after.day, after.utcoffset()):
                yield later.start


def _sliced(units: float) -> float:
    return round(round(units, 2) / SLICE) * SLICE
