"""The changed lines that ran and those that did not, in words and as a marked diff."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pytest_orefval.base.text import counted, first_of
from pytest_orefval.coverage.measure import Coverage, FileCoverage

_MOST_STRETCHES = 20
_MOST_ROWS = 5_000


class Gap(NamedTuple):
    """A place that no record is known to have run."""

    place: str
    note: str = ""

    def __str__(self) -> str:
        return f"{self.place} ({self.note})" if self.note else self.place


class MarkedRow(NamedTuple):
    sign: str
    number: int
    state: str
    """`run`, `not run`, or nothing for a line that is shown around those."""
    parts: list[tuple[str, bool]]
    """Its text, and whether each part never ran."""


def coverage_line(coverage: Coverage) -> str:
    if coverage.why_not:
        return f"changed lines: not measured ({coverage.why_not})"
    changed, not_run = coverage.changed, coverage.not_run
    return f"changed lines: {changed}   run: {changed - not_run}   not run: {not_run}"


def coverage_lines(coverage: Coverage, most: int = _MOST_STRETCHES) -> Iterator[str]:
    yield coverage_line(coverage)
    for label, gaps in (
        ("not run", stretches_not_run(coverage)),
        ("not measured", files_not_measured(coverage)),
    ):
        yield from (f"  {label}: {gap}" for gap in gaps[:most])
        if gaps[most:]:
            yield f"  {label}: {len(gaps) - most} more, which --orefval-html lists"
    if coverage.unloaded:
        yield f"  also changed, but not loaded by the algorithm: {first_of(coverage.unloaded, 5)}"


def verdict_remarks(coverage: Coverage) -> Iterator[str]:
    if coverage.not_run:
        yield f"Changed lines not run: {coverage.not_run} of {coverage.changed}."
    if coverage.unmeasured:
        yield f"Changed, but not measured: {counted(len(coverage.unmeasured), 'file')}."


def stretches_not_run(coverage: Coverage) -> list[Gap]:
    """Only lines that are not code, such as comments and braces, may lie within a stretch."""
    gaps = []
    for path, file in coverage.files.items():
        not_run = set(file.not_run())
        # A's unchanged lines are not stored, so there a stretch is of neighbours only.
        lines_of_a = sorted({*file.a, *(line + 1 for line in file.a)})
        for side, lines, note in (("B", sorted(file.b), ""), ("A", lines_of_a, "in A")):
            for is_gap, stretch in groupby(((side, line) for line in lines), not_run.__contains__):
                first, *rest = (line for _, line in stretch)
                if is_gap:
                    gaps.append(Gap(f"{path}:{first}" + (f"-{rest[-1]}" if rest else ""), note))
    return gaps


def files_not_measured(coverage: Coverage) -> list[Gap]:
    return [Gap(*each) for each in coverage.unmeasured.items()]


def marked_diffs(coverage: Coverage) -> Iterator[tuple[str, int, int, list[MarkedRow], int]]:
    """Each file's path, changed lines, lines not run, rows and rows left out. The least run come first."""
    room = _MOST_ROWS
    changed = [
        (path, file, len(list(file.not_run()))) for path, file in coverage.files.items() if file.changes
    ]
    for path, file, not_run in sorted(changed, key=lambda each: -each[2]):
        rows = list(_marked_rows(file, room))
        room -= len(rows)
        yield path, len(file.changes), not_run, rows, len(file.diff) - len(rows)


def _marked_rows(file: FileCoverage, most: int) -> Iterator[MarkedRow]:
    for sign, a, b, text in file.diff[:most]:
        unrun = file.a.get(a) if sign == "-" else file.b.get(b) if sign == "+" else None
        marked: set[int] = set()
        for start, end in unrun or ():
            # With the spaces and closing brackets that follow, so that the marks join up.
            marked.update(range(start, len(text) - len(text[end:].lstrip(" {})];,"))))
        parts = [
            ("".join(text[column] for column in columns), is_unrun)
            for is_unrun, columns in groupby(range(len(text)), marked.__contains__)
        ]
        yield MarkedRow(sign, a or b, "" if unrun is None else "not run" if unrun else "run", parts)
