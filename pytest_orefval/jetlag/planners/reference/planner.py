"""This module puts sleep, waking advice and the body clock together as a plan."""

from typing import Any

from .advice import (
    CAFFEINE_CUTOFF,
    LIGHT_SESSION_MINUTES,
    MOST_MINUTES_A_NIGHT,
    Advice,
    advice_for,
    nights_of,
)
from .body_clock import (
    MOST_HOURS_FROM_HABIT,
    SHIFT_HOURS_A_DAY,
    SHORTEST_STAY_TO_ADAPT_TO,
    BodyClock,
    BodyDay,
)
from .trip import HOUR, Span, Stage, Traveller, read_stages, write_instant

PARAMETERS = {
    "mostSleepMoveMinutesANight": MOST_MINUTES_A_NIGHT,
    "mostHoursFromHabitualSleep": MOST_HOURS_FROM_HABIT,
    "phaseShiftHoursADay": SHIFT_HOURS_A_DAY,
    "shortestStayToAdaptToHours": SHORTEST_STAY_TO_ADAPT_TO / HOUR,
    "lightSessionMinutes": LIGHT_SESSION_MINUTES,
    "caffeineCutoffHours": CAFFEINE_CUTOFF / HOUR,
}
LIMITS = (
    "A test subject, not travel advice.",
    "The body clock is arithmetic at a fixed rate. Nothing is simulated or measured.",
    "It has one pace, the comfortable one, and never advises exercise or supplements.",
    "It prepares only for the first departure, and not before the reference instant.",
    "It does not know when the sun is up, and gives no light advice in flight.",
)


def plan(journey: dict[str, Any]) -> dict[str, Any]:
    """Plan a resolved journey. Both it and the plan are plain data."""
    traveller, stages = Traveller(journey["profile"]), read_stages(journey)
    body = BodyClock(stages, traveller)
    nights = {stage: list(nights_of(stage, traveller, body)) for stage in stages}
    every_night = [night for stage in stages for night in nights[stage]]
    sleeps = [night.span for night in every_night]
    advised = [
        (stage, advice)
        for stage in stages
        for advice in sorted(
            advice_for(stage, nights[stage], sleeps, traveller, body), key=lambda each: each.span.start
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
        "provenance": {"parameters": dict(PARAMETERS), "limits": list(LIMITS)},
    }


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
        **_edges(day.span),
        "phaseStart": round(day.phase_start, 3),
        "phaseEnd": round(day.phase_end, 3),
    }
    if quiet_sleep:
        record["quietSleep"] = _edges(quiet_sleep)
    return record


def _edges(span: Span) -> dict[str, str]:
    return {"start": write_instant(span.start), "end": write_instant(span.end)}
