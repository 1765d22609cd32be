"""This check counts the changed lines that ran, and names those that did not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Self

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.section import ListedLine, Listing, Row, Section, quoted
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment, Check, RunContext
from pytest_orefval.coverage.lcov import write_lcov
from pytest_orefval.coverage.measure import NO_EFFECT, Coverage, FileCoverage, join_coverage, measure_coverage

_MOST_LINES_LISTED = 5_000


class ChangedLines(Check):
    coverage: Coverage | None = None
    """Trees have none, and nor has a shard without records."""

    def finish(self, context: RunContext) -> None:
        if self.mode == "off":
            self.coverage = Coverage("coverage is off; give --orefval-coverage=report")
        elif context.sides.started:
            with explaining_os_errors("read the changed files"):
                self.coverage = measure_coverage(context.sides, context.ran)

    def save(self, output: Path) -> Sequence[str]:
        return list(filter(None, [write_lcov(output, self.coverage)]))

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        self.coverage = join_coverage([(part and part.coverage) or _NOT_STORED for _, part in shards])
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        coverage = self.coverage or _NOT_STORED
        changed, not_run = coverage.changed, coverage.not_run
        line = f"changed lines: {changed}   run: {changed - not_run}   not run: {not_run}"
        unloaded = first_of(list(map(quoted, coverage.unloaded)), 5)
        section = Section(
            "changed lines",
            [f"changed lines: not measured ({coverage.why_not})" if coverage.why_not else line],
            rows=[
                *(Row(f"not run: {place}") for place in _places_not_run(coverage)),
                *(
                    Row(f"{NO_EFFECT}: {quoted(f'{path}:{line}')}")
                    for path, line in _without_effect(coverage)
                ),
                *(Row(f"not measured: {quoted(path)} ({why})") for path, why in coverage.unmeasured.items()),
            ],
            notes=[f"also changed, but not loaded by the algorithm: {unloaded}"] if unloaded else (),
            listings=list(_listings(coverage)),
        )
        shortfalls = []
        if self.is_required and coverage.why_not:
            shortfalls.append("Every changed line must run, but they were not measured.")
        elif self.is_required and (not_run or coverage.unmeasured):
            values = ", and every changed value must show an effect" if _without_effect(coverage) else ""
            shortfalls.append(f"Every changed line must run{values}.")
        return Assessment([section], remarks=list(_remarks(coverage, evidence)), shortfalls=shortfalls)


_NOT_STORED = Coverage("this result holds no coverage; compare the two revisions in one run")


def _remarks(coverage: Coverage, evidence: Evidence) -> Iterator[str]:
    if not_run := coverage.not_run:
        values = len(_without_effect(coverage))
        among = f", counting {counted(values, 'changed value')} with {NO_EFFECT}" if values else ""
        yield f"Changed lines not run: {not_run} of {coverage.changed}{among}."
        if any("resumed" in outcome.sources for outcome in evidence.outcomes):
            yield "Resumed answers carry no coverage: run again without --resume to count theirs."
        elif not (values or coverage.unmeasured or any(map(_ran_in_part, coverage.files.values()))):
            yield "None of the changed code ran."
    if coverage.unmeasured:
        yield f"Changed, but not measured: {counted(len(coverage.unmeasured), 'file')}."


def _without_effect(coverage: Coverage) -> list[tuple[str, int]]:
    files = coverage.files.items()
    return [(path, line) for path, file in files for why, line in file.not_run() if why == NO_EFFECT]


def _ran_in_part(file: FileCoverage) -> bool:
    return len(file.changes) > len(list(file.not_run()))


def _places_not_run(coverage: Coverage) -> Iterator[str]:
    """Only lines that are not code, such as comments and braces, may lie within a range."""
    for path, file in coverage.files.items():
        not_run = set(file.not_run())
        # A's unchanged lines are not stored, so there a range is of neighbours only.
        lines_of_a = sorted({*file.a, *(line + 1 for line in file.a)})
        for side, lines, note in (("B", sorted(file.b), ""), ("A", lines_of_a, " (in A)")):
            for is_unrun, neighbours in groupby(((side, line) for line in lines), not_run.__contains__):
                first, *rest = (line for _, line in neighbours)
                if is_unrun:
                    yield quoted(f"{path}:{first}" + (f"-{rest[-1]}" if rest else "")) + note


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
