"""Both revisions' source says what a search should try, and where it should aim."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.coverage.changes import Change, changed_files, changes_between, code_files
from pytest_orefval.coverage.code_lines import (
    MOST_BYTES,
    CodeLine,
    Source,
    Token,
    UnmeasurableError,
    read_source,
)
from pytest_orefval.coverage.harmless import function_named_in
from pytest_orefval.coverage.values import changed_values, constant_around, lines_naming, words_of
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import spans_of
from pytest_orefval.search.edits.aims import Aim, Call, aim_at, guards_of, joined
from pytest_orefval.search.edits.vocabulary import Vocabulary, harvest

_LANGUAGES = (".js", ".mjs", ".cjs", ".ts", ".py", ".swift")
_MOST_BYTES_IN_ALL, _MOST_AIMS, _MOST_LINES_IN_A_SITE, _MOST_READERS = 2 * MOST_BYTES, 60, 6, 8


class Site(NamedTuple):
    """These are a few changed lines of one side, in bytes, or a line that reads a changed constant."""

    side: int
    path: str
    start: int
    end: int
    aim: int = 0
    """This is its place among the vocabulary's aims."""
    way: Sequence[int] = ()
    """The more of these bytes a try runs, the nearer it has come to running all of the site."""
    calls: Sequence[tuple[str, int]] = ()
    """These places call the function that it lies in."""


def read_sources(sides: Sides) -> tuple[Vocabulary, list[Site]]:
    files: tuple[dict[str, bytes], ...] = ({}, {})
    changes: dict[str, list[Change]] = {}
    for path in _files(sides):
        if sum(map(len, files[1].values())) > _MOST_BYTES_IN_ALL:
            break
        files[0][path], files[1][path] = both = [_read(build.revision_root / path) for build in sides.builds]
        if both[0] != both[1]:
            with suppress(UnmeasurableError):
                changes[path] = changes_between(*(read_source(path, each) for each in both))[0]
    sites: list[Site] = []
    aims: list[Aim] = []
    for side, path, run, tokens, values in _changed_runs(changes, files):
        source, site = read_source(path, files[side][path]), Site(side, path, tokens[0].start, tokens[-1].end)
        if is_traced := len(aims) < _MOST_AIMS:
            site = site._replace(aim=len(aims) + 1)
        guards = guards_of(source, run[0])
        calls = _calls([*guards, run[0]], files[side]) if is_traced else []
        aims.append(aim_at(source, run, guards if is_traced else None, values, calls))
        if not constant_around(source, run[0].number):
            ways = (
                (file, offset)
                for file, caller, line in calls
                for offset in _way(caller, guards_of(caller, line), [line])
            )
            site = site._replace(way=tuple(_way(source, guards, run)), calls=tuple(ways))
        sites.append(site)
    whole = (
        text.decode(errors="replace") for text in dict.fromkeys([*files[1].values(), *files[0].values()])
    )
    return harvest(whole, [joined(aims), *aims[:_MOST_AIMS]]), sites


def _changed_runs(
    changes: Mapping[str, Sequence[Change]], files: Sequence[Mapping[str, bytes]]
) -> Iterator[tuple[int, str, Sequence[CodeLine], Sequence[Token], list[float]]]:
    """Yield the side, file, lines and changed tokens of each site, and the numbers that changed in it."""
    for path, of_file in changes.items():
        sources = [read_source(path, each[path]) for each in files]
        values = changed_values(of_file, *sources)
        for side, source in enumerate(sources):
            others = {line.number: each[:2][1 - side] for each in of_file if (line := each[:2][side])}
            for run in _neighbours([line for line in source.code if line.number in others]):
                tokens = [token for line in run for token in line.tokens]
                if len(run) == 1 and (other := others[run[0].number]):
                    old_text = sources[1 - side].text[other.number - 1]
                    tokens = _altered(tokens, source.text[run[0].number - 1], old_text)
                here = [each for each in values if run[0].number <= each.lines[side] <= run[-1].number]
                words = [word for each in here for word in (*each.old, *each.new)]
                # A changed comparison turns on the numbers beside it.
                if here and not any(isinstance(word.value, Fraction) for word in words):
                    words = words_of(run)
                numbers = [
                    float(w.value) for w in words if isinstance(w.value, Fraction) and abs(w.value) < 1e15
                ]
                yield side, path, run, tokens, numbers
                if name := constant_around(source, run[0].number):
                    for file, line in _naming(name, files[side]):
                        yield side, file, [line], line.tokens, numbers


def _naming(name: str, files: Mapping[str, bytes]) -> list[tuple[str, CodeLine]]:
    found: list[tuple[str, CodeLine]] = []
    for path, content in files.items():
        if name.encode() in content and len(found) < _MOST_READERS:
            with suppress(UnmeasurableError):
                found += [(path, line) for line in lines_naming(name, read_source(path, content))]
    return found[:_MOST_READERS]


def _calls(around: Sequence[CodeLine], files: Mapping[str, bytes]) -> list[Call]:
    name = next(filter(None, map(function_named_in, reversed(around))), None)
    return (
        [Call(path, read_source(path, files[path]), line) for path, line in _naming(name, files)]
        if name
        else []
    )


def _way(source: Source, guards: Sequence[CodeLine], run: Sequence[CodeLine]) -> list[int]:
    """A line outside any function starts to run as its module loads, which brings no function nearer."""
    above = [line for line in source.code if line.number < run[0].number][-3:]
    lines = (*guards, *(line for line in above if guards and line.number > guards[-1].number), *run)
    ends = (line.tokens[-1:] if not line.depth else (line.tokens[0], line.tokens[-1]) for line in lines)
    return (
        sorted({token.start for each in ends for token in each})
        if guards or function_named_in(run[0])
        else []
    )


def _altered(tokens: list[Token], line: str, other: str) -> list[Token]:
    """Leave out the start and the end that the line shares with its other form."""
    shared_start, shared_end = (len(os.path.commonprefix([line[::way], other[::way]])) for way in (1, -1))  # noqa: RUF071
    first, last = sorted((shared_start, len(line) - shared_end))
    return [token for token in tokens if token.columns[0] <= last and first <= token.columns[1]] or tokens


def _neighbours(lines: Sequence[CodeLine]) -> Iterator[Sequence[CodeLine]]:
    first = 0
    for end in range(1, len(lines) + 1):
        if (
            end == len(lines)
            or lines[end].number > lines[end - 1].number + 2
            or end - first == _MOST_LINES_IN_A_SITE
        ):
            yield lines[first:end]
            first = end


def _files(sides: Sides) -> list[str]:
    """The changed ones come first, and then their nearest neighbours. Coverage says which are loaded."""
    held = {path for build in sides.builds for path in code_files(build) if path.endswith(_LANGUAGES)}
    declared = {path for side in sides.started if side.declared for path in spans_of(side.declared.coverage)}
    paths = sorted(held & declared or held)
    changed = sorted({*changed_files(sides.builds)}.intersection(paths))

    def nearness(path: str) -> int:
        return max((len(os.path.commonpath([path, other])) for other in changed[:20]), default=0)

    return sorted(paths, key=lambda path: (path not in changed, -nearness(path)))


def _read(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MOST_BYTES:
            return file.read_bytes()
    return b""
