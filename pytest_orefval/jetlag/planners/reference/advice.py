"""This module says when to sleep, and what to do between two sleeps.

The sleeps of a stage are in order, lie inside it and never overlap. Other advice is cut to the waking span,
so it stays out of sleep.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from .body_clock import MOST_HOURS_FROM_HABIT, BodyClock, clamp
from .trip import DAY, HOUR, MINUTE, Span, Stage, Traveller

MOST_MINUTES_A_NIGHT = 60
SHORTEST_SLEEP = 2 * HOUR
AWAKE_AFTER_LANDING = HOUR
AWAKE_BEFORE_DEPARTURE = 2 * HOUR
AWAKE_AT_EACH_END_OF_A_FLIGHT = 45 * MINUTE

SHORTEST_WINDOW = 30 * MINUTE
LIGHT_SESSION_MINUTES = 30
CAFFEINE_CUTOFF = 8 * HOUR
CARD_SHOWN_FOR = 15 * MINUTE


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
        # A whole night on the ground keeps whatever is left of its sleep.
        least = MINUTE if usual == usual.within(stage.span) and not stage.is_flight else SHORTEST_SLEEP
        if span.length < max(min(least, traveller.sleep_length), MINUTE) or span.start >= stage.span.end:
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


@dataclass(frozen=True)
class Advice:
    type: str
    span: Span
    """A point marker's span is the time that its card is shown."""
    purpose: str
    duration_source: str = "explicit_window"
    required_minutes: int | None = None


def _marker(kind: str, instant: datetime, purpose: str, inside: Span) -> Iterator[Advice]:
    if inside.holds(instant):
        yield Advice(kind, Span(instant, instant + CARD_SHOWN_FOR).within(inside), purpose, "point_marker")


def _light(awake: Span, traveller: Traveller, body: BodyClock) -> Iterator[Advice]:
    """Light after the body's coldest hour advances the clock, and light before it delays the clock."""
    middle = awake.start + awake.length / 2
    to_go = body.day_at(middle).to_go
    if abs(to_go) < 1 / 60:
        return
    purpose, side = ("advance", 1) if to_go > 0 else ("delay", -1)
    body_time = traveller.bedtime + traveller.sleep_length * 5 / 8
    midnight = awake.start.replace(hour=0, minute=0, second=0, microsecond=0)
    coldest = midnight + round((body_time - body.phase_at(middle) * HOUR) % DAY / MINUTE) * MINUTE - DAY
    while coldest < awake.end + DAY:
        seek = Span(*sorted([coldest + side * HOUR, coldest + side * 7 * HOUR])).within(awake)
        avoid = Span(*sorted([coldest, coldest - side * 6 * HOUR])).within(awake)
        if seek.length >= LIGHT_SESSION_MINUTES * MINUTE:
            yield Advice("seek_light", seek, purpose, required_minutes=LIGHT_SESSION_MINUTES)
        if avoid.length >= SHORTEST_WINDOW:
            yield Advice("avoid_light", avoid, purpose)
        coldest += DAY


def _caffeine(awake: Span, next_sleep: datetime) -> Iterator[Advice]:
    cutoff = next_sleep - CAFFEINE_CUTOFF
    allowed, barred = Span(awake.start, cutoff).within(awake), Span(cutoff, awake.end).within(awake)
    if allowed.length >= SHORTEST_WINDOW:
        yield Advice("caffeine_allowed", allowed, "alertness")
    if barred.length >= SHORTEST_WINDOW:
        yield Advice("caffeine_cutoff", barred, "protect sleep")


def _nap(awake: Span, next_sleep: datetime, sleeps: list[Span], traveller: Traveller) -> Iterator[Advice]:
    """Offer a window to nap in after a short night, early enough to leave the next one alone."""
    window = Span(next_sleep - 8 * HOUR, next_sleep - 6 * HOUR).within(awake)
    last_day = Span(window.start - DAY, window.start)
    slept = sum((max(sleep.within(last_day).length, timedelta()) for sleep in sleeps), timedelta())
    if window.length >= SHORTEST_WINDOW and slept < traveller.sleep_length - HOUR:
        yield Advice("nap", window, "short night")


def _meals(awake: Span, stage: Stage, traveller: Traveller) -> Iterator[Advice]:
    """Meals keep their local hours. One that is slept through is put off by up to two hours, or dropped."""
    wake_time, waking_day = traveller.bedtime + traveller.sleep_length, DAY - traveller.sleep_length
    first, last = stage.date_at(awake.start) - 2 * DAY, stage.date_at(awake.end)
    dates = [first + number * DAY for number in range((last - first).days + 1)]
    for name, share in (("breakfast", 1 / 32), ("lunch", 3 / 8), ("dinner", 3 / 4)):
        clock = wake_time + round(waking_day * share / MINUTE) * MINUTE
        # Where a zone jumped the date line, two dates give one instant.
        for usual in sorted({stage.instant(day, clock) for day in dates}):
            served = max(usual, awake.start + 30 * MINUTE)
            if served - usual <= 2 * HOUR:
                yield from _marker("meal", served, name, awake)


def advice_for(
    stage: Stage, nights: list[Night], sleeps: list[Span], traveller: Traveller, body: BodyClock
) -> Iterator[Advice]:
    for night in nights:
        if stage.is_flight:
            yield Advice("flight_sleep", night.span, "night at the destination")
        elif not night.is_routine:
            purpose = "shortened night" if night.is_shortened else "night"
            yield from _marker("bedtime", night.span.start, purpose, night.span)
            yield Advice("sleep", night.span, purpose, "full_sleep")
            yield from _marker("wake", night.span.end, purpose, stage.span)
    routine_wakes = {night.span.end for night in nights if night.is_routine}
    for awake in stage.span.without(night.span for night in nights):
        if awake.start in routine_wakes:
            continue
        next_sleep = next(
            (sleep.start for sleep in sleeps if sleep.start >= awake.end),
            awake.start + DAY - traveller.sleep_length,
        )
        if traveller.caffeine:
            yield from _caffeine(awake, next_sleep)
        if stage.is_flight:
            yield Advice("flight_wake", awake, "awake on board")
            continue
        yield from _light(awake, traveller, body)
        yield from _meals(awake, stage, traveller)
        if traveller.naps and not stage.is_origin:
            yield from _nap(awake, next_sleep, sleeps, traveller)
