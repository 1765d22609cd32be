"""When to sleep. The sleeps of a stage are in order, lie inside it and never overlap."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from .body_clock import MOST_HOURS_FROM_HABIT, BodyClock, clamp
from .spans import DAY, HOUR, MINUTE, Span
from .trip import Stage, Traveller

MOST_MINUTES_A_NIGHT = 60
SHORTEST_SLEEP = 2 * HOUR
AWAKE_AFTER_LANDING = HOUR
AWAKE_BEFORE_DEPARTURE = 2 * HOUR
AWAKE_AT_EACH_END_OF_A_FLIGHT = 45 * MINUTE


@dataclass(frozen=True)
class Night:
    span: Span
    is_shortened: bool
    is_routine: bool
    """The traveller has adapted and keeps their usual hours, so there is nothing to advise."""


def nights_of(stage: Stage, traveller: Traveller, body: BodyClock) -> Iterator[Night]:
    free = _free_to_sleep(stage)
    # Arriving somewhere sets a new local routine, so only at home does the first night follow an earlier one.
    minutes_late = 0 if stage.is_origin else None
    for day in stage.dates(days_before=2, days_after=1):
        usual = _night(stage, traveller, day, 0)
        behind = 0.0 if stage.is_flight else body.hours_behind(stage, max(usual.start, stage.span.start))
        wanted = round(60 * clamp(behind, MOST_HOURS_FROM_HABIT))
        if minutes_late is not None:
            # A change of the clocks moves sleep by an hour already.
            step = 0 if _clocks_change_near(stage, usual) else MOST_MINUTES_A_NIGHT
            wanted = minutes_late + round(clamp(wanted - minutes_late, step))
        whole = _night(stage, traveller, day, wanted)
        span = whole.within(free)
        if (
            span.length < max(min(SHORTEST_SLEEP, traveller.sleep_length), MINUTE)
            or span.start >= stage.span.end
        ):
            continue
        minutes_late, free = wanted, Span(span.end, free.end)
        has_adapted = abs(behind) < 1 / 60 and abs(body.day_at(span.start).to_go) < 1 / 60
        is_routine = has_adapted and span == usual and not (stage.is_origin or stage.is_flight)
        yield Night(span, is_shortened=span != whole, is_routine=is_routine)


def _free_to_sleep(stage: Stage) -> Span:
    start, end = stage.span.start, stage.span.end
    if stage.is_flight:
        return Span(start + AWAKE_AT_EACH_END_OF_A_FLIGHT, end - AWAKE_AT_EACH_END_OF_A_FLIGHT)
    return Span(
        start if stage.is_origin else start + AWAKE_AFTER_LANDING,
        end + 2 * DAY if stage.is_final else end - AWAKE_BEFORE_DEPARTURE,
    )


def _night(stage: Stage, traveller: Traveller, day: date, minutes_late: int) -> Span:
    bedtime: timedelta = traveller.bedtime + minutes_late * MINUTE
    # A time that the clocks skip has two readings. This takes the one nearer to the usual hours.
    fold = int(minutes_late > 0)
    wake_time = bedtime + traveller.sleep_length
    return Span(stage.instant(day, bedtime, fold=fold), stage.instant(day, wake_time, fold=fold))


def _clocks_change_near(stage: Stage, usual: Span) -> bool:
    reach = (MOST_HOURS_FROM_HABIT + 1) * HOUR
    return stage.hours_east(usual.start - DAY - reach) != stage.hours_east(usual.end + reach)
