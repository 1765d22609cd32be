"""The one guard on outputs. A command shows it all that it will write, before it changes anything."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.cache import KINDS
from pytest_orefval.base.commands import named_files
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import identity, identity_of_each_parent, is_litter, is_stream, lies_in
from pytest_orefval.base.marks import (
    OUTPUT_MARK,
    REPORT_MARK,
    has_mark,
    is_our_report,
    looks_like_leftover,
    looks_like_output,
)
from pytest_orefval.base.settings import DEFAULT_OUTPUT, Settings
from pytest_orefval.base.text import printable
from pytest_orefval.base.tools import is_tracked


class RefusedOutputError(OrefvalError):
    """Nothing new may be written, not even a report of the error."""


class FileKind(NamedTuple):
    name: str
    ours: bytes
    """A pattern that only files of this kind from us have."""
    names: str = "(?!)"
    """A pattern for the names that make anybody's file one of this kind."""
    content: bytes = b"(?!)"
    """The same for its content."""


class FolderKind(NamedTuple):
    is_emptied: bool = False
    objection: Callable[[Path], str | None] = lambda _: None
    """To the files that are in it."""


class Output(NamedTuple):
    option: str
    path: Path
    kind: FileKind | FolderKind


def our_format(name: str) -> bytes:
    return rb'\A\{\s*"format":\s*"%b"' % name.encode()


_ENDS_IN_OUR_MARK = re.escape(REPORT_MARK) + rb"\Z"
MARKDOWN = FileKind("report of ours", _ENDS_IN_OUR_MARK)
PAGE = FileKind("page of ours", _ENDS_IN_OUR_MARK + rb"|\n<title>Jet-lag plans, judged<")
JUNIT = FileKind(
    "JUnit file", rb'<testsuites(?s:.*)name="orefval', content=rb"\A\W*(\?xml[^>]*>\s*<)?testsuite"
)
NEW_FILE = FileKind("new or empty file", b"(?!)")
FOLDER = FolderKind()
BASETEMP = FolderKind(is_emptied=True)
"""pytest's, which it empties before we write anything."""
NEW_FOLDER = FolderKind(objection=lambda folder: "is not an empty folder" if any(folder.iterdir()) else None)


def is_of_kind(file: Path, kind: FileKind) -> bool:
    if is_stream(file) or not file.exists():
        return False
    return (
        bool(re.fullmatch(kind.names, file.name)) or has_mark(file, kind.ours) or has_mark(file, kind.content)
    )


def is_step_summary(file: Path) -> bool:
    """GitHub gives this file to all the commands of a step, so we add to it."""
    named = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(named) and os.path.realpath(file) == os.path.realpath(named or "")


def check_outputs(
    outputs: Sequence[Output], settings: Settings | None = None, inputs: Iterable[Path | None] = ()
) -> None:
    """Raise the first of `refusals`, if any."""
    for error in refusals(outputs, settings, inputs).values():
        raise error


def refusals(
    outputs: Sequence[Output],
    settings: Settings | None = None,
    inputs: Iterable[Path | None] = (),
    corpus_folders: Collection[tuple[int, int]] = (),
) -> dict[Output, RefusedOutputError]:
    """`inputs` and the corpus's linked folders add to what the settings name."""
    guard, refused = _Guard(settings, inputs, corpus_folders), {}
    for output in outputs:
        try:
            objection = guard.objection(output, [other for other in outputs if other is not output])
        except OSError as error:
            objection = f"cannot be used: {error.strerror or error}"
        if objection:
            what = "file" if isinstance(output.kind, FileKind) else "folder"
            text = f"{output.option}: {output.path} {objection}. It was left as it is. Name another {what}."
            refused[output] = RefusedOutputError(printable(text))
    return refused


def is_read(
    path: Path, settings: Settings, inputs: Iterable[Path | None], corpus: Collection[tuple[int, int]]
) -> bool:
    return _Guard(settings, inputs, corpus).as_input(path) is not None


