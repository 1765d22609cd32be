"""The body clock is estimated by arithmetic. A phase is the UTC offset, in hours, that the body keeps."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from .trip import DAY, HOUR, Span, Stage, Traveller

SHIFT_HOURS_A_DAY = 1.0
MOST_HOURS_FROM_HABIT = 2.0
SHORTEST_STAY_TO_ADAPT_TO = 48 * HOUR


@dataclass(frozen=True)
class BodyDay:
    """It is the part of a local date that is spent at a stop, or a whole flight."""

    stage: Stage
    date: date
    span: Span
    phase_start: float
    phase_end: float
    moves_from: datetime
    to_go: float
    """The phase aimed at is this many hours from `phase_start`. Positive is an advance."""

    def phase_at(self, instant: datetime) -> float:
        return self.phase_start + _moved(self.to_go, min(instant, self.span.end) - self.moves_from)


class BodyClock:
    def __init__(self, stages: list[Stage], traveller: Traveller) -> None:
        self.days = list(_body_days(stages, traveller))
        self._starts = [day.span.start for day in self.days]

    def day_at(self, instant: datetime) -> BodyDay:
        return self.days[max(bisect_right(self._starts, instant) - 1, 0)]

    def phase_at(self, instant: datetime) -> float:
        return self.day_at(instant).phase_at(instant)

    def hours_behind(self, stage: Stage, instant: datetime) -> float:
        """The result is negative if the body is ahead of the local clock."""
        return _shorter_way(stage.hours_east(instant) - self.phase_at(instant))


def clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def _body_days(stages: list[Stage], traveller: Traveller) -> Iterator[BodyDay]:
    home = stages[0]
    phase = home.hours_east(home.span.start)
    preparation_start = home.span.end - min(traveller.preparation, home.span.length)
    for number, stage in enumerate(stages):
        goal = next(later for later in stages[max(number, 1) :] if _is_worth_adapting_to(later))
        for day, span in _dated_spans(stage):
            aim = goal.hours_east(max(span.end, goal.span.start))
            if stage.is_origin:
                # At home the body can go only as far as sleep may.
                local = home.hours_east(span.end)
                aim = local + clamp(_shorter_way(aim - local), MOST_HOURS_FROM_HABIT)
            moves_from = max(span.start, preparation_start)
            to_go = _shorter_way(aim - phase) if moves_from < span.end else 0.0
            phase_end = phase + _moved(to_go, span.end - moves_from)
            yield BodyDay(stage, day, span, phase, phase_end, moves_from, to_go)
            phase = phase_end


def _is_worth_adapting_to(stage: Stage) -> bool:
    return stage.is_final or (not stage.is_flight and stage.span.length >= SHORTEST_STAY_TO_ADAPT_TO)


def _dated_spans(stage: Stage) -> Iterator[tuple[date, Span]]:
    if stage.is_flight:
        yield stage.date_at(stage.span.start), stage.span
        return
    for day in stage.dates():
        span = Span(stage.instant(day, timedelta()), stage.instant(day, DAY)).within(stage.span)
        if span.start < span.end:
            yield day, span


def _moved(to_go: float, elapsed: timedelta) -> float:
    return clamp(to_go, SHIFT_HOURS_A_DAY * max(elapsed / DAY, 0.0))


def _shorter_way(hours: float) -> float:
    """The result is from -12 up to 12, so that half a day is a delay, which is the easier way."""
    return (hours + 12) % 24 - 12
