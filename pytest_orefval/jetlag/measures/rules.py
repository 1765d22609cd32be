"""This module lists every rule, and reports a broken one."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pytest_orefval.jetlag.findings import Finding, Involved, MeasureResult, Status
from pytest_orefval.jetlag.measures.schedule import Instruction

RULES = {
    "ownership.starts-before-owner": "Nothing may start before its stop or flight does",
    "ownership.starts-after-owner": "An instruction must start before its stop or flight ends",
    "ownership.ends-after-owner": "The whole interval must fit its stop or flight",
    "ownership.expires-after-owner": "An instruction must expire by the end of its stop or flight",
    "intervals.ends-before-start": "An end may not precede its start",
    "intervals.empty-window": "A window must have a positive length",
    "intervals.empty-validity": "An instruction must expire after it starts",
    "publication.visible-but-rejected": "Only accepted events may be shown",
    "sleep.overlap": "Sleeps may not overlap",
    "sleep.awake-point": "What needs the traveller awake may not fall inside sleep",
    "sleep.awake-window": "A window that needs the traveller awake may not lie wholly inside sleep",
    "sleep.flight-overlap": "Flight sleep and flight wake windows may not overlap",
    "caffeine.overlap": "Caffeine may not be allowed and cut off at once",
    "light.opposing-windows": "Light may not be sought and avoided at once",
    "light.slept-through": "A window for seeking light needs some time awake",
    "light.session-too-short": "A light session must fit one unbroken stretch awake",
    "duplicates.same-event": "An instruction should be given once",
    "duplicates.same-sleep": "A sleep should be given once",
    "coverage.missing-day": "Each complete date at a stop needs something visible",
    "phase.jump": "Where days touch, their phases must agree within 0.05 h",
    "capability.unsupported": "A planner must handle the itinerary",
    "capability.failed": "A planner must produce a plan",
    "capability.no-accepted-event": "A plan must recommend something",
    "capability.missing": "Each journey needs a record",
}
_EXTRA_RULES = {
    "dates.far-from-trip": "Advice must be for the days around the trip",
    "advice.none": "A plan must say when to sleep or stay awake, or what to do about light",
    "advice.only-at-home": "A plan must go on after the traveller leaves",
    "profile.refused": "A plan may not advise what the traveller refuses",
    "profile.early-preparation": "Preparation may not start earlier than the traveller allows",
    "lengths.too-long": "Nothing may last longer than a person can keep it up",
    "lengths.too-short": "A window must be long enough to use",
    "nights.no-sleep": "Each whole night on the ground needs a sleep or a bedtime",
}
WORDING = RULES | _EXTRA_RULES


def finding(
    rule: str,
    fact: str,
    involved: Sequence[Instruction] = (),
    *,
    at: datetime | None = None,
    days: Iterable[str] = (),
) -> Finding:
    """It is marked at the start of the first instruction involved, unless `at` says otherwise."""
    inferred = any(each.is_inferred for each in involved)
    caveat = " This rests on inferred sleep, which the planner did not declare." if inferred else ""
    return Finding(
        rule=rule,
        message=f"{fact}.{caveat} {WORDING[rule]} [{rule}]",
        events=tuple(each.name for each in involved if each.event),
        days=tuple(dict.fromkeys([*days, *(each.name for each in involved if not each.event)])),
        at=at or (involved[0].start if involved else None),
        accepted=all(each.is_accepted for each in involved),
        involved=tuple(sorted(Involved(each.type, each.start, each.end) for each in involved)),
    )


def assessed(findings: Iterable[Finding], if_any: Status = "fail") -> MeasureResult:
    ordered = tuple(sorted(findings, key=lambda each: (each.at, each.message)))
    affected = {event for each in ordered for event in each.events}
    return MeasureResult(if_any if ordered else "pass", ordered, len(affected))


def unassessable(reason: str) -> MeasureResult:
    return MeasureResult("unassessable", reason=reason)
