"""Every system's plans are judged on every journey. There is no overall score."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import first_of, printable
from pytest_orefval.jetlag.findings import MEASURES, Measure, PlanResult, Status
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.journeys import own_notes
from pytest_orefval.jetlag.less_advice import LONG_AWAKE_HOURS, long_awake
from pytest_orefval.jetlag.measures import judge_missing, judge_plan
from pytest_orefval.jetlag.measures.days import complete_dates, shown_dates
from pytest_orefval.jetlag.plan import Plan

VERSION = 2

STATUSES: tuple[Status, ...] = get_args(Status)
StatusCounts = dict[Measure, dict[Status, int]]

NOTICE = (
    "This report answers three questions: can a schedule be followed, which trips does a planner handle, "
    "and does it contradict itself. There is no overall score, and unassessable is not a pass.",
    "Even a planner that passes everything is not shown to be clinically accurate, to reduce jet lag, to "
    "know anyone's body clock or to be medically better. No measured sleep, melatonin onset, light, "
    "adherence or outcome data is involved.",
    "Phase is the planner's own prediction, not measured adaptation, and continuity does not make it "
    "biologically correct. No simulator is run; agreeing with one would be a model comparison, not ground "
    "truth.",
    "A larger, faster or more disruptive shift earns nothing. Planners' presets are not equal doses: "
    "compare their parameters and limits first. Ownership uses only the itinerary, which every planner was "
    "given.",
    "The frozen journeys are synthetic, not real airline services. H01 is a regression holdout, totalled "
    "apart: it is neither unseen validation nor an exact reconstruction.",
    "Not examined: transfer and check-in buffers, supplement timing, caffeine kinetics, hotels, sleep "
    "quality, adherence, wording other than a quiet card's sleep times, and completed actions in a history "
    "view. Cabin light is an assumption.",
)
SHORT_NOTICE = (
    "This says whether a schedule can be followed. There is no overall score. Unassessable is not a pass.",
    "It is no clinical evidence, and the frozen journeys are synthetic. The page and -v have all the limits.",
)

_MOST_NOTES = 10

_FEATURES = {
    "sleep guidance": {"sleep", "bedtime", "wake"},
    "light guidance": {"seek_light", "avoid_light"},
    "caffeine guidance": {"caffeine_allowed", "caffeine_cutoff"},
    "naps": {"nap"},
    "in-flight sleep or wake windows": {"flight_sleep", "flight_wake"},
    "exercise": {"exercise"},
    "meals, so meal conflicts are unassessable": {"meal"},
}


class FindingCounts(msgspec.Struct, frozen=True, rename="camel"):
    """It counts hard findings and the distinct events that they fall on, and rejected events separately."""

    findings: int
    affected_events: int
    rejected_findings: int
    visible_but_rejected_events: int
    advisories: int


class SystemSummary(msgspec.Struct, frozen=True, rename="camel"):
    system: str
    version: str
    primary: StatusCounts
    holdout: StatusCounts
    primary_findings: FindingCounts
    holdout_findings: FindingCounts
    ruled_out_as_replacement: bool
    """An ownership failure rules a system out. False is no endorsement."""
    provenance: list[Any]
    """Its plans have these distinct values. Here and in the next two, empty means not declared."""
    parameters: list[Any]
    limits: list[str]
    action_counts: dict[str, int]
    """It counts the accepted events of the supported plans, by type."""
    gaps: list[str]


class Evaluation(msgspec.Struct, frozen=True, rename="camel", kw_only=True):
    format: str = "orefval-jetlag-evaluation"
    version: int = VERSION
    results: list[PlanResult]
    systems: list[SystemSummary]
    notice: list[str]
    strict: bool = False
    """An advisory fails too."""
    journeys: dict[str, str] = {}
    """Each journey has a fingerprint, for a run that takes this as its baseline."""

    @property
    def fails_on_an_advisory(self) -> bool:
        return self.strict and any(result.advised for result in self.results)

    @property
    def assessed_a_schedule(self) -> bool:
        return any(result.assessed_a_schedule for result in self.results)

    @property
    def exit_code(self) -> int:
        failed = self.fails_on_an_advisory or any(result.failed for result in self.results)
        return 0 if self.assessed_a_schedule and not failed else 1


def evaluate(journeys: Sequence[Journey], plans: Sequence[Plan], *, strict: bool = False) -> Evaluation:
    by_id = {journey.id: journey for journey in journeys}
    results, systems = [], []
    for (system, version), own in sorted(_by_system(by_id, plans).items()):
        judged = [
            judge_plan(journey, own[journey.id])
            if journey.id in own
            else judge_missing(journey, system, version)
            for journey in journeys
        ]
        results.extend(judged)
        systems.append(_summarize(by_id, [own[name] for name in by_id if name in own], judged))
    fingerprints = {journey.id: journey.fingerprint for journey in journeys}
    return Evaluation(
        results=results, systems=systems, notice=_notice(journeys), strict=strict, journeys=fingerprints
    )


def _notice(journeys: Sequence[Journey]) -> list[str]:
    notes = own_notes(journeys)
    if len(notes) > _MOST_NOTES:
        notes = [*notes[:_MOST_NOTES], f"Note: `orefval jetlag validate` lists all {len(notes)} notes."]
    return [*NOTICE, *notes]


def _by_system(
    journeys: Mapping[str, Journey], plans: Sequence[Plan]
) -> dict[tuple[str, str], dict[str, Plan]]:
    systems: dict[tuple[str, str], dict[str, Plan]] = {}
    for plan in plans:
        own = systems.setdefault((plan.system, plan.version), {})
        if plan.scenario in own or plan.scenario not in journeys:
            problem = "two plans for" if plan.scenario in own else "a plan for the unknown journey"
            raise OrefvalError(printable(f"{plan.system} {plan.version} has {problem} {plan.scenario}"))
        own[plan.scenario] = plan
    return systems


def _summarize(
    journeys: Mapping[str, Journey], plans: Sequence[Plan], results: Sequence[PlanResult]
) -> SystemSummary:
    primary = [result for result in results if result.scenario != HOLDOUT]
    holdout = [result for result in results if result.scenario == HOLDOUT]
    provenance = _distinct(plan.provenance for plan in plans)
    declared = [each for each in provenance if isinstance(each, dict)]
    listed_limits = [each.get("limits") for each in declared]
    limits = _distinct(
        limit for each in listed_limits for limit in (each if isinstance(each, list) else [each])
    )
    supported = [plan for plan in plans if plan.status == "supported"]
    actions = Counter(event.type for plan in supported for event in plan.events if event.is_accepted)
    return SystemSummary(
        system=plans[0].system,
        version=plans[0].version,
        primary=_status_counts(primary),
        holdout=_status_counts(holdout),
        primary_findings=tally(primary),
        holdout_findings=tally(holdout),
        ruled_out_as_replacement=any("ownership" in result.failed for result in results),
        provenance=provenance,
        parameters=_distinct(each.get("parameters") for each in declared),
        limits=[as_text(limit) for limit in limits],
        action_counts=dict(sorted(actions.items())),
        gaps=list(_feature_gaps(journeys, plans, results)),
    )


def _status_counts(results: Sequence[PlanResult]) -> StatusCounts:
    counts = Counter(
        (name, outcome.status) for result in results for name, outcome in result.measures.items()
    )
    return {measure: {status: counts[measure, status] for status in STATUSES} for measure in MEASURES}


def tally(results: Sequence[PlanResult], measures: Sequence[Measure] = MEASURES) -> FindingCounts:
    """The results must be of one system."""
    findings: Counter[bool] = Counter()
    events: dict[bool, set[tuple[str, str]]] = {True: set(), False: set()}
    advisories = 0
    for result in results:
        for outcome in (result.measures[measure] for measure in measures):
            if outcome.status == "advisory":
                advisories += len(outcome.findings)
                continue
            for finding in outcome.findings:
                findings[finding.accepted] += 1
                events[finding.accepted].update((result.scenario, event) for event in finding.events)
    return FindingCounts(findings[True], len(events[True]), findings[False], len(events[False]), advisories)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else _canonical(value)


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({_canonical(value): value for value in values if value not in (None, "", {}, [])}.values())


def _canonical(value: object) -> str:
    try:
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    except TypeError:  # A plan built in Python may hold anything.
        return repr(value)


def _feature_gaps(
    journeys: Mapping[str, Journey], plans: Sequence[Plan], results: Sequence[PlanResult]
) -> Iterator[str]:
    """Yield what one system never emits. A missing feature would otherwise read as zero findings."""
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
    if sleepless := [result.scenario for result in results if long_awake(result)]:
        yield f"over {LONG_AWAKE_HOURS} hours between two sleeps in {first_of(sleepless, 10)}"
    if never := [
        name for name in MEASURES if all(r.measures[name].status == "unassessable" for r in results)
    ]:
        yield f"never assessed: {', '.join(never)}"


def _stops_short(journey: Journey, plan: Plan) -> bool:
    owners = journey.owners()
    *_, final = owners.values()
    last = max(complete_dates(journey, final), default=None)
    return last is not None and (final.name, last) not in shown_dates(plan, owners)
