"""A command that names the user's checkout would give both sides the same code, so it gets the copy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.commands import replace_paths
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import identity, is_text
from pytest_orefval.base.tools import ToolError, checkout_around
from pytest_orefval.revisions.git import Repository

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".lua", ".jar", ".wasm", ".so", ".dylib")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True)
class Originals:
    copies: Sequence[tuple[Path, Path]]
    """Each of the user's folders, and where a side has its own, relative to the build's root."""
    shared: Sequence[Path]
    """Folders within them that are no part of any revision, such as the corpus."""

    def for_build(self, command: str, root: Path) -> str:
        """What the copy lacks stays the user's, since a build may fetch local files from the checkout."""
        return replace_paths(
            command, os.environ | {"PWD": str(root)}, lambda path: self._held_copy(path, root)
        )

    def for_worker(self, command: str, root: Path, label: str) -> str:
        def replacement(path: Path) -> Path:
            place = self._place(path)
            if place is None or (root / place).exists() or not (path.is_dir() or _is_code(path)):
                return self._held_copy(path, root)
            raise OrefvalError(
                f"--orefval-worker names {path}, in your checkout, and {label} has no {place}. Both sides "
                "would run that one copy. Have --orefval-build make it, and name it by a relative path. "
                "If it holds none of the algorithm, move it out of the checkout."
            )

        return replace_paths(command, os.environ | {"PWD": str(root)}, replacement)

    def search_paths(self, root: Path) -> dict[str, str]:
        """The variables that would lead a worker into the user's checkout, with values that do not."""
        found = {}
        for name in _SEARCH_PATHS:
            entries = list(map(Path, os.environ.get(name, "").split(os.pathsep)))
            copies = [self._held_copy(entry, root) if entry.is_absolute() else entry for entry in entries]
            if copies != entries:
                found[name] = os.pathsep.join(map(str, copies))
        return found

    def worker_scripts(self, command: str) -> dict[Path, Path]:
        """The worker's own script and its helpers, by their places, for a revision that lacks them."""
        named: list[Path] = []

        def note(path: Path) -> Path:
            named.append(path)
            return path

        replace_paths(command, os.environ | {"PWD": ""}, note)
        # Only the first is the worker. A later one is what it is told to load.
        script = next(filter(_is_code, (path for path in named if self._place(path))), None)
        if script and self._place(script.parent) is None:
            script = script.resolve()  # A link from outside.
        if script is None or not is_text(script) or _is_ignored(script):
            return {}
        return {place: file for file in (script, *_helpers_of(script)) if (place := self._place(file))}

    def _held_copy(self, path: Path, root: Path) -> Path:
        place = self._place(path)
        return root / place if place is not None and os.path.lexists(root / place) else path

    def _place(self, path: Path) -> Path | None:
        copies = {identity(folder): place for folder, place in self.copies if folder.exists()}
        shared = {identity(folder) for folder in self.shared if folder.exists()}
        for spelling in map(Path, (os.path.normpath(path), os.path.realpath(path))):
            for folder in filter(os.path.exists, (spelling, *spelling.parents)):
                if identity(folder) in copies:
                    return copies[identity(folder)] / spelling.relative_to(folder)
                if identity(folder) in shared or _holds_installed_tools(folder):
                    break
        return None


def _is_code(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in _CODE or os.access(path, os.X_OK))  # noqa: PTH113


def _holds_installed_tools(folder: Path) -> bool:
    return folder.name == "node_modules" or any((folder / n).exists() for n in ("pyvenv.cfg", "conda-meta"))


def _is_ignored(file: Path) -> bool:
    """Then it is likely to be a product of the checkout's own build."""
    with suppress(ToolError):
        return bool(checkout_around(file) and Repository(file.parent).git("check-ignore", "--", file.name))
    return False


def _helpers_of(script: Path) -> Iterator[Path]:
    """Untracked files beside it that it mentions. A tracked one may be the algorithm."""
    if checkout_around(script):
        listing = Repository(script.parent).git(
            "ls-files", "-z", "--others", "--exclude-standard", ":(glob)*"
        )
        text = script.read_bytes()
        for file in (script.parent / name for name in listing.split("\0") if name):
            if file.is_file() and os.fsencode(file.stem) in text and is_text(file):
                yield file
