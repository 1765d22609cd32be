"""This check counts the changed lines that ran, and names those that did not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Self

import msgspec

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.section import (
    Entry,
    ListedLine,
    Listing,
    Row,
    Section,
    for_public,
    link_to_line,
    quoted,
)
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment, Check, RunContext
from pytest_orefval.checks.untested import Gate
from pytest_orefval.compare.accept_file import read_exceptions
from pytest_orefval.compare.untested import Untested
from pytest_orefval.coverage.changes import changed_files
from pytest_orefval.coverage.lcov import write_lcov
from pytest_orefval.coverage.measure import NO_EFFECT, Coverage, FileCoverage, join_coverage, measure_coverage

_MOST_LINES_LISTED = 5_000


class ChangedLines(Check):
    coverage: Coverage | None = None
    """Trees have none, and nor has a shard without records."""
    exceptions: list[Untested] = msgspec.field(default_factory=list)
    has_changed_files: bool = True
    """More than tests and docs differs between the two revisions."""

    def finish(self, context: RunContext) -> None:
        self.exceptions = read_exceptions(context.settings)
        if context.settings.is_review and not context.settings.has_two_implementations:
            self.has_changed_files = bool(changed_files(context.sides.builds))
        if self.mode == "off":
            self.coverage = Coverage("coverage is off; give --orefval-coverage=report")
        elif context.sides.started:
            with explaining_os_errors("read the changed files"):
                self.coverage = measure_coverage(context.sides, context.ran)

    def save(self, output: Path, evidence: Evidence) -> Sequence[str]:
        return list(filter(None, [write_lcov(output, self.coverage)]))

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        self.coverage = join_coverage([(part and part.coverage) or _NOT_STORED for _, part in shards])
        self.exceptions = next((part.exceptions for _, part in shards if part), [])
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        coverage = self.coverage or _NOT_STORED
        changed, not_run = coverage.changed, coverage.not_run
        line = f"changed lines: {changed}   run: {changed - not_run}   not run: {not_run}"
        is_gate = self.is_required or (evidence.is_review and not evidence.is_shard)
        gate = Gate(
            coverage,
            self.exceptions if is_gate else (),
            excuses_harmless=evidence.is_review and not self.is_required,
        )
        unloaded, callers = (
            first_of(list(map(quoted, each)), 5) for each in (coverage.unloaded, coverage.callers)
        )
        section = Section(
            "changed lines",
            [f"changed lines: not measured ({coverage.why_not})" if coverage.why_not else line],
            rows=[
                *_rows(gate.untested),
                *(row for why, part in gate.excused.items() for row in _rows(part, why)),
            ],
            notes=[
                *([f"also changed, and prepares the algorithm's inputs: {callers}"] if callers else []),
                *([f"also changed, but not loaded by the algorithm: {unloaded}"] if unloaded else []),
            ],
            listings=list(_listings(coverage)),
        )
        stale = [f"Nothing untested matches {each}: remove or correct it." for each in gate.stale]
        # A verdict that names excused lines as not run would read as if it had no grounds.
        remarks = [*_remarks(gate.untested if evidence.is_review else coverage, changed, evidence), *stale]
        brief = {"Untested": _in_brief(gate, changed)}
        brief |= (
            {"Also changed": f"code that prepares the inputs, which is not tested: {callers}"}
            if callers
            else {}
        )
        is_stale = bool(stale) and not (evidence.is_shard or coverage.why_not)
        return Assessment(
            [section],
            is_stale,
            "no record failed, but the accept file has a stale exception." if is_stale else "",
            remarks,
            list(self._shortfalls(gate.untested) if is_gate else self._of_a_trial(coverage, evidence)),
            brief=brief,
            next_step=_FOR_UNTESTED if gate.untested.not_run or gate.untested.unmeasured else "",
            may_be_searched_for=any(
                any(file.not_run()) and not (file.b and all(file.b.values()))
                for file in gate.untested.files.values()
            ),
        )

    def _shortfalls(self, untested: Coverage) -> Iterator[str]:
        if untested.why_not and (self.is_required or self.has_changed_files):
            yield "Every changed line must run, but they were not measured."
        elif untested.not_run or untested.unmeasured:
            values = ", and every changed value must show an effect" if _without_effect(untested) else ""
            yield f"Every changed line must run{values}." if self.is_required else "That code is not tested."

    def _of_a_trial(self, coverage: Coverage, evidence: Evidence) -> Iterator[str]:
        """A trial alone is only about the change, so it shows nothing unless it reaches some of it."""
        is_alone = any(each.cycles for each in evidence.own_cycles) and not evidence.planned
        if not is_alone or evidence.is_shard or evidence.is_unfinished or not _none_ran(coverage):
            return
        if Gate(coverage, self.exceptions, excuses_harmless=True).untested.not_run:
            yield "The trial must reach the change: give --orefval-scenario or --orefval-settings-from."


_NOT_STORED = Coverage("this result holds no coverage; compare the two revisions in one run")
_FOR_UNTESTED = f"If it is tested in another way, say so under {quoted('[[untested]]')} in an accept file"


def _rows(coverage: Coverage, excuse: str = "") -> Iterator[Row]:
    places = [
        *((f"not run: {place}", link) for place, link in _places_not_run(coverage)),
        *(
            (f"{NO_EFFECT}: {quoted(f'{path}:{n}')}", link_to_line(path, "+", n))
            for path, n in _without_effect(coverage)
        ),
        *((f"not measured: {quoted(path)} ({why})", "") for path, why in coverage.unmeasured.items()),
    ]
    for place, link in places:
        text = f"{place} ({excuse})" if excuse else place
        yield Row(Entry(text, text, link=link))


def _in_brief(gate: Gate, changed: int) -> str:
    untested = gate.untested
    if untested.why_not:
        return f"unknown, since {untested.why_not}"
    places = [for_public(row.line) for row in _rows(untested)]
    if places:
        lines = f"{untested.not_run} of {counted(changed, 'changed line')}; " if untested.not_run else ""
        return lines + "; ".join(places[:3]) + (f"; and {len(places) - 3} more places" if places[3:] else "")
    excused = [
        f"{part.not_run + len(part.unmeasured)} need not ({why})" for why, part in gate.excused.items()
    ]
    ran = changed - sum(part.not_run for part in gate.excused.values())
    if not (changed or excused):
        return "nothing: no line of the algorithm changed"
    return ", ".join([f"nothing: {ran} of {counted(changed, 'changed line')} ran", *excused])


def _remarks(coverage: Coverage, changed: int, evidence: Evidence) -> Iterator[str]:
    if not_run := coverage.not_run:
        values = len(_without_effect(coverage))
        among = f", counting {counted(values, 'changed value')} with {NO_EFFECT}" if values else ""
        yield f"Changed lines not run: {not_run} of {changed}{among}."
        if any("resumed" in outcome.sources for outcome in evidence.outcomes):
            yield "Resumed answers carry no coverage: run again without --resume to count theirs."
        elif not_run == changed and _none_ran(coverage):
            yield "None of the changed code ran."
    if coverage.unmeasured:
        yield f"Changed, but not measured: {counted(len(coverage.unmeasured), 'file')}."


def _none_ran(coverage: Coverage) -> bool:
    return coverage.not_run == coverage.changed and not (_without_effect(coverage) or coverage.unmeasured)


def _without_effect(coverage: Coverage) -> list[tuple[str, int]]:
    files = coverage.files.items()
    return [(path, line) for path, file in files for why, line in file.not_run() if why == NO_EFFECT]


def _places_not_run(coverage: Coverage) -> Iterator[tuple[str, str]]:
    """Only lines that are not code, such as comments and braces, may lie within a range."""
    for path, file in coverage.files.items():
        not_run = set(file.not_run())
        # A's unchanged lines are not stored, so there a range is of neighbours only.
        lines_of_a = sorted({*file.a, *(line + 1 for line in file.a)})
        for side, lines, note in (("B", sorted(file.b), ""), ("A", lines_of_a, " (in A)")):
            for is_unrun, neighbours in groupby(((side, line) for line in lines), not_run.__contains__):
                first, *rest = (line for _, line in neighbours)
                if is_unrun:
                    yield (
                        quoted(f"{path}:{first}" + (f"-{rest[-1]}" if rest else "")) + note,
                        link_to_line(path, "-" if note else "+", first),
                    )


def _listings(coverage: Coverage) -> Iterator[Listing]:
    """The files that ran least come first."""
    room = _MOST_LINES_LISTED
    changed = [
        (path, file, len(list(file.not_run()))) for path, file in coverage.files.items() if file.changes
    ]
    for path, file, not_run in sorted(changed, key=lambda each: -each[2]):
        lines = list(_marked_lines(file, room))
        room -= len(lines)
        yield Listing(
            path, f"{len(file.changes)} changed, {not_run} not run", lines, len(file.diff) - len(lines)
        )


def _marked_lines(file: FileCoverage, most: int) -> Iterator[ListedLine]:
    for sign, a, b, text in file.diff[:most]:
        unrun = file.a.get(a) if sign == "-" else file.b.get(b) if sign == "+" else None
        marked: set[int] = set()
        for start, end in unrun or ():
            # The spaces and closing brackets that follow are marked too, so that the marks join up.
            marked.update(range(start, len(text) - len(text[end:].lstrip(" {})];,"))))
        parts = [
            ("".join(text[column] for column in columns), is_unrun)
            for is_unrun, columns in groupby(range(len(text)), marked.__contains__)
        ]
        state = "not run" if unrun else NO_EFFECT if sign == "+" and b in file.no_effect else "run"
        yield ListedLine(sign, a or b, "" if unrun is None else state, parts)


CHECK = ChangedLines
