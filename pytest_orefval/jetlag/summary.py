"""This module words an evaluation for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pytest_orefval.base.text import counted, first_of, shorten
from pytest_orefval.jetlag.advisory_text import advisory_lines, advisory_verdict
from pytest_orefval.jetlag.change_text import change_lines, terminal_lines
from pytest_orefval.jetlag.changes import in_turns
from pytest_orefval.jetlag.decision import Conclusion
from pytest_orefval.jetlag.evaluation import (
    NOTICE,
    SHORT_NOTICE,
    STATUSES,
    Evaluation,
    FindingCounts,
    SystemSummary,
    as_text,
    tally,
)
from pytest_orefval.jetlag.findings import MEASURES, PlanResult, Status
from pytest_orefval.jetlag.journey import HOLDOUT
from pytest_orefval.report.terminal import brief_lines

_UNDECLARED = "not declared"
_PROVENANCE_KEYS = ("commit", "modified", "licence", "runtime")
_MOST_VALUES = 3
_WIDTH = 700


def summary_lines(
    conclusion: Conclusion, evaluation: Evaluation | None, *, most_findings: int, whole: bool
) -> Iterator[str]:
    """Yield all but the last line. `most_findings` is for each system."""
    changes, _, decision = conclusion
    if changes.against:
        yield from (changes.line, shorten(f"  against {changes.against}", _WIDTH), "")
    if evaluation:
        yield from _evaluation_lines(evaluation, most_findings)
        # What follows the protocol's limits are notes on the user's own journeys.
        yield from evaluation.notice[0 if whole else len(NOTICE) :]
    yield from change_lines(changes, whole=whole)
    yield from brief_lines(decision.brief, decision.word)
    yield from SHORT_NOTICE


def _evaluation_lines(evaluation: Evaluation, most_findings: int) -> Iterator[str]:
    results: dict[tuple[str, str], list[PlanResult]] = {}
    for result in evaluation.results:
        results.setdefault((result.system, result.version), []).append(result)
    for system in evaluation.systems:
        for line in _system_lines(system, results[system.system, system.version], most_findings):
            yield from terminal_lines(line)
        yield ""


def verdict_line(evaluation: Evaluation) -> str:
    if not evaluation.results:
        return "FAILED: there is no plan to judge."
    if not evaluation.assessed_a_schedule:
        return "FAILED: nothing but capability could be assessed."
    statuses = [outcome.status for result in evaluation.results for outcome in result.measures.values()]
    unassessed = f"{statuses.count('unassessable')} of {len(statuses)} checks were unassessable"
    if failed := sum(bool(result.failed) for result in evaluation.results):
        results = counted(len(evaluation.results), "result")
        return f"FAILED: hard findings in {failed} of {results}; {unassessed}."
    return advisory_verdict(evaluation, f"No hard finding in what was assessed; {unassessed}.")


def _system_lines(system: SystemSummary, results: Sequence[PlanResult], most_findings: int) -> Iterator[str]:
    yield f"System {system.system}, version {system.version}"
    yield from _declared("Provenance", list(dict.fromkeys(map(_provenance, system.provenance))))
    yield from _declared("Parameters", [as_text(each) for each in system.parameters])
    yield from (f"  Limit: {limit}" for limit in system.limits)
    if not system.limits:
        yield f"  Limits: {_UNDECLARED}"
    primary = [result for result in results if result.scenario != HOLDOUT]
    if primary:
        yield f"  {counted(len(primary), 'journey')}: {_tally(system.primary_findings)}"
        for measure in MEASURES:
            found = tally(primary, [measure])
            detail = f" ({_tally(found)})" if found.findings or found.rejected_findings else ""
            yield f"    {measure:<12} {_counts(system.primary[measure])}{detail}"
    if len(primary) < len(results):
        yield f"  {HOLDOUT}, the regression holdout: {_tally(system.holdout_findings)}"
        for status in STATUSES:
            if measures := [measure for measure in MEASURES if system.holdout[measure][status]]:
                yield f"    {status:<12} {', '.join(measures)}"
    if system.ruled_out_as_replacement:
        yield "  An ownership failure rules this system out as a full replacement."
    actions = ", ".join(f"{count} {kind}" for kind, count in system.action_counts.items())
    yield f"  Accepted actions, on all journeys: {actions or 'none'}"
    yield f"  Gaps: {'; '.join(system.gaps) or 'none found'}"
    yield from _finding_lines(results, most_findings)
    yield from advisory_lines(results)


def _counts(counts: Mapping[Status, int]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.items() if count)


def _tally(found: FindingCounts) -> str:
    parts = []
    if found.findings:
        on_events = f", {counted(found.affected_events, 'accepted event')} affected"
        parts.append(counted(found.findings, "hard finding") + (on_events if found.affected_events else ""))
    if found.rejected_findings:
        events = counted(found.visible_but_rejected_events, "visible but rejected event")
        parts.append(f"{counted(found.rejected_findings, 'hard finding')} on {events}")
    parts = parts or ["no hard finding in what was assessed"]
    if found.advisories:
        parts.append(counted(found.advisories, "advisory finding"))
    return "; ".join(parts)


def _finding_lines(results: Sequence[PlanResult], most: int) -> Iterator[str]:
    found = [
        (measure, f"  {result.measures[measure].status} {result.scenario} {measure}: {finding.message}")
        for measure in sorted(MEASURES, key=lambda measure: measure == "duplicates")
        for result in results
        for finding in result.measures[measure].findings
    ]
    yield from (line for _, line in islice(in_turns(found, lambda each: each[0]), most))
    if (hidden := len(found) - most) > 0:
        failing = first_of([result.scenario for result in results if result.failed], 31)
        yield f"  ... and {counted(hidden, 'more finding' if most else 'finding')}" + (
            f"; failing: {failing}" if failing else ""
        )


def _provenance(value: object) -> str:
    if not isinstance(value, dict):
        return as_text(value)
    keys = [
        *_PROVENANCE_KEYS,
        *(key for key in value if key not in (*_PROVENANCE_KEYS, "parameters", "limits")),
    ]
    return "; ".join(
        f"{key} {_UNDECLARED if value.get(key) is None else as_text(value[key])}" for key in keys
    )


def _declared(heading: str, values: Sequence[str]) -> Iterator[str]:
    for value in values[:_MOST_VALUES] or [_UNDECLARED]:
        yield f"  {heading}: {value}"
    if len(values) > _MOST_VALUES:
        yield f"  {heading}: and {len(values) - _MOST_VALUES} more"
