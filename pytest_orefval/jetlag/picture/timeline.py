"""Laying out one plan: which advice and findings are drawn, on which dates, and what is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.findings import MEASURES, Finding, Measure, PlanResult, Status
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.picture.advice import LANES, Advice, advice_of
from pytest_orefval.jetlag.picture.local_days import LocalDay, day_at, days_during, local_days
from pytest_orefval.jetlag.picture.rows import Bar, Mark, Row
from pytest_orefval.jetlag.plan import Plan

MOST_FINDINGS = 40
MOST_BARS = 600
HEADING_HEIGHT, CLOCK_HEIGHT, ROW_GAP = 24, 14, 3

Key = tuple[str, str]
Drawn = dict[Key, list[tuple[Row, Bar]]]


@dataclass
class Listed:
    number: int
    measure: Measure
    status: Status
    finding: Finding
    marked: bool = False

    @property
    def keys(self) -> list[Key]:
        # These two measures name a day for its own sake. The others mean the sleep on its quiet card.
        cards = () if self.measure in ("coverage", "phase") else self.finding.days
        return [*(("event", name) for name in self.finding.events), *(("day", name) for name in cards)]


@dataclass(frozen=True)
class Timeline:
    rows: list[Row]
    height: int
    left_out: list[str]


def listed_findings(result: PlanResult) -> list[Listed]:
    """Measures take turns for the room there is, so that a flood in one cannot hide another."""
    by_measure = [
        [(measure, finding) for finding in result.measures[measure].findings[:MOST_FINDINGS]]
        for measure in MEASURES
    ]
    chosen = list(islice(filter(None, chain.from_iterable(zip_longest(*by_measure))), MOST_FINDINGS))
    chosen.sort(key=lambda pair: pair[1].at.timestamp() if pair[1].at else float("-inf"))
    return [
        Listed(number, measure, result.measures[measure].status, finding)
        for number, (measure, finding) in enumerate(chosen, 1)
    ]


def lay_out(journey: Journey, plan: Plan, findings: Sequence[Listed]) -> Timeline:
    """Also sets `marked` on the findings that got a mark."""
    advice = advice_of(plan)
    instants = [instant for item in advice for instant in item.span]
    instants += [listed.finding.at.timestamp() for listed in findings if listed.finding.at]
    days = local_days(journey, instants)
    rows = list(_empty_rows(days))
    drawn, left_out = _draw(advice, rows, {key for listed in findings for key in listed.keys})
    if unjudged := sum(not event.is_visible and not event.is_accepted for event in plan.events):
        left_out.append(f"{counted(unjudged, 'event')} neither visible nor accepted")
    for listed in findings:
        listed.marked = _mark(listed, rows, drawn)

    lanes = [lane for lane in LANES if any(item.look.lane == lane for item in advice)]
    y = 0
    for row in rows:
        row.arrange(lanes)
        y += HEADING_HEIGHT if row.starts_place or row.day.dates_left_out_before else 0
        row.y = y + (CLOCK_HEIGHT if row.shows_clock else 0)
        y = row.y + row.height + ROW_GAP
    return Timeline(rows, y, left_out)


def _empty_rows(days: Sequence[LocalDay]) -> Iterator[Row]:
    for before, day in zip([None, *days], days, strict=False):
        if before is None or before.leg != day.leg:
            yield Row(day, starts_place=True, shows_clock=True)
        else:
            unusual = day.hours != 24 or before.hours != 24 or day.dates_left_out_before > 0
            yield Row(day, starts_place=False, shows_clock=unusual)


def _draw(advice: Sequence[Advice], rows: Sequence[Row], flagged: set[Key]) -> tuple[Drawn, list[str]]:
    days = [row.day for row in rows]
    drawn: Drawn = {}
    room, outside, cut, crowded_out = MOST_BARS, 0, 0, 0
    for item in sorted(advice, key=lambda item: (item.key not in flagged, item.start)):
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
            drawn.setdefault(item.key, []).extend(bars)
    reasons = [
        (outside, "{} outside the dates drawn"),
        (cut, "part of {} running beyond the dates drawn"),
        (crowded_out, f"{{}} over the limit of {MOST_BARS} shapes"),
    ]
    return drawn, [reason.format(counted(count, "event")) for count, reason in reasons if count]


def _mark(listed: Listed, rows: Sequence[Row], drawn: Drawn) -> bool:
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
        row.marks.append(Mark(listed.number, listed.status, row.x(at), None, bar))
        return True
    index = day_at([row.day for row in rows], at)
    if index is None:
        return False
    lane = involved[0][1].advice.look.lane if involved else None
    rows[index].marks.append(Mark(listed.number, listed.status, rows[index].x(at), lane, None))
    return True
