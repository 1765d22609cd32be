"""Puts sleep, waking advice and the body clock together as a plan."""

from collections.abc import Iterator
from typing import Any

from . import waking
from .body_clock import (
    MOST_HOURS_FROM_HABIT,
    SHIFT_HOURS_A_DAY,
    SHORTEST_STAY_TO_ADAPT_TO,
    BodyClock,
    BodyDay,
)
from .nights import MOST_MINUTES_A_NIGHT, Night, nights_of
from .spans import DAY, HOUR, Span, write_instant
from .trip import Stage, Traveller, read_stages, read_traveller
from .waking import Advice

LIMITS = (
    "A test subject, not travel advice.",
    "The body clock is arithmetic at a fixed rate. Nothing is simulated or measured.",
    "It has one pace, the comfortable one, and never advises exercise or supplements.",
    "It prepares only for the first departure, and not before the reference instant.",
    "It does not know when the sun is up, and gives no light advice in flight.",
)


def plan(journey: dict[str, Any]) -> dict[str, Any]:
    """Plan a resolved journey. Both it and the plan are plain data."""
    traveller, stages = read_traveller(journey["profile"]), read_stages(journey)
    body = BodyClock(stages, traveller)
    nights = {stage: list(nights_of(stage, traveller, body)) for stage in stages}
    every_night = [night for stage in stages for night in nights[stage]]
    sleeps = [night.span for night in every_night]
    advised = [
        (stage, advice)
        for stage in stages
        for advice in sorted(
            _advice(stage, nights[stage], sleeps, traveller, body), key=lambda each: each.span.start
        )
    ]
    quiet_sleeps = {body.day_at(night.span.start): night.span for night in every_night if night.is_routine}
    return {
        "scenario": journey["id"],
        "system": "reference",
        "version": "1",
        "status": "supported",
        "events": [_event(f"e{number}", stage, advice) for number, (stage, advice) in enumerate(advised, 1)],
        "days": [_day(day, quiet_sleeps.get(day)) for day in body.days],
        "provenance": {"parameters": _parameters(), "limits": list(LIMITS)},
    }


def _advice(
    stage: Stage, nights: list[Night], sleeps: list[Span], traveller: Traveller, body: BodyClock
) -> Iterator[Advice]:
    for night in nights:
        if stage.is_flight:
            yield Advice("flight_sleep", night.span, "night at the destination")
        elif not night.is_routine:
            purpose = "shortened night" if night.is_shortened else "night"
            yield from waking.marker("bedtime", night.span.start, purpose, night.span)
            yield Advice("sleep", night.span, purpose, "full_sleep")
            yield from waking.marker("wake", night.span.end, purpose, stage.span)
    routine_wakes = {night.span.end for night in nights if night.is_routine}
    for awake in stage.span.without(night.span for night in nights):
        if awake.start in routine_wakes:
            continue
        next_sleep = next(
            (sleep.start for sleep in sleeps if sleep.start >= awake.end),
            awake.start + DAY - traveller.sleep_length,
        )
        if traveller.caffeine:
            yield from waking.caffeine(awake, next_sleep)
        if stage.is_flight:
            yield Advice("flight_wake", awake, "awake on board")
            continue
        yield from waking.light(awake, traveller, body)
        yield from waking.meals(awake, stage, traveller)
        if traveller.naps and not stage.is_origin:
            yield from waking.nap(awake, next_sleep, sleeps, traveller)


def _event(event_id: str, stage: Stage, advice: Advice) -> dict[str, Any]:
    event: dict[str, Any] = {
        "id": event_id,
        "type": advice.type,
        "owner": stage.owner,
        "start": write_instant(advice.span.start),
        "durationSource": advice.duration_source,
        "visible": True,
        "eligibility": "eligible",
        "expires": write_instant(advice.span.end),
        "purpose": advice.purpose,
    }
    if advice.duration_source != "point_marker":
        event["end"] = event["expires"]
    if advice.required_minutes is not None:
        event["requiredMinutes"] = advice.required_minutes
    return event


def _day(day: BodyDay, quiet_sleep: Span | None) -> dict[str, Any]:
    record: dict[str, Any] = {
        "owner": day.stage.owner,
        "date": day.date.isoformat(),
        "visible": True,
        "start": write_instant(day.span.start),
        "end": write_instant(day.span.end),
        "phaseStart": round(day.phase_start, 3),
        "phaseEnd": round(day.phase_end, 3),
    }
    if quiet_sleep:
        record["quietSleep"] = {
            "start": write_instant(quiet_sleep.start),
            "end": write_instant(quiet_sleep.end),
        }
    return record


def _parameters() -> dict[str, Any]:
    return {
        "mostSleepMoveMinutesANight": MOST_MINUTES_A_NIGHT,
        "mostHoursFromHabitualSleep": MOST_HOURS_FROM_HABIT,
        "phaseShiftHoursADay": SHIFT_HOURS_A_DAY,
        "shortestStayToAdaptToHours": SHORTEST_STAY_TO_ADAPT_TO / HOUR,
        "lightSessionMinutes": waking.LIGHT_SESSION_MINUTES,
        "caffeineCutoffHours": waking.CAFFEINE_CUTOFF / HOUR,
    }
