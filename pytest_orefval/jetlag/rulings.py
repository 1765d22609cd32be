"""Each check gets a ruling, and one verdict on them all gives a run its last line and exit code."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from pytest_orefval.base.text import counted, printable_lines
from pytest_orefval.jetlag.changes import Change, Changes
from pytest_orefval.jetlag.findings import Finding
from pytest_orefval.jetlag.variation import Variation

_MOST_FINDINGS_SHOWN = 10


class Ruling(msgspec.Struct, frozen=True, array_like=True):
    status: str
    """It is a measure's, or `known` for an expected failure, or `replanned` for an allowed change of plan."""
    message: str = ""
    changes: list[Change] = []
    assessed_a_schedule: bool = False
    variations: list[Variation] = []
    """The page draws these."""
    untried: str = ""
    """It says what the check had to leave undone, and is no finding."""

    @property
    def has_new(self) -> bool:
        return any(change.state == "new" for change in self.changes)


class Verdict(NamedTuple):
    exit_code: int
    line: str


def describe_findings(findings: Sequence[Finding]) -> str:
    return first_lines([finding.message for finding in findings])


def describe_changes(changes: Sequence[Change]) -> str:
    ordered = sorted(changes, key=lambda change: change.state != "new")
    return first_lines(
        [f"{'new (lost coverage)' if each.lost else each.state}: {each.text}" for each in ordered]
    )


def first_lines(lines: Sequence[str]) -> str:
    if (more := len(lines) - _MOST_FINDINGS_SHOWN) > 0:
        lines = [*lines[:_MOST_FINDINGS_SHOWN], f"and {more} more"]
    return printable_lines("\n".join(lines))


def verdict_on(
    rulings: Collection[Ruling],
    changes: Changes,
    noun: str,
    *,
    missing: int = 0,
    unselected: int = 0,
    knows_the_advice: bool = True,
) -> Verdict:
    """`noun` is what a check is called. `unselected` are those with a hard finding that were left out."""
    counts = Counter(ruling.status for ruling in rulings)
    if counts["fail"]:
        new = len(changes.of("new"))
        found = f", with {counted(new, 'new finding') if new else 'no new finding'} against {changes.against}"
        is_about_findings = all(
            (ruling.changes or ruling.assessed_a_schedule) and not ruling.untried
            for ruling in rulings
            if ruling.status == "fail"
        )
        if is_about_findings and not (new or missing):
            found += ". To fail only on new findings, set fail-on to `new`"
        detail = f"{found}." if changes.against else "."
        return Verdict(1, f"FAILED: {counted(counts['fail'], noun)}{detail}")
    if missing:
        return Verdict(2, f"INCOMPLETE: no result for {missing} of the {noun}s.")
    if not any(ruling.assessed_a_schedule for ruling in rulings):
        return Verdict(1, "FAILED: Nothing but capability was assessed, so this is no pass.")
    parts = [f"No {'new' if counts['known'] else 'hard'} finding in what was assessed"]
    if changes.replanned:
        parts.append(f"the advice changed for {counted(len(changes.replanned), 'journey')}")
    elif not knows_the_advice:
        parts.append("the baseline is too old to show a loss of advice")
    if counts["known"]:
        parts.append(f"{counted(counts['known'], noun)} failed as expected")
    if uncompared := changes.of("uncompared"):
        parts.append(f"{counted(len(uncompared), 'finding')} on variations could not be compared")
    if counts["advisory"]:
        parts.append(f"{counted(counts['advisory'], noun)} had advisories")
    parts.append(f"{counts['unassessable']} of {counted(len(rulings), noun)} were unassessable")
    if unselected:
        parts.append(f"{counted(unselected, noun)} with hard findings left out by the selection")
    return Verdict(0, f"{'; '.join(parts)}.")
