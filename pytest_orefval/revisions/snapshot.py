"""A folder's files at one moment: hashed, and copied only if they are still the same."""

import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, hash_file, identity
from pytest_orefval.base.guard import is_the_users
from pytest_orefval.base.marks import OUTPUT_MARK, is_our_report, looks_like_output
from pytest_orefval.revisions.links import way_into

# Version control, and what tools leave behind. A stale product could stand in for the revision's own code.
_NEVER_COPIED = frozenset(
    {
        ".DS_Store",
        ".build",
        ".git",
        ".hypothesis",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".tox",
        "__pycache__",
    }
)


class _Entry(NamedTuple):
    path: str
    kind: Literal["folder", "file", "program", "link"]
    content: str = ""
    """A file's hash, or a link's target."""


class Replaced(NamedTuple):
    """A folder that the copy gets from elsewhere: the repository in a harness."""

    original: Path
    place: Path


@dataclass(frozen=True)
class Snapshot:
    root: Path
    entries: tuple[_Entry, ...]

    @classmethod
    def take(
        cls,
        root: Path,
        leave_out: Collection[Path] = (),
        replaced: Replaced | None = None,
        corpus: Path | None = None,
    ) -> "Snapshot":
        """Of a `corpus` within it, only the JSON files are left out: the rest may be source."""
        with explaining_os_errors(f"read {root}"):
            root = root.resolve()
            skipped = {identity(path) for path in leave_out if path.exists()} - {identity(root)}
            # `> run.txt` grows while we read, and is nobody's source.
            skipped |= {(stream.st_dev, stream.st_ino) for stream in map(os.fstat, (1, 2))}
            records = identity(corpus) if corpus and corpus.exists() else None
            scan = _Scan(root, skipped, replaced, None if records == identity(root) else records)
            return cls(root, tuple(scan.entries(root, {identity(root)})))

    @property
    def digest(self) -> str:
        """As in git, an empty folder is no content."""
        files = [tuple(entry) for entry in self.entries if entry.kind != "folder"]
        return hashlib.sha256(ascii(files).encode()).hexdigest()

    def copy_to(self, folder: Path, *, dated: float | None = None) -> None:
        """Files keep their dates, so that `make` judges the copy as it would the original, or get `dated`."""
        folder.mkdir(parents=True, exist_ok=True)
        for path, kind, content in self.entries:
            copy = folder / path
            if kind == "folder":
                copy.mkdir()
            elif kind == "link":
                copy.symlink_to(content)
            else:
                shutil.copy2(self.root / path, copy)
                if hash_file(copy) != content:
                    raise OrefvalError(f"{self.root / path} changed while it was being copied. Run again.")
                if dated is not None:
                    os.utime(copy, (dated, dated))


@dataclass(frozen=True)
class _Scan:
    root: Path
    skipped: set[tuple[int, int]]
    replaced: Replaced | None
    corpus: tuple[int, int] | None

    def entries(self, folder: Path, around: set[tuple[int, int]]) -> Iterator[_Entry]:
        names = os.listdir(folder)  # noqa: PTH208
        # A later run may write elsewhere, and must still find the same files here.
        reports = {name for name in names if is_our_report(folder / name)}
        names = [name for name in names if name not in reports]
        holds_results = OUTPUT_MARK in names or any(name.endswith(".json") for name in reports)
        if holds_results and folder != self.root:
            names = [name for name in names if is_the_users(folder / name)]
        if self.corpus in around:
            names = [name for name in names if not name.lower().endswith(".json")]
        for path in (folder / name for name in sorted(names)):
            relative = path.relative_to(self.root).as_posix()
            if path.name in _NEVER_COPIED or (self.replaced and path == self.replaced.place):
                continue
            if path.is_symlink():
                # A link within the folder must lead to the copy. What lies outside is copied in and hashed.
                target = self._target(path)
                if target.is_relative_to(self.root):
                    yield _Entry(relative, "link", os.path.relpath(target, folder))
                    continue
                if not path.exists():
                    continue
            status, itself = path.stat(), identity(path)
            if itself in self.skipped:
                continue
            if stat.S_ISREG(status.st_mode):
                kind: Literal["program", "file"] = "program" if status.st_mode & stat.S_IXUSR else "file"
                yield _Entry(relative, kind, hash_file(path))
            elif stat.S_ISDIR(status.st_mode) and itself not in around and not _is_generated(path):
                yield _Entry(relative, "folder")
                yield from self.entries(path, around | {itself})

    def _target(self, link: Path) -> Path:
        """Links inside a replaced folder are not followed, since each revision has its own."""
        if self.replaced and (inside := way_into(self.replaced.original, link)) is not None:
            return self.replaced.place / inside
        return Path(os.path.realpath(link))


def _is_generated(folder: Path) -> bool:
    """Of a folder for reports, only our own files are left out."""
    return (folder / "pyvenv.cfg").exists() or (
        looks_like_output(folder) and not (folder / OUTPUT_MARK).exists()
    )
