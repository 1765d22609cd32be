"""Capability decides whether there is a plan to put through the other nine measures."""

from collections.abc import Callable

import msgspec

from pytest_orefval.jetlag.findings import (
    EXTRA_CHECKS,
    MEASURES,
    ExtraCheck,
    Involved,
    Measure,
    MeasureResult,
    PlanResult,
)
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.measures import conflicts, days, extra, nights, placement
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Schedule
from pytest_orefval.jetlag.plan import Plan

SCHEDULE_MEASURES: dict[Measure, Callable[[Schedule], MeasureResult]] = {
    "ownership": placement.ownership,
    "intervals": placement.intervals,
    "publication": placement.publication,
    "sleep": conflicts.sleep,
    "caffeine": conflicts.caffeine,
    "light": conflicts.light,
    "duplicates": conflicts.duplicates,
    "coverage": days.coverage,
    "phase": days.phase,
}
_EXTRA: dict[ExtraCheck, Callable[[Schedule], MeasureResult]] = {
    "dates": extra.dates,
    "advice": extra.advice,
    "profile": extra.profile,
    "lengths": extra.lengths,
    "nights": nights.nights,
}


def judge_plan(journey: Journey, plan: Plan) -> PlanResult:
    advice = []
    if plan.status != "supported":
        measures, checks = _nothing_to_judge(f"the plan's status is {plan.status}")
    elif not plan.events:
        measures, checks = _nothing_to_judge("the plan has no events")
    else:
        schedule = Schedule(journey, plan)
        measures = {name: measure(schedule) for name, measure in SCHEDULE_MEASURES.items()}
        checks = {name: check(schedule) for name, check in _EXTRA.items()}
        advice = sorted(Involved(each.type, each.start, each.end) for each in extra.shown_advice(schedule))
    measures["capability"] = _capability(journey, plan)
    return PlanResult(journey.id, plan.system, plan.version, measures, checks, tuple(advice))


def judge_missing(journey: Journey, system: str, version: str) -> PlanResult:
    measures, checks = _nothing_to_judge("the plan is missing")
    fact = f"the plan for {journey.id} is missing"
    measures["capability"] = assessed([finding("capability.missing", fact)])
    return PlanResult(journey.id, system, version, measures, checks, ())


def _capability(journey: Journey, plan: Plan) -> MeasureResult:
    if plan.status != "supported":
        outcome = "is unsupported" if plan.status == "unsupported" else "failed"
        # A traceback or a log goes below the sentence, and not in the middle of it.
        reason, margin, rest = (plan.reason or "no reason given").partition("\n    | ")
        found = finding(f"capability.{plan.status}", f"{journey.id} {outcome}: {reason.removesuffix('.')}")
        return assessed([msgspec.structs.replace(found, message=found.message + margin + rest)])
    if not any(event.is_accepted for event in plan.events):
        fact = f"the plan for {journey.id} is marked supported, but has no accepted event"
        return assessed([finding("capability.no-accepted-event", fact)])
    return assessed([])


def _nothing_to_judge(reason: str) -> tuple[dict[Measure, MeasureResult], dict[ExtraCheck, MeasureResult]]:
    return dict.fromkeys(MEASURES, unassessable(reason)), dict.fromkeys(EXTRA_CHECKS, unassessable(reason))
