"""This module words new, fixed and unchanged findings for a terminal and for a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from pytest_orefval.base.text import first_of, printable, shorten
from pytest_orefval.jetlag.changes import Change, Changes, in_turns
from pytest_orefval.jetlag.evaluation import STATUSES, Evaluation
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.report.markdown import bullets, code

_MOST_LISTED = {"new": 20, "uncompared": 10, "fixed": 10}
_WIDTH = 700


def change_lines(changes: Changes, *, whole: bool = False) -> list[str]:
    """Return the lines that a summary begins with."""
    lines = [shorten(printable(line), _WIDTH) for line in _change_lines(changes, whole=whole)]
    return [*lines, ""] if lines else []


def _change_lines(changes: Changes, *, whole: bool) -> Iterator[str]:
    if changes.against:
        yield changes.line
        yield f"  against {changes.against}"
    for state in ("new", "uncompared", "fixed", "unchanged"):
        found = changes.of(state)
        if found:
            yield f"{'on variations, not compared' if state == 'uncompared' else state}: {_by_measure(found)}"
        shown = list(islice(_in_turns(found), None if whole else _MOST_LISTED.get(state, 0)))
        has_systems = len({(change.system, change.version) for change in changes.findings}) > 1
        for change in shown:
            system = f" ({change.system} {change.version})" if has_systems else ""
            yield f"  {change.label}{system}: {change.text}"
        if 0 < len(shown) < len(found):
            yield f"  ... and {len(found) - len(shown)} more; -v lists all"
    if changes.replanned:
        yield f"The advice changed for {first_of(changes.replanned, 31)}."
    yield from (f"note: {note}." for note in changes.notes)


def _by_measure(found: Sequence[Change]) -> str:
    kinds = Counter(change.kind for change in found)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.items())


def _in_turns(found: Sequence[Change]) -> Iterator[Change]:
    return in_turns(found, lambda change: change.kind)


def render_comment(changes: Changes, evaluation: Evaluation | None, sides: Sequence[str]) -> str:
    return "\n\n".join(filter(None, _blocks(changes, evaluation, sides))) + "\n"


def _blocks(changes: Changes, evaluation: Evaluation | None, sides: Sequence[str]) -> Iterator[str]:
    against = changes.against
    # The name is the user's text.
    yield f"## {changes.verdict.replace(f' against {against}', '') if against else changes.verdict}"
    if against:
        yield f"`{changes.line}` against {code(against)}"
    for state, heading in (
        ("new", "New findings"),
        ("uncompared", "Findings on variations, not compared"),
        ("fixed", "Fixed"),
    ):
        if found := changes.of(state):  # type: ignore[arg-type]
            yield f"### {heading}\n\n{_by_measure(found)}"
            yield bullets("", map(_entry, _in_turns(found)), len(found))
    if unchanged := changes.of("unchanged"):
        yield f"### Unchanged\n\n{_by_measure(unchanged)}"
    if changes.replanned:
        yield f"The advice changed for {code(first_of(changes.replanned, 31))}."
    yield bullets("Not compared", (code(note, _WIDTH) for note in changes.notes), len(changes.notes))
    if evaluation:
        yield from _evaluation(evaluation, lists_findings=not against)
    yield bullets("Revisions", map(code, sides), len(sides))
    yield "This is about whether a schedule can be followed, not about health. Unassessable is not a pass."


def _evaluation(evaluation: Evaluation, *, lists_findings: bool) -> Iterator[str]:
    found = [
        Change("uncompared", result.system, result.version, result.scenario, measure, finding)
        for result in (evaluation.results if lists_findings else ())
        for measure in (*result.failed, *(result.advised if evaluation.strict else ()))
        for finding in result.outcomes[measure].findings
    ]
    yield bullets("Findings", map(_entry, _in_turns(found)), len(found))
    for system in evaluation.systems[:20]:
        rows = []
        for measure in MEASURES:
            counts = (
                system.primary[measure][status] + system.holdout[measure][status] for status in STATUSES
            )
            rows.append(f"| {measure} | {' | '.join(map(str, counts))} |")
        yield f"### {code(system.system)} {code(system.version)}"
        yield "\n".join([f"| journeys | {' | '.join(STATUSES)} |", "|---|--:|--:|--:|--:|", *rows])


def _entry(change: Change) -> str:
    # A comment is public, and the reason for a failed plan holds the planner's log and local paths.
    has_log = change.finding.rule == "capability.failed"
    text = "The planner failed. The log says why." if has_log else code(change.text, _WIDTH)
    return f"{code(change.label)}: {text}"
