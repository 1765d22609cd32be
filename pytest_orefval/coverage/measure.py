"""This module counts the changed lines that a run's records ran."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from pytest_orefval.base.processes import COVERAGE_VARIABLE
from pytest_orefval.base.text import printable
from pytest_orefval.coverage.changes import (
    Change,
    Row,
    changed_files,
    changes_between,
    is_changed,
    is_named_elsewhere,
    module_name,
)
from pytest_orefval.coverage.code_lines import MOST_BYTES, CodeLine, Source, UnmeasurableError, read_source
from pytest_orefval.coverage.harmless import UNUSED, harmless_changes
from pytest_orefval.coverage.values import changed_values, constant_around, lines_naming
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import CoveredSpans, Ran, spans_of
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.extent import SOURCES, Extent, is_package, lies_under

Unrun = dict[int, list[tuple[int, int]]]
"""Each line has the columns of the tokens that never ran, so that shards can join what they ran of it."""

NO_EFFECT = "no effect seen"

_ABSENT = Source([], [])
_NEVER_LOADED = "the algorithm may load it, but no record did"


class FileCoverage(msgspec.Struct, omit_defaults=True):
    changes: list[tuple[int, int]] = []
    """Each changed line has its number in A and in B, or 0 where it has none."""
    a: Unrun = {}
    """This has only the changed lines."""
    b: Unrun = {}
    """This has every line."""
    diff: list[Row] = []
    no_effect: list[int] = []
    """These lines of B have a changed value, and no input that ran them differs."""
    harmless: dict[str, list[tuple[int, int]]] = {}
    """These changes cannot change an answer, each for its reason."""

    def untested(self) -> "FileCoverage":
        harmless = {change for changes in self.harmless.values() for change in changes}
        return msgspec.structs.replace(self, changes=[each for each in self.changes if each not in harmless])

    def not_run(self) -> Iterator[tuple[str, int]]:
        """Yield the side and number of each such line. An altered line must have run in both its forms."""
        no_effect = set(self.no_effect)
        for a, b in self.changes:
            if self.b.get(b):
                yield "B", b
            elif self.a.get(a):
                yield "A", a
            elif b in no_effect:
                yield NO_EFFECT, b


class Coverage(msgspec.Struct, rename="camel"):
    why_not: str = ""
    """This says why nothing was measured, and the way to measure. It quotes nothing of the user's."""
    files: dict[str, FileCoverage] = {}
    unmeasured: dict[str, str] = {}
    """These changed files are the algorithm's, and each has what keeps it from being measured."""
    unloaded: list[str] = []
    """These changed files lie outside the algorithm, as far as we can tell."""
    callers: list[str] = []
    """These changed files prepare the algorithm's inputs, and no record runs them."""

    @property
    def changed(self) -> int:
        return sum(len(file.changes) for file in self.files.values())

    @property
    def not_run(self) -> int:
        return sum(1 for file in self.files.values() for _ in file.not_run())

    @property
    def is_all_tested(self) -> bool:
        """Every change that could change an answer has run."""
        unrun = (any(file.untested().not_run()) for file in self.files.values())
        return not (self.why_not or self.unmeasured or any(unrun))


def covered_at_start(sides: Sequence[Side]) -> list[CoveredSpans]:
    covered_by_side = [CoveredSpans() for _ in sides]
    for covered, side in zip(covered_by_side, sides, strict=True):
        covered.add(spans_of(side.declared.coverage if side.declared else b""))
    return covered_by_side


