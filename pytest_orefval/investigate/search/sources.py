"""Reading both revisions' source for what a search should try, and where it should aim."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.replay.coverage import spans_of
from pytest_orefval.replay.sides import Sides
from pytest_orefval.synth.edits.vocabulary import Vocabulary, harvest

_SOURCE = re.compile(r".*\.(js|mjs|cjs|ts|py|swift)")
_NO_ALGORITHM = re.compile(r"(?i)(^|/)(node_modules|\.\w+|\w*tests?|examples|docs?)/")
_MOST_BYTES, _LINES_AROUND = 1_500_000, 8


class Stretch(NamedTuple):
    """Changed lines, in bytes."""

    side: int
    path: str
    start: int
    end: int


def read_sources(sides: Sides) -> tuple[Vocabulary, list[Stretch]]:
    roots = [build.revision_root for build in sides.builds]
    texts: list[bytes] = []
    changed, nearby, stretches = [], [], []
    room = _MOST_BYTES
    for path in _files(sides):
        if room <= 0:
            break
        both = [_read(root / path) for root in roots]
        room -= len(both[-1])
        texts += dict.fromkeys(both)
        if both[0] == both[-1]:
            continue
        lines = [each.splitlines(keepends=True) for each in both]
        offsets = [[0, *accumulate(map(len, each))] for each in lines]
        in_a, in_b = ([line.strip() for line in each] for each in lines)
        matcher = SequenceMatcher(None, in_a, in_b)
        for tag, *bounds in matcher.get_opcodes():
            for side, (first, end) in enumerate((bounds[:2], bounds[2:]) if tag != "equal" else ()):
                changed += lines[side][first:end]
                nearby += lines[side][max(0, first - _LINES_AROUND) : end + _LINES_AROUND]
                if first < end:
                    stretches.append(Stretch(side, path, offsets[side][first], offsets[side][end]))
    sources, (in_changes, around) = map(_text, texts), (_text(b"".join(each)) for each in (changed, nearby))
    return harvest(sources, in_changes, around), stretches


def _files(sides: Sides) -> Sequence[str]:
    """Those that the workers name. Without coverage: the changed ones, and then their nearest neighbours."""
    declared = {path for side in sides.started if side.declared for path in spans_of(side.declared.coverage)}
    a, b = (revision.files for revision in (sides.revisions[0], sides.revisions[-1]))
    held = declared or {*a, *b} or _walked(sides.builds[-1].revision_root)
    paths = sorted(path for path in held if _SOURCE.fullmatch(path) and not _NO_ALGORITHM.search(path))
    changed = [path for path in paths if a.get(path) != b.get(path)]

    def nearness(path: str) -> int:
        return max((len(os.path.commonpath([path, other])) for other in changed[:20]), default=0)

    return sorted(paths, key=lambda path: (a.get(path) == b.get(path), -nearness(path)))


def _walked(root: Path) -> set[str]:
    return {path.relative_to(root).as_posix() for path in root.glob("lib/**/*.js")}


def _read(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            return file.read_bytes()
    return b""


def _text(source: bytes) -> str:
    return source.decode(errors="replace")
