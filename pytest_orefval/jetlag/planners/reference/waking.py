"""What to do between two sleeps. Advice is cut to the waking span, so it stays out of sleep."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from .body_clock import BodyClock
from .spans import DAY, HOUR, MINUTE, Span
from .trip import Stage, Traveller

SHORTEST_WINDOW = 30 * MINUTE
LIGHT_SESSION_MINUTES = 30
CAFFEINE_CUTOFF = 8 * HOUR
CARD_SHOWN_FOR = 15 * MINUTE


@dataclass(frozen=True)
class Advice:
    type: str
    span: Span
    """For a point marker, the time that its card is shown."""
    purpose: str
    duration_source: str = "explicit_window"
    required_minutes: int | None = None


def marker(kind: str, instant: datetime, purpose: str, inside: Span) -> Iterator[Advice]:
    if inside.holds(instant):
        yield Advice(kind, Span(instant, instant + CARD_SHOWN_FOR).within(inside), purpose, "point_marker")


def light(awake: Span, traveller: Traveller, body: BodyClock) -> Iterator[Advice]:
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


def caffeine(awake: Span, next_sleep: datetime) -> Iterator[Advice]:
    cutoff = next_sleep - CAFFEINE_CUTOFF
    allowed, barred = Span(awake.start, cutoff).within(awake), Span(cutoff, awake.end).within(awake)
    if allowed.length >= SHORTEST_WINDOW:
        yield Advice("caffeine_allowed", allowed, "alertness")
    if barred.length >= SHORTEST_WINDOW:
        yield Advice("caffeine_cutoff", barred, "protect sleep")


def nap(awake: Span, next_sleep: datetime, sleeps: list[Span], traveller: Traveller) -> Iterator[Advice]:
    """A window to nap in after a short night, early enough to leave the next one alone."""
    window = Span(next_sleep - 8 * HOUR, next_sleep - 6 * HOUR).within(awake)
    last_day = Span(window.start - DAY, window.start)
    slept = sum((max(sleep.within(last_day).length, timedelta()) for sleep in sleeps), timedelta())
    if window.length >= SHORTEST_WINDOW and slept < traveller.sleep_length - HOUR:
        yield Advice("nap", window, "short night")


def meals(awake: Span, stage: Stage, traveller: Traveller) -> Iterator[Advice]:
    """At the usual local hours. A meal that is slept through is put off by up to two hours, or dropped."""
    wake_time, waking_day = traveller.bedtime + traveller.sleep_length, DAY - traveller.sleep_length
    first, last = stage.date_at(awake.start) - 2 * DAY, stage.date_at(awake.end)
    dates = [first + number * DAY for number in range((last - first).days + 1)]
    for name, share in (("breakfast", 1 / 32), ("lunch", 3 / 8), ("dinner", 3 / 4)):
        clock = wake_time + round(waking_day * share / MINUTE) * MINUTE
        # Where a zone jumped the date line, two dates give one instant.
        for usual in sorted({stage.instant(day, clock) for day in dates}):
            served = max(usual, awake.start + 30 * MINUTE)
            if served - usual <= 2 * HOUR:
                yield from marker("meal", served, name, awake)
