"""This module words new, fixed and unchanged findings for a terminal and for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from pytest_orefval.base.text import first_of, printable, shorten
from pytest_orefval.jetlag.changes import Change, Changes
from pytest_orefval.jetlag.decision import Conclusion, findings_in, worst_first
from pytest_orefval.jetlag.evaluation import STATUSES, Evaluation
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.report.markdown import brief_blocks, bullets, code, marked_up

_MOST_LISTED = {"new": 20, "uncompared": 10, "fixed": 10}
_WIDTH = 700


def change_lines(changes: Changes, *, whole: bool = False) -> list[str]:
    """The new findings come last, so that they stay on the screen."""
    return [part for line in _change_lines(changes, whole=whole) for part in terminal_lines(line)]


def terminal_lines(text: str) -> Iterator[str]:
    """A planner's traceback or log keeps its lines, whose margin marks them as not ours."""
    return (shorten(printable(part), _WIDTH) for part in re.split(r"\n(?=    \| )", text))


def _change_lines(changes: Changes, *, whole: bool) -> Iterator[str]:
    yield from (f"note: {note}." for note in changes.notes)
    if changes.replanned:
        yield f"The advice changed for {first_of(changes.replanned, 31)}."
    for state in ("unchanged", "fixed", "uncompared", "new"):
        found = changes.of(state)
        if found:
            yield f"{'on variations, not compared' if state == 'uncompared' else state}: {_by_measure(found)}"
        shown = list(islice(worst_first(found), None if whole else _MOST_LISTED.get(state, 0)))
        has_systems = len({(change.system, change.version) for change in changes.findings}) > 1
        for change in shown:
            system = f" ({change.system} {change.version})" if has_systems else ""
            yield f"  {change.label}{system}: {change.text}"
        if 0 < len(shown) < len(found):
            yield f"  ... and {len(found) - len(shown)} more; -v lists all"


def _by_measure(found: Sequence[Change]) -> str:
    kinds = Counter(change.kind for change in found)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.items())


def render_comment(conclusion: Conclusion, evaluation: Evaluation | None, sides: Sequence[str]) -> str:
    word, brief, _ = conclusion.decision
    opening = [f"### {word}: {marked_up(brief.title)}", *brief_blocks(brief)]
    return "\n\n".join(
        filter(None, [*opening, *_blocks(conclusion.changes, evaluation, sides), "</details>\n"])
    )


def _blocks(changes: Changes, evaluation: Evaluation | None, sides: Sequence[str]) -> Iterator[str]:
    against = changes.against
    # The name is the user's text.
    yield changes.verdict.replace(f" against {against}", "") if against else changes.verdict
    if against:
        yield f"`{changes.line}` against {code(against)}"
    for state, heading in (
        ("new", "New findings"),
        ("uncompared", "Findings on variations, not compared"),
        ("fixed", "Fixed"),
    ):
        if found := changes.of(state):  # type: ignore[arg-type]
            yield f"### {heading}\n\n{_by_measure(found)}"
            yield bullets("", map(_entry, worst_first(found)), len(found))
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
    found = findings_in(evaluation) if lists_findings else []
    yield bullets("Findings", map(_entry, worst_first(found)), len(found))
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
    trip = f" The trip: {code(change.trip, _WIDTH)}" if change.trip else ""
    return f"{code(change.label)}: {code(change.public_text, _WIDTH)}{trip}"
