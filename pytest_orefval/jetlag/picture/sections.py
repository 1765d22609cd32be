"""This module lays out each plan: what is drawn, on which dates, and what is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.changes import Change, State, in_turns
from pytest_orefval.jetlag.findings import Finding, PlanResult, Status
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.less_advice import SLEEP_DROPPED
from pytest_orefval.jetlag.measures.schedule import instructions_of
from pytest_orefval.jetlag.picture.local_days import LocalDay, day_at, days_during, local_days
from pytest_orefval.jetlag.picture.rows import LANES, Bar, DrawnAdvice, Mark, Row
from pytest_orefval.jetlag.plan import Plan

MOST_FINDINGS = 40
MOST_BARS = 600

Key = tuple[str, str]
Drawn = dict[Key, list[tuple[Row, Bar]]]


@dataclass
class ListedFinding:
    measure: str
    status: Status
    finding: Finding
    state: State | None
    number: int = 0
    marked: bool = False

    @property
    def at(self) -> float:
        return self.finding.at.timestamp() if self.finding.at else float("-inf")

    @property
    def keys(self) -> list[Key]:
        # These name a day for its own sake. The others mean the sleep on its quiet card.
        cards = () if self.measure in ("coverage", "phase", "nights") else self.finding.days
        return [*(("event", name) for name in self.finding.events), *(("day", name) for name in cards)]


@dataclass(frozen=True)
class Timeline:
    rows: list[Row]
    left_out: list[str]


def listed_findings(result: PlanResult, changes: Sequence[Change]) -> list[ListedFinding]:
    """New findings get their room first, and come first."""
    states = {(change.measure, change.finding): change.state for change in changes if _is_in_the_plan(change)}
    every = (
        ListedFinding(measure, outcome.status, finding, states.get((measure, finding)))
        for measure, outcome in result.outcomes.items()
        for finding in outcome.findings
    )
    chosen = sorted(
        in_turns(every, lambda each: (each.measure, each.state)), key=lambda each: each.state != "new"
    )
    chosen = sorted(chosen[:MOST_FINDINGS], key=lambda each: (each.state != "new", each.at))
    for number, listed in enumerate(chosen, 1):
        listed.number = number
    return chosen


def _is_in_the_plan(change: Change) -> bool:
    return change.state != "fixed" and not change.lost and change.finding.rule != SLEEP_DROPPED


def instants_in(journey: Journey, plan: Plan, findings: Sequence[ListedFinding]) -> list[float]:
    spans = (DrawnAdvice(each).span for each in instructions_of(plan, journey.owners()))
    return [*chain(*spans), *(listed.at for listed in findings if listed.finding.at)]


def lay_out(
    journey: Journey, plan: Plan, findings: Sequence[ListedFinding], days: Sequence[LocalDay]
) -> Timeline:
    """It also sets `marked` on the findings that got a mark."""
    advice = [DrawnAdvice(each) for each in instructions_of(plan, journey.owners())]
    rows = list(_empty_rows(days))
    drawn, left_out = _draw(advice, rows, {key for listed in findings for key in listed.keys})
    if unjudged := sum(not event.is_visible and not event.is_accepted for event in plan.events):
        left_out.append(f"{counted(unjudged, 'event')} neither visible nor accepted")
    for listed in findings:
        listed.marked = _mark(listed, rows, drawn)
        for _, bar in (pair for key in listed.keys for pair in drawn.get(key, ())):
            bar.findings[listed.number] = listed.status

    lanes = [lane for lane in LANES if any(item.look.lane == lane for item in advice)]
    for row in rows:
        row.arrange(lanes)
    return Timeline(rows, left_out)


def _empty_rows(days: Sequence[LocalDay]) -> Iterator[Row]:
    for before, day in zip([None, *days], days, strict=False):
        if before is None or before.leg != day.leg:
            yield Row(day, starts_place=True, shows_clock=True)
        else:
            unusual = day.hours != 24 or before.hours != 24 or day.dates_left_out_before > 0
            yield Row(day, starts_place=False, shows_clock=unusual)


def _draw(advice: Sequence[DrawnAdvice], rows: Sequence[Row], flagged: set[Key]) -> tuple[Drawn, list[str]]:
    days = [row.day for row in rows]
    drawn: Drawn = {}
    room, outside, cut, crowded_out = MOST_BARS, 0, 0, 0
    for item in sorted(advice, key=lambda item: (item.key not in flagged, item.instruction.start)):
        start, end = item.span
        indexes = days_during(days, start, end)
        if not indexes:
            outside += 1
        elif len(indexes) > room:
            crowded_out += 1
        else:
            room -= len(indexes)
            cut += start < days[indexes[0]].start or end > days[indexes[-1]].end
            bars = [(rows[index], rows[index].add(item, flagged=item.key in flagged)) for index in indexes]
            bars[0][1].is_first = True
            drawn.setdefault(item.key, []).extend(bars)
    reasons = [
        (outside, "{} outside the dates drawn"),
        (cut, "part of {} running beyond the dates drawn"),
        (crowded_out, f"{{}} over the limit of {MOST_BARS} shapes"),
    ]
    return drawn, [reason.format(counted(count, "event")) for count, reason in reasons if count]


def _mark(listed: ListedFinding, rows: Sequence[Row], drawn: Drawn) -> bool:
    if listed.finding.at is None:
        return False
    at = listed.finding.at.timestamp()
    involved = [pair for key in listed.keys for pair in drawn.get(key, ())]
    # Ends count here: a finding at the end of an event belongs on that event, not on the next date.
    under = [
        (row, bar)
        for row, bar in involved
        if max(row.day.start, bar.advice.span[0]) <= at <= min(row.day.end, bar.advice.span[1])
    ]
    if under:
        # The shortest is the likelier culprit, and of its two rows the later one holds `at` itself.
        row, bar = min(reversed(under), key=lambda pair: pair[1].advice.span[1] - pair[1].advice.span[0])
        row.marks.append(Mark(listed.number, listed.status, listed.measure, at, row.x(at), None, bar))
        return True
    index = day_at([row.day for row in rows], at)
    if index is None:
        return False
    lane = involved[0][1].advice.look.lane if involved else None
    rows[index].marks.append(
        Mark(listed.number, listed.status, listed.measure, at, rows[index].x(at), lane, None)
    )
    return True


@dataclass(frozen=True)
class Section:
    """A section shows one system on one journey."""

    anchor: str
    """The anchor is a number of ours, since ids and names come from other people."""
    journey: Journey
    result: PlanResult
    plan: Plan | None
    findings: list[ListedFinding]
    timeline: Timeline | None
    changes: list[Change]
    varied: list[Change]
    """These are on variations of the journey, which have sections of their own."""

    @property
    def changes_elsewhere(self) -> list[Change]:
        """Changes about the earlier plan have no place on the timeline."""
        others = [change for change in self.changes if not _is_in_the_plan(change)]
        return sorted(others, key=lambda change: (change.state != "new", change.state == "fixed"))

    def new_in(self, measures: Sequence[str], *, varied: bool = False) -> list[Change]:
        changes = self.varied if varied else self.changes
        return [each for each in changes if each.state == "new" and each.measure in measures]

    def anchor_of(self, change: Change) -> str:
        for listed in self.findings if _is_in_the_plan(change) else ():
            if (listed.measure, listed.finding) == (change.measure, change.finding):
                return f"{self.anchor}-finding-{listed.number}"
        return self.anchor

    @property
    def unlisted_findings(self) -> int:
        return sum(len(result.findings) for result in self.result.outcomes.values()) - len(self.findings)

    @property
    def unassessable(self) -> dict[str, list[str]]:
        """Group the measures by the reason."""
        reasons: dict[str, list[str]] = {}
        for measure, result in self.result.outcomes.items():
            if result.status == "unassessable":
                reasons.setdefault(result.reason or "no reason given", []).append(measure)
        return reasons


def sections_of(
    results: Sequence[PlanResult],
    journeys: Sequence[Journey],
    plans: Sequence[Plan],
    changes: Sequence[Change],
) -> dict[tuple[str, str], list[Section]]:
    """Group them by system and version."""
    journey_of = {journey.id: journey for journey in journeys}
    plan_of = {(plan.system, plan.version, plan.scenario): plan for plan in plans}
    changes_of: dict[tuple[str, str, str], list[Change]] = {}
    for change in changes:
        changes_of.setdefault((change.system, change.version, change.scenario), []).append(change)
    sections: dict[tuple[str, str], list[Section]] = {}
    for number, result in enumerate(results, 1):
        key = result.system, result.version, result.scenario
        journey, plan, own = journey_of[result.scenario], plan_of.get(key), changes_of.get(key, [])
        own, varied = ([each for each in own if bool(each.variation) == way] for way in (False, True))
        findings, timeline = listed_findings(result, own), None
        if plan and plan.is_judged:
            timeline = lay_out(
                journey, plan, findings, local_days(journey, instants_in(journey, plan, findings))
            )
        section = Section(f"plan-{number}", journey, result, plan, findings, timeline, own, varied)
        sections.setdefault((result.system, result.version), []).append(section)
    return sections