class _Guard:
    def __init__(
        self, settings: Settings | None, inputs: Iterable[Path | None], corpus: Collection[tuple[int, int]]
    ) -> None:
        self._settings, self._corpus = settings, set(corpus)
        self._inputs = list(filter(None, (*inputs, settings.accept if settings else None)))
        self._copied = settings.revision_folders if settings else []
        if settings:
            self._copied += filter(None, [settings.harness])
            self._corpus.update([identity(settings.corpus)] if os.path.isdir(settings.corpus) else [])  # noqa: PTH112
            self._inputs += [settings.corpus] if os.path.isfile(settings.corpus) else []  # noqa: PTH113
            for command in filter(None, (*settings.builds, *settings.workers)):
                self._inputs += named_files(command, Path(os.devnull), os.environ)

    def objection(self, output: Output, others: Sequence[Output]) -> str | None:
        path, kind = output.path, output.kind
        if isinstance(kind, FileKind) and is_stream(path):
            return "is a folder" if path.is_dir() else None
        if objection := self.as_input(path):
            return objection
        for other in others:
            is_exclusive = isinstance(other.kind, FileKind) or other.kind.is_emptied
            # By name, since neither need exist yet.
            is_within = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(other.path))
            if is_within and is_exclusive and other.kind != BASETEMP:
                return f"would overwrite or lie in {other.path}, which {other.option} writes"
        if not os.path.lexists(path):
            return None
        return self._to_file(path, kind) if isinstance(kind, FileKind) else self._to_folder(path, kind)

    def as_input(self, path: Path) -> str | None:
        for read in self._inputs:
            if lies_in(path, read):
                return (
                    f"lies in {read}, which is an input"
                    if read.is_dir()
                    else "is an input, which we would overwrite"
                )
        if self._settings and not self._corpus.isdisjoint(identity_of_each_parent(path)):
            return f"lies in the corpus {self._settings.corpus}, where it could overwrite a record"
        return None

    def _to_file(self, file: Path, kind: FileKind) -> str | None:
        if has_mark(file, kind.ours) or (kind == MARKDOWN and is_step_summary(file)):
            return None
        if is_tracked(file):
            return "is tracked by git, and we would overwrite it"
        if not file.is_file() or not file.stat().st_size:
            return None
        for source in (*self._copied, self._settings.repo if self._settings else None):
            if source and lies_in(file, source) and not has_mark(file, kind.content):
                return f"is one of the files of {source}, and we would overwrite it"
        return None if is_of_kind(file, kind) else f"is no {kind.name}, and we would overwrite it"

    def _to_folder(self, folder: Path, kind: FolderKind) -> str | None:
        if not folder.is_dir():
            return "is not a folder"
        for kept in self._never_emptied(kind) if kind.is_emptied else ():
            # By its folder too, for a link that leads out.
            if lies_in(kept, folder) or lies_in(kept.parent, folder):
                return f"would be emptied, and holds {kept}"
        for copied in self._copied if kind == FOLDER and not looks_like_output(folder) else ():
            # Trio's validator keeps its own results in a harness's `output`.
            is_theirs = self._settings and copied == self._settings.harness and folder.name == DEFAULT_OUTPUT
            is_left_out = lies_in(folder, copied) and not lies_in(copied, folder) and not is_theirs
            for source in filter(is_the_users, folder.iterdir() if is_left_out else ()):
                return f"holds {source.name}, which would be left out of the copy of {copied}"
        return kind.objection(folder)

    def _never_emptied(self, kind: FolderKind) -> list[Path]:
        if (settings := self._settings) is None:
            return self._inputs
        return [
            *self._inputs,
            settings.project,
            *(settings.folders if kind == BASETEMP else settings.sources),
        ]


def is_the_users(path: Path) -> bool:
    """Say this of what lies in an output folder or the cache."""
    is_ours = path.name in (*KINDS, OUTPUT_MARK, ".gitignore", ".gitkeep") or has_mark(path, PAGE.ours)
    is_ours = is_ours or is_our_report(path)
    return not (is_ours or is_litter(path.name) or looks_like_output(path) or looks_like_leftover(path))
