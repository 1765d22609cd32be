"""This module puts each fault into each plan, and reports whether the measures noticed."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.evaluation import evaluate
from pytest_orefval.jetlag.faults import conflicts, omissions, placement
from pytest_orefval.jetlag.faults.target import Injection, Target
from pytest_orefval.jetlag.findings import MeasureResult, PlanResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan

_BY_RULE = placement.FAULTS_BY_RULE | conflicts.FAULTS_BY_RULE | omissions.FAULTS_BY_RULE
FAULTS = [(rule, fault) for rule, faults in _BY_RULE.items() for fault in faults]


class _Attempt(msgspec.Struct, frozen=True):
    scenario: str
    system: str
    version: str
    measure: str
    rule: str
    fault: str


class Control(_Attempt, frozen=True):
    caught: bool
    events: tuple[str, ...]
    days: tuple[str, ...]
    """These and `events` were changed. Both are empty if the whole plan was."""


class Inapplicable(_Attempt, frozen=True):
    needs: str


class FaultReport(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "orefval-jetlag-faults"
    version: int = 1
    controls: list[Control]
    inapplicable: list[Inapplicable]

    @property
    def exit_code(self) -> int:
        return 0 if self.controls and all(control.caught for control in self.controls) else 1


def fault_lines(report: FaultReport) -> Iterator[str]:
    injected = Counter(control.rule for control in report.controls)
    caught = Counter(control.rule for control in report.controls if control.caught)
    inapplicable = Counter(each.rule for each in report.inapplicable)
    width = max(map(len, _BY_RULE))
    yield f"{'rule':{width}}  controls  caught  inapplicable"
    for rule in _BY_RULE:
        yield f"{rule:{width}}  {injected[rule]:8}  {caught[rule]:6}  {inapplicable[rule]:12}"
    for control in report.controls:
        if not control.caught:
            changed = ", ".join((*control.events, *control.days)) or "the plan"
            yield printable(
                f"MISSED {control.system} {control.version} {control.scenario}: "
                f"{control.fault} on {changed} gave no new {control.rule} finding"
            )
    if not report.controls:
        yield "No fault applies to these plans, so nothing was tested."
        return
    if untested := [rule for rule in _BY_RULE if not injected[rule]]:
        yield f"Not tested, because no fault for them applies to these plans: {', '.join(untested)}"
    missed = injected.total() - caught.total()
    yield (
        f"{caught.total()} of {injected.total()} controls caught, {missed} missed; "
        f"{inapplicable.total()} inapplicable and not counted"
    )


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
    for rule, fault in FAULTS:
        measure = rule.partition(".")[0]
        about = (plan.scenario, plan.system, plan.version, measure, rule, fault.name)
        if not plan.has_advice:
            yield Inapplicable(*about, needs="a supported plan with an accepted event")
        elif injection := next(fault.injections(target), None):
            after = judge_plan(journey, injection.plan) if injection.plan else _judge_without(journey, plan)
            caught = after is not None and _is_caught(
                rule, injection, before.outcomes[measure], after.outcomes[measure]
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
    return after.status == ("advisory" if rule.startswith("nights.") else "fail") and any(
        each.rule == rule
        and (each.events, each.days) not in old
        and set(injection.events) <= set(each.events)
        and set(injection.days) <= set(each.days)
        for each in after.findings
    )
