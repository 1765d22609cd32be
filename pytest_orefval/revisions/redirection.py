"""A command that names the user's checkout would give both sides the same code, so it gets the copy."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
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
class Redirection:
    copies: Sequence[tuple[Path, Path]]
    """Each of the user's folders, and where a side has its own, relative to the build's root."""
    shared: Sequence[Path]
    """Folders within them that are no part of any revision, such as the corpus."""
    alike: Collection[Path] = ()
    """The places of the files that are the same in A and B, and so hold nothing that is being compared."""
    held: Collection[Path] = ()
    """The places of the files that either has."""

    def for_build(self, command: str, root: Path) -> str:
        """A file that the revisions lack or share stays the user's, unless it is the build's script."""
        scripts = self.scripts_of(command, is_build=True).values()

        def replacement(path: Path) -> Path:
            is_the_users = self._place(path) in self.alike and path not in scripts
            return path if is_the_users else self._held_copy(path, root)

        return replace_paths(command, os.environ | {"PWD": str(root)}, replacement)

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

    def scripts_of(self, command: str | None, *, is_build: bool = False) -> dict[Path, Path]:
        """The script that a command runs from the checkout, and its helpers, by their places in the copy."""
        named: list[Path] = []

        def note(path: Path) -> Path:
            named.append(path)
            return path

        replace_paths(command or "", os.environ | {"PWD": ""}, note)
        # Only the first is run. A later one is what it is told to load.
        code = (path for path in named if _is_code(path) and (path.suffix in _CODE or self._place(path)))
        script = next(code, None)
        if script is None or self._place(script) is None or not is_text(script):
            return {}
        if is_build and not (script.suffix == ".sh" or os.access(script, os.X_OK)):
            return {}
        script = script if self._place(script.parent) else script.resolve()  # A link from outside.
        files = [] if _is_ignored(script) else [script, *self._helpers_of(script)]
        return {place: file for file in files if (place := self._place(file))}

    def _helpers_of(self, script: Path) -> Iterator[Path]:
        """The files beside it that it mentions. One whose name a revision has may be the algorithm."""
        text, names = script.read_bytes(), {place.name for place in self.held}
        for file in sorted(script.parent.iterdir()):
            is_mentioned = re.search(rb"\b%b\b" % re.escape(os.fsencode(file.stem)), text)
            if is_mentioned and file.name not in names and _is_code(file) and not _is_ignored(file):
                yield file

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
