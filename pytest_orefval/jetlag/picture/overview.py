"""The top of the page has a sentence for each system, and results grouped into two tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.findings import MEASURES, Measure, MeasureResult, PlanResult, Status
from pytest_orefval.jetlag.picture.sections import Section

SIGNS: dict[Status, str] = {
    "fail": "\N{BALLOT X}",
    "advisory": "!",
    "unassessable": "?",
    "pass": "\N{CHECK MARK}",
}
"""The worst comes first."""

MEANINGS: dict[Measure, str] = {
    "ownership": "Each event lies within the stop or flight that the planner files it under.",
    "intervals": "Each window ends after it starts, and nothing expires by the time it starts.",
    "publication": "The traveller is shown no event that the planner itself rejected.",
    "sleep": "Sleeps do not overlap, and nothing that needs the traveller awake lies inside one.",
    "caffeine": "Caffeine is never allowed and cut off at once.",
    "light": "Light is never sought and avoided at once, and sleep leaves time for each light session.",
    "duplicates": "No instruction or sleep is given twice. At worst an advisory.",
    "coverage": "Each whole date at a stop after the origin shows the traveller something.",
    "phase": "The planner's estimate of the body clock does not jump from one day to the next.",
    "capability": "The planner takes the journey, and recommends something for it.",
}


class Group(NamedTuple):
    status: Status
    reason: str | None
    sections: list[Section]


def sum_up(results: Sequence[PlanResult]) -> str:
    """Write what follows a system's name. It says what was not assessed, or that would read as clean."""
    hard, advisories = _findings(results, "fail"), _findings(results, "advisory")
    journeys = counted(len(results), "journey")
    if hard:
        failing = sum(bool(result.failed) for result in results)
        text = f"has {tallied(hard, 'hard finding')} on {failing} of {journeys}"
    else:
        text = f"has no hard finding on {journeys}"
    if advisories:
        text += f", {'and' if hard else 'but'} {tallied(advisories, 'advisory finding')}"
    unassessed = Counter(
        measure
        for result in results
        for measure, outcome in result.measures.items()
        if outcome.status == "unassessable"
    )
    if not unassessed:
        return f"{text}. Every measure was assessed on every journey."
    text += f". Of its {len(results) * len(MEASURES)} results, {unassessed.total()} could not be assessed"
    never = [measure for measure in MEASURES if unassessed[measure] == len(results)]
    return f"{text} (never assessed: {', '.join(never)})." if never else f"{text}."


def tallied(measures: Sequence[str], noun: str) -> str:
    """Count findings by their measures, as in `3 hard findings (sleep 2, light 1)`."""
    parts = ", ".join(f"{measure} {count}" for measure, count in Counter(measures).most_common())
    return f"{counted(len(measures), noun)} ({parts})" if measures else f"no {noun}"


def _findings(results: Sequence[PlanResult], status: Status) -> list[str]:
    return [
        measure
        for result in results
        for measure, outcome in result.outcomes.items()
        if outcome.status == status
        for _ in outcome.findings
    ]


def by_outcome(sections: Iterable[Section], measure: str) -> list[Group]:
    """Group the journeys that share a status and a reason, the worst first."""
    groups: dict[tuple[Status, str | None], list[Section]] = {}
    for section in sections:
        outcome = section.result.outcomes[measure]
        groups.setdefault((outcome.status, outcome.reason), []).append(section)
    return [Group(*key, groups[key]) for key in sorted(groups, key=lambda key: list(SIGNS).index(key[0]))]


def cells(result: PlanResult) -> list[tuple[list[Measure], MeasureResult]]:
    """Neighbours that are unassessable for one reason share a cell, so that it is said once."""
    runs = [list(run) for _, run in groupby(MEASURES, lambda name: result.measures[name].reason or name)]
    return [(run, result.measures[run[0]]) for run in runs]


def extra_cell(result: PlanResult) -> tuple[list[str], MeasureResult]:
    """The extra checks share a cell, which shows those with the worst status."""
    checks = result.extra_checks
    worst = min((outcome.status for outcome in checks.values()), key=list(SIGNS).index)
    names: list[str] = [name for name, outcome in checks.items() if outcome.status == worst]
    outcomes = [result.outcomes[name] for name in names]
    findings = tuple(finding for outcome in outcomes for finding in outcome.findings)
    return names, MeasureResult(worst, findings, reason=outcomes[0].reason)