def measure_coverage(sides: Sides, ran: Ran) -> Coverage:
    """`ran` holds what the records ran, and gains what ran as the workers started."""
    for letter, side in zip("AB", sides.started, strict=True):
        if not side.gives_coverage:
            return Coverage(_why_not(letter, side))
    declared = covered_at_start(sides.started)
    covered_by_side, differs = ran.by_side, any(each.spans for each in ran.where_different)
    ran.add([each.spans for each in declared], differs=differs)
    roots = [build.revision_root for build in sides.builds]
    loaded = {path for covered in covered_by_side for path in covered.spans if _stays_inside(path)}
    extent, coverage, settings = Extent(roots, loaded), Coverage(), sides.settings
    for path in sorted(loaded.union(changed_files(sides.builds, extent.names_in_use))):
        # A file that joins or leaves the algorithm is new or gone, even if both revisions hold it.
        is_loaded_by = [path in covered.spans for covered in covered_by_side]
        is_one_sided = any(path in each.spans for each in declared) and not all(is_loaded_by)
        is_listed = lies_under(path, settings.algorithm)
        is_in_tree = is_listed and path.endswith(SOURCES) if settings.algorithm else extent.has_source(path)
        if (settings.algorithm and not is_listed) or not (path in loaded or is_in_tree):
            if is_listed or (not settings.algorithm and extent.may_load(path)):
                coverage.unmeasured[printable(path)] = _NEVER_LOADED
            elif is_changed(sides.builds, path):
                (coverage.callers if lies_under(path, settings.callers) else coverage.unloaded).append(
                    printable(path)
                )
        elif is_one_sided or is_changed(sides.builds, path):
            try:
                file = _changed_file(path, sides.builds, ran, is_one_sided, is_in_tree)
                coverage.files[printable(path)] = file
            except UnmeasurableError as error:
                coverage.unmeasured[printable(path)] = str(error)
        elif covered_by_side[1].spans.get(path) is not None:
            with suppress(UnmeasurableError):
                lines = _source(roots[1], path).code
                coverage.files[printable(path)] = FileCoverage(b=_unrun(lines, path, covered_by_side[1]))
    return coverage


def join_coverage(parts: Sequence[Coverage]) -> Coverage:
    """Join the coverage of shards. A token is unrun only if it is so in each shard that loaded its file."""
    if lacking := next((part for part in parts if part.why_not), None):
        return lacking
    joined = Coverage()
    for part in parts:
        for path, why in part.unmeasured.items():
            if why != _NEVER_LOADED:
                joined.unmeasured[path] = why
            elif not any(path in other.files for other in parts):
                joined.unmeasured.setdefault(path, why)
        for path, file in part.files.items():
            known = joined.files.setdefault(path, file)
            fuller = max(known, file, key=lambda each: len(each.changes))
            a, b = _unrun_in_both(known.a, file.a), _unrun_in_both(known.b, file.b)
            measured = [each.no_effect for each in (known, file) if each.changes]
            no_effect = [line for line in fuller.no_effect if all(line in each for each in measured)]
            joined.files[path] = FileCoverage(fuller.changes, a, b, fuller.diff, no_effect, fuller.harmless)
    joined.files = {
        path: file for path, file in sorted(joined.files.items()) if path not in joined.unmeasured
    }
    joined.unloaded = [path for path in parts[0].unloaded if all(path in part.unloaded for part in parts)]
    joined.callers = parts[0].callers
    return joined


