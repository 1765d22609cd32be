"""Puts each fault into each plan, and asks whether the measures noticed."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_orefval.jetlag.evaluation import evaluate
from pytest_orefval.jetlag.faults import conflicts, omissions, placement
from pytest_orefval.jetlag.faults.report import Control, FaultReport, Inapplicable
from pytest_orefval.jetlag.faults.target import Injection, Target
from pytest_orefval.jetlag.findings import MEASURES, MeasureResult, PlanResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan

FAULTS = (*placement.FAULTS, *conflicts.FAULTS, *omissions.FAULTS)


def inject_faults(journeys: Sequence[Journey], plans: Sequence[Plan]) -> FaultReport:
    """Each plan is for one of `journeys`. Faults go into copies, one at a time."""
    by_id = {journey.id: journey for journey in journeys}
    attempts = [attempt for plan in plans for attempt in _attempts(by_id[plan.scenario], plan)]
    return FaultReport(
        controls=[each for each in attempts if isinstance(each, Control)],
        inapplicable=[each for each in attempts if isinstance(each, Inapplicable)],
    )


def _attempts(journey: Journey, plan: Plan) -> Iterator[Control | Inapplicable]:
    before, target = judge_plan(journey, plan), Target(journey, plan)
    is_usable = plan.status == "supported" and any(event.is_accepted for event in plan.events)
    for fault in FAULTS:
        measure = next(each for each in MEASURES if fault.rule.startswith(f"{each}."))
        about = (plan.scenario, plan.system, plan.version, measure, fault.rule, fault.name)
        if not is_usable:
            yield Inapplicable(*about, needs="a supported plan with an accepted event")
        elif injection := next(fault.injections(target), None):
            after = judge_plan(journey, injection.plan) if injection.plan else _judge_without(journey, plan)
            caught = after is not None and _is_caught(
                fault.rule, injection, before.measures[measure], after.measures[measure]
            )
            yield Control(*about, caught=caught, events=injection.events, days=injection.days)
        else:
            yield Inapplicable(*about, needs=fault.needs)


def _judge_without(journey: Journey, plan: Plan) -> PlanResult | None:
    """The evaluator has to notice the gap itself. A twin journey keeps the system in the run."""
    twin = replace(journey, id=f"{journey.id} twin")
    results = evaluate([journey, twin], [replace(plan, scenario=twin.id)]).results
    return next((result for result in results if result.scenario == journey.id), None)


def _is_caught(rule: str, injection: Injection, before: MeasureResult, after: MeasureResult) -> bool:
    # Messages are left out: an old finding with a new time in it is still old.
    old = {(each.events, each.days) for each in before.findings if each.rule == rule}
    return after.status == "fail" and any(
        each.rule == rule
        and (each.events, each.days) not in old
        and set(injection.events) <= set(each.events)
        and set(injection.days) <= set(each.days)
        for each in after.findings
    )
