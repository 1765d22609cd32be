"""This module finds which lines of code, and which files, differ between two revisions as they were built."""

import filecmp
import os
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_orefval.coverage.code_lines import CodeLine, Source
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.extent import is_test_or_doc

_CONTEXT = 2
_MOST_PAIRS_TRIED = 2_500


class Change(NamedTuple):
    """It is an added line, a removed one, or with both an altered one."""

    old: CodeLine | None
    new: CodeLine | None
    block: int = 0
    """Neighbouring changes have the same number here."""


class Row(NamedTuple):
    """It is one line of a diff. A row with no line numbers stands between two hunks."""

    sign: str
    a: int
    b: int
    text: str


def changes_between(old: Source, new: Source) -> tuple[list[Change], list[Row]]:
    changes: list[Change] = []
    rows: list[Row] = []
    matcher = SequenceMatcher(None, [line.meaning for line in old.code], [line.meaning for line in new.code])
    for hunk in matcher.get_grouped_opcodes(_CONTEXT):
        rows += [Row(" ", 0, 0, "")] if rows else []
        shown = 0
        for tag, a_start, a_end, b_start, b_end in hunk:
            removed, added = old.code[a_start:a_end], new.code[b_start:b_end]
            if tag != "equal":
                changes += [each._replace(block=len(rows)) for each in _paired(removed, added)]
                rows += [Row("-", line.number, 0, old.text[line.number - 1]) for line in removed]
            for line in added:
                between = range(shown + 1, line.number) if shown else ()
                rows += [Row(" ", 0, number, new.text[number - 1]) for number in between]
                rows.append(Row(" " if tag == "equal" else "+", 0, line.number, new.text[line.number - 1]))
                shown = line.number
    return changes, rows


def _paired(removed: Sequence[CodeLine], added: Sequence[CodeLine]) -> list[Change]:
    """Each line of the shorter list alters the most similar line of the longer."""
    if len(removed) == len(added) or len(removed) * len(added) > _MOST_PAIRS_TRIED:
        return [Change(*pair) for pair in zip_longest(removed, added)]
    pairs = [(old, new) for old in removed for new in added]
    pairs.sort(key=lambda pair: -SequenceMatcher(None, pair[0].meaning, pair[1].meaning).quick_ratio())
    left = {line.number: line for line in removed}
    altered: dict[int, CodeLine] = {}
    for old, new in pairs:
        if old.number in left and new.number not in altered:
            altered[new.number] = left.pop(old.number)
    return [*(Change(old, None) for old in left.values()), *(Change(altered.get(n.number), n) for n in added)]


def is_changed(builds: Sequence[Build], path: str) -> bool:
    a, b = (build.revision_root / path for build in builds)
    return not filecmp.cmp(a, b, shallow=False) if a.is_file() and b.is_file() else a.is_file() != b.is_file()


def changed_files(builds: Sequence[Build], names_in_use: Collection[str] = ()) -> list[str]:
    """Tests, docs and installed packages are left out."""
    a, b = (
        build.recipe.revision.files or dict.fromkeys(_files_in(build.revision_root), "") for build in builds
    )
    unlike = (path for path in {*a, *b} if not a.get(path) or a.get(path) != b.get(path))
    return sorted(
        path for path in unlike if not is_test_or_doc(path, names_in_use) and is_changed(builds, path)
    )


def code_files(build: Build) -> list[str]:
    paths = build.recipe.revision.files or _files_in(build.revision_root)
    return [path for path in paths if not is_test_or_doc(path)]


def module_name(path: str) -> str:
    """Other code would load the file by this name."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("index", "__init__") else file.stem


def is_named_elsewhere(build: Build, path: str, name: str) -> bool:
    """Say whether another file in the same language has the name. All of Swift's files see each other."""
    suffix = PurePosixPath(path).suffix
    if suffix == ".swift" and name == module_name(path):
        return True
    others = (
        build.revision_root / each for each in code_files(build) if each.endswith(suffix) and each != path
    )
    return any(file.is_file() and name.encode() in file.read_bytes() for file in others)


def _files_in(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != "node_modules"]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names)
