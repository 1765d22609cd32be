"""Reading both revisions' source for what a search should try, and where it should aim."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.coverage.changes import changed_files, changes_between, code_files
from pytest_orefval.coverage.code_lines import MOST_BYTES, CodeLine, Token, UnmeasurableError, read_source
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import spans_of
from pytest_orefval.search.edits.vocabulary import Vocabulary, deciding_lines, harvest

_LANGUAGES = (".js", ".mjs", ".cjs", ".ts", ".py", ".swift")
_MOST_BYTES_IN_ALL, _LINES_AROUND, _MOST_CHANGES_TRACED = 2 * MOST_BYTES, 8, 20


class ChangedRange(NamedTuple):
    """Changed lines, in bytes."""

    side: int
    path: str
    start: int
    end: int


def read_sources(sides: Sides) -> tuple[Vocabulary, list[ChangedRange]]:
    texts: list[bytes] = []
    changed_ranges: list[ChangedRange] = []
    changed, nearby, deciding = [], [], []
    for path in _files(sides):
        if sum(map(len, texts)) > _MOST_BYTES_IN_ALL:
            break
        both = [_read(build.revision_root / path) for build in sides.builds]
        texts += dict.fromkeys(both)
        if both[0] == both[-1]:
            continue
        with suppress(UnmeasurableError):
            sources = [read_source(path, each) for each in both]
            changes, _ = changes_between(*sources)
            for side, source in enumerate(sources):
                lines = sorted(
                    (line for change in changes if (line := change[side])), key=lambda each: each.number
                )
                counterparts = {line.number: each[1 - side] for each in changes if (line := each[side])}
                for run in _neighbours(lines):
                    first, last = run[0].number - 1, run[-1].number
                    changed += source.text[first:last]
                    nearby += source.text[max(0, first - _LINES_AROUND) : last + _LINES_AROUND]
                    if len(changed_ranges) < _MOST_CHANGES_TRACED:
                        deciding += deciding_lines(source.text, first, last)
                    tokens = [token for line in run for token in line.tokens]
                    if len(run) == 1 and (other := counterparts[first + 1]):
                        tokens = _altered(
                            tokens, source.text[first], sources[1 - side].text[other.number - 1]
                        )
                    if tokens:
                        changed_ranges.append(ChangedRange(side, path, tokens[0].start, tokens[-1].end))
    whole = (text.decode(errors="replace") for text in texts)
    return harvest(whole, *map("\n".join, (changed, nearby, deciding))), changed_ranges


def _altered(tokens: list[Token], line: str, other: str) -> list[Token]:
    """Without the start and the end that the line shares with its other form."""
    shared_start, shared_end = (len(os.path.commonprefix([line[::way], other[::way]])) for way in (1, -1))  # noqa: RUF071
    first, last = sorted((shared_start, len(line) - shared_end))
    return [token for token in tokens if token.columns[0] <= last and first <= token.columns[1]] or tokens


def _neighbours(lines: Sequence[CodeLine]) -> Iterator[Sequence[CodeLine]]:
    first = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or lines[end].number > lines[end - 1].number + 2:
            yield lines[first:end]
            first = end


def _files(sides: Sides) -> list[str]:
    """The changed ones first, and then their nearest neighbours. With coverage, only the algorithm's."""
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