def _changed_file(
    path: str,
    builds: Sequence[Build],
    ran: Ran,
    is_one_sided: bool,
    is_in_tree: bool,
) -> FileCoverage:
    covered_by_side, roots = ran.by_side, [build.revision_root for build in builds]
    if any(covered.spans.get(path, []) is None for covered in covered_by_side):
        raise UnmeasurableError(_why_unmeasured(path, builds))
    old, new = (_source(root, path) for root in roots)
    in_a, in_b = (path in covered.spans for covered in covered_by_side)
    if not is_one_sided:
        changes, diff = changes_between(old, new)
    elif in_b:
        changes, diff = changes_between(_ABSENT, new)
    else:
        changes, diff = changes_between(old, _ABSENT)
        changes += [Change(None, line) for _, line, _ in changes_between(old, new)[0] if line]
    # Outside the algorithm's tree, a file that one side does not load has no lines to run there.
    in_a, in_b = in_a or is_in_tree, in_b or is_in_tree
    kept = [(old if in_a else None, new if in_b else None) for old, new, _ in changes]
    numbers = [(old.number if old else 0, new.number if new else 0) for old, new in kept]
    harmless: dict[str, list[tuple[int, int]]] = {}
    is_named = partial(is_named_elsewhere, builds[0], path)
    is_unused_file = not (new.code or path in covered_by_side[0].spans or is_named(module_name(path)))
    reasons = [UNUSED] * len(changes) if is_unused_file else harmless_changes(changes, old, new, is_named)
    for change, reason in zip(numbers, reasons, strict=True):
        if reason:
            harmless.setdefault(reason, []).append(change)
    return FileCoverage(
        [each for each in numbers if any(each)],
        _unrun([old for old, _ in kept if old], path, covered_by_side[0]),
        _unrun(new.code if in_b else [], path, covered_by_side[1]),
        diff,
        [
            each.lines[1]
            for each in changed_values(changes, old, new)
            if not any(
                map(_has_effect, [path] * 2, (old, new), each.lines, roots, ran.by_side, ran.where_different)
            )
        ],
        harmless,
    )


def _why_unmeasured(path: str, builds: Sequence[Build]) -> str:
    if any(path in build.rewritten for build in builds):
        return "the build edited its code"
    if path.endswith(".swift"):
        return "it has no counters, or the build compiled an edited copy"
    return "an installed package" if is_package(path) else "data, or code that gave no coverage"


def _has_effect(
    path: str, source: Source, number: int, root: Path, covered: CoveredSpans, differing: CoveredSpans
) -> bool:
    """Every input runs a module's constant, so there a line that reads it must have run."""
    readers: list[tuple[str, CodeLine]] = []
    if name := constant_around(source, number):
        for other in covered.spans:
            with suppress(UnmeasurableError):
                if covered.spans[other] is not None and _stays_inside(other):
                    readers += [(other, line) for line in lines_naming(name, _source(root, other))]
    own = [(path, line) for line in source.code if line.number == number]
    return any(
        all(differing.has(file, start, end) for start, end, _ in line.tokens) for file, line in readers or own
    )


def _source(root: Path, path: str) -> Source:
    if not (file := root / path).is_file():
        return _ABSENT
    with file.open("rb") as stream:
        return read_source(path, stream.read(MOST_BYTES + 1))


def _unrun(lines: Sequence[CodeLine], path: str, covered: CoveredSpans) -> Unrun:
    return {
        line.number: [columns for start, end, columns in line.tokens if not covered.has(path, start, end)]
        for line in lines
    }


def _unrun_in_both(one: Unrun, other: Unrun) -> Unrun:
    return one | {
        line: [each for each in unrun if each in one.get(line, unrun)] for line, unrun in other.items()
    }


def _stays_inside(path: str) -> bool:
    return "\0" not in path and not path.startswith("/") and ".." not in PurePosixPath(path).parts


def _why_not(letter: str, side: Side) -> str:
    if side.wants_batches:
        return 'oref-validator gives no coverage; build "$OREFVAL_WORKERS/main.swift" as the worker instead'
    if side.worker == "trio-js" or "bundle_worker.js" in side.worker:
        return f"{letter} runs minified bundles; compare the lib/ that they are made from"
    if side.worker == "node" or "node_worker.js" in side.worker:
        return (
            f"the worker of {letter} cannot run $OREFVAL_PYTHON, which parses its JavaScript; "
            "start it on this machine, and pass the OREFVAL_ variables on"
        )
    if side.declared and side.declared.why_no_coverage:
        return f"{letter} {side.declared.why_no_coverage}"
    if side.declared and "swift" in side.declared.runtime.lower():
        return (
            f"{letter} was built without coverage; when {COVERAGE_VARIABLE} is 1, "
            "give swiftc 6.0 or later -profile-generate -profile-coverage-mapping"
        )
    return f"the worker of {letter} gives no coverage; when {COVERAGE_VARIABLE} is 1, it must say what ran"
