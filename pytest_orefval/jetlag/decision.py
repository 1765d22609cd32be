"""The decision opens the comment and the page, and ends the terminal's summary, in a review's form."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from pytest_orefval.base.section import Brief, Entry, Step, Text, quoted
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.jetlag.changes import Change, Changes, in_turns
from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import MEASURES, checked
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.rulings import Verdict
from pytest_orefval.jetlag.trip_text import flights_in_words

_LABELS = (("Worst", "When"), ("Next", "And when"))
_WIDTH = 400


class Decision(NamedTuple):
    word: str
    brief: Brief
    shown: dict[str, Change]
    """These rows of the brief give these findings."""


class Conclusion(NamedTuple):
    changes: Changes
    verdict: Verdict
    decision: Decision


def findings_in(evaluation: Evaluation) -> list[Change]:
    """Return those that fail a run which has nothing to compare with."""
    return [
        Change("uncompared", result.system, result.version, result.scenario, measure, finding)
        for result in evaluation.results
        for measure in result.failing(strict=evaluation.strict)
        for finding in result.outcomes[measure].findings
    ]


def worst_first(findings: Sequence[Change]) -> list[Change]:
    """Ownership, the first measure, rules a system out. A loss of advice comes before what it took away."""
    order = checked(strict=True)
    ranked = sorted(findings, key=lambda each: (each.took_a_finding, order.index(each.measure)))
    return list(in_turns(ranked, lambda each: each.kind))


def decide(
    verdict: Verdict,
    changes: Changes,
    failing: Sequence[Change],
    evaluation: Evaluation | None,
    journeys: Sequence[Journey],
    steps: Callable[[Change], Iterable[Step]],
) -> Decision:
    """`failing` are the findings that fail the run if none is new."""
    new, against = changes.of("new"), f" against {quoted(changes.against)}" if changes.against else ""
    found = worst_first(new or failing) if verdict.exit_code else []
    word = ("NO NEW FINDING" if against else "NO HARD FINDING", "FAILED", "INCOMPLETE")[verdict.exit_code]
    if found:
        title = counted(len(found), "new finding" if new else "finding")
        title += against if new or not against else f", and none is new{against}"
    elif verdict.exit_code:
        title = "there are no grounds for a pass" + (", and the advice changed" if changes.replanned else "")
    else:
        title = f"in what was assessed{',' if against else ''}{against}"
        title += ", but the advice changed" if changes.replanned else ""
    rows: dict[str, Text] = {}
    shown = {label: change for (label, _), change in zip(_LABELS, found, strict=False)}
    trips, has_systems = {each.id: each for each in journeys}, bool(evaluation and evaluation.systems[1:])
    for (label, when), change in zip(_LABELS, found, strict=False):
        rows[label] = _finding(change, has_systems)
        trip = quoted(change.trip or flights_in_words(trips[change.scenario]), _WIDTH)
        trip += f". Varied: {quoted(change.varied, _WIDTH)}" if change.varied else ""
        rows |= {} if trip in rows.values() else {when: trip}
    if found:
        rows["How often"] = _how_often(found)
    if against:
        rows["In all"] = "{} new, {} fixed and {} unchanged".format(*changes.counts)
    if changes.replanned:
        rows["Advice"] = f"it changed for {quoted(first_of(changes.replanned, 12))}"
    if (
        evaluation
        and not evaluation.strict
        and (advised := Counter(chain(*(each.advised for each in evaluation.results))))
    ):
        counts = ", ".join(f"{name} in {counted(plans, 'plan')}" for name, plans in advised.items())
        rows["Advisories"] = f"{counts}. Only a strict run compares them, or fails on them"
    if untested := list(_untested(changes, evaluation)):
        rows["Untested"] = "; ".join(untested)
    return Decision(word, Brief(title, rows, list(steps(found[0])) if found else []), shown)


def _finding(change: Change, has_systems: bool) -> Entry:
    head = f"{change.measure}{', lost coverage,' if change.lost else ''} in "
    head += f"{'a variation of ' if change.variation else ''}{quoted(change.scenario)}"
    head += f" by {quoted(f'{change.system} {change.version}')}" if has_systems else ""
    texts = (change.text.partition("\n")[0], change.public_text)
    return Entry(*(f"{head}: {quoted(text, _WIDTH)}" for text in texts))


def _how_often(found: Sequence[Change]) -> str:
    parts = []
    for is_varied, where in ((False, "in"), (True, "in variations of")):
        if some := [each.scenario for each in found if bool(each.variation) == is_varied]:
            names = first_of(list(dict.fromkeys(some)), 8)
            parts.append(f"{counted(len(some), 'finding')} {where} {quoted(names)}")
    return ", and ".join(parts)


def _untested(changes: Changes, evaluation: Evaluation | None) -> Iterator[str]:
    results = evaluation.results if evaluation else []
    if unplanned := sum("capability" in each.failed for each in results):
        yield f"{unplanned} of {counted(len(results), 'plan')} gave nothing to judge"
    never = [
        name for name in MEASURES if all(each.measures[name].status == "unassessable" for each in results)
    ]
    if results and never:
        yield f"never assessed: {', '.join(never)}"
    yield from (quoted(note, _WIDTH) for note in changes.notes[:3])
    if more := len(changes.notes[3:]):
        yield f"and {counted(more, 'more note')}"
