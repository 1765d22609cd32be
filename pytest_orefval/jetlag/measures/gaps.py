"""What a system never emits. A missing feature must show as a gap, or it would read as zero findings."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_orefval.jetlag.findings import MEASURES, PlanResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.measures.days import complete_dates, shown_dates
from pytest_orefval.jetlag.plan import Plan

_FEATURES = {
    "sleep guidance": {"sleep", "bedtime", "wake"},
    "light guidance": {"seek_light", "avoid_light"},
    "caffeine guidance": {"caffeine_allowed", "caffeine_cutoff"},
    "naps": {"nap"},
    "in-flight sleep or wake windows": {"flight_sleep", "flight_wake"},
    "exercise": {"exercise"},
    "meals, so meal conflicts are unassessable": {"meal"},
}


def gaps(
    journeys: Mapping[str, Journey], plans: Sequence[Plan], results: Sequence[PlanResult]
) -> Iterator[str]:
    """For one system."""
    supported = [plan for plan in plans if plan.status == "supported"]
    days = [day for plan in supported for day in plan.days or ()]
    emitted = {event.type for plan in supported for event in plan.events if event.is_accepted}
    if any(day.is_visible and day.quiet_sleep for day in days):
        emitted.add("sleep")
    if unplanned := sum("capability" in result.failed for result in results):
        yield f"no usable plan for {unplanned} of {len(results)} journeys"
    yield from (f"no {feature}" for feature, types in _FEATURES.items() if emitted.isdisjoint(types))
    if not days:
        yield "no day records"
    if all(day.phase_start is None and day.phase_end is None for day in days):
        yield "no phase estimates"
    if undeclared := sum(not plan.provenance for plan in plans):
        yield f"provenance not declared in {undeclared} of {len(plans)} plans"
    if short := sum(_stops_short(journeys[plan.scenario], plan) for plan in supported):
        yield f"no guidance to the horizon in {short} of {len(supported)} supported plans"
    if never := [
        name for name in MEASURES if all(r.measures[name].status == "unassessable" for r in results)
    ]:
        yield f"never assessed: {', '.join(never)}"


def _stops_short(journey: Journey, plan: Plan) -> bool:
    owners = journey.owners()
    *_, final = owners.values()
    last = max(complete_dates(journey, final), default=None)
    return last is not None and (final.name, last) not in shown_dates(plan, owners)
