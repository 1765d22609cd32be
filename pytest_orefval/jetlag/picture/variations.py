"""A variation's section draws each date twice, with A's plan just above B's, on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from pytest_orefval.jetlag.changes import Change
from pytest_orefval.jetlag.picture.local_days import local_days
from pytest_orefval.jetlag.picture.rows import Row
from pytest_orefval.jetlag.picture.sections import Section, instants_in, lay_out, listed_findings
from pytest_orefval.jetlag.variation import Variation

MOST_VARIATIONS = 60

_STATES = ("new", "uncompared", "unchanged", "fixed")


@dataclass(frozen=True)
class VariationSection:
    now: Section
    earlier: Section | None
    dates: list[tuple[bool, list[tuple[Row, ...]]]]
    """Each run of dates says whether it has a finding. The others are folded away."""

    @property
    def has_new(self) -> bool:
        return any(change.state == "new" for change in self.now.changes)


def variation_sections(
    variations: Sequence[Variation], changes: Sequence[Change]
) -> dict[str, VariationSection]:
    """Return them by their line of JSON. Those with new findings get their room first."""
    known, changes_of = {each.line: each for each in variations}, dict[str, list[Change]]()
    for change in sorted(changes, key=lambda each: _STATES.index(each.state)):
        if change.variation in known:
            changes_of.setdefault(change.variation, []).append(change)
    return {
        line: _section(f"variation-{number}", known[line], own)
        for number, (line, own) in zip(range(1, MOST_VARIATIONS + 1), changes_of.items(), strict=False)
    }


def _section(anchor: str, variation: Variation, changes: list[Change]) -> VariationSection:
    journey, measures, sides = variation.journey, {change.measure for change in changes}, []
    for name, judged, own in ((f"{anchor}-a", variation.earlier, []), (anchor, variation.now, changes)):
        if judged:
            # What other measures find here, they find on the journey or on a variation of their own.
            result = replace(
                judged.result,
                measures={key: each for key, each in judged.result.measures.items() if key in measures},
                extra_checks={
                    key: each for key, each in judged.result.extra_checks.items() if key in measures
                },
            )
            plan = judged.plan if judged.plan.is_judged else replace(judged.plan, events=(), days=None)
            sides.append((name, plan, result, listed_findings(result, own), own))
    days = local_days(
        journey, [at for _, plan, _, found, _ in sides for at in instants_in(journey, plan, found)]
    )
    timelines = [lay_out(journey, plan, found, days) for _, plan, _, found, _ in sides]
    *earlier, now = (
        Section(name, journey, result, plan, found, timeline if plan.events else None, own, [])
        for (name, plan, result, found, own), timeline in zip(sides, timelines, strict=True)
    )
    dates = (
        list(zip(*(each.rows for each in timelines), strict=True))
        if any(side[1].events for side in sides)
        else []
    )
    shows_all = any(change.lost for change in changes) or not any(map(_has_a_finding, dates))
    runs = groupby(dates, lambda rows: shows_all or _has_a_finding(rows))
    return VariationSection(now, next(iter(earlier), None), [(is_open, list(run)) for is_open, run in runs])


def _has_a_finding(rows: Sequence[Row]) -> bool:
    return any(row.marks or any(bar.flagged for bar in row.bars) for row in rows)
