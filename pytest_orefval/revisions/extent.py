"""This module tells which files are the algorithm's, beyond those that its workers name."""

import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

_SCRIPTS = (".py", ".js", ".cjs", ".mjs", ".ts")
SOURCES = (*_SCRIPTS, ".swift")
_OTHER_CODE = "c cc cpp cs go h hpp java jl kt lua m pl pyx R rb rs sh dylib jar so wasm"
CODE_SUFFIXES = (*SOURCES, *(f".{suffix}" for suffix in _OTHER_CODE.split()))

# These match whole names, since `latest` is no test and `test_strips.csv` is data.
_FOLDER_APART = re.compile(
    r"\..*|(?i:tests?|.*[_-]tests|__tests__|docs?|examples)|.+Tests|node_modules|__pycache__"
)
_FILE_APART = re.compile(
    r"\..*|conftest\.py|py\.typed|(test_.*|.*[._]test)\.(py|[cm]?js|ts)|.+Tests\.swift"
    r"|(?i:.*\.(md|rst|pyi|png|jpe?g|svg|pdf)|(readme|change(log|s)|licen[cs]e)(\.txt)?)"
)
_NEVER_READ = re.compile(
    r"(?i).*\.(md|rst|log|orig|swp)|.*~|(readme|notes?|todo)(\.txt)?|.*[._-]notes\.txt|(pytest|tox)\.ini"
)
_BUILD_SCRIPT = re.compile(r"setup\.py|noxfile\.py|Package\.swift|.*\.config\.\w+")
_LOADS_BY_NAME = re.compile(
    r"""\brequire\s*\((?!\s*("[^"]*"|'[^']*'|`[^`$]*`)\s*\))|\brequire\s*\(\s*["'`](node:)?fs\b"""
    r"|\b(open|read_text|read_bytes|import_module|__import__)\(|\b(importlib|pkgutil|runpy)\b"
)
_STRING = re.compile(r"""(["'`])(.*?)\1""")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import)[ \t]+([\w., \t]+)")


def is_test_or_doc(path: str, names_in_use: Collection[str] = ()) -> bool:
    """A name says so only if the algorithm has no use for that name. Installed packages count as such too."""
    *folders, name = path.split("/")
    if _FILE_APART.fullmatch(name) and not any(
        each in names_in_use for each in (name, name.removesuffix(".py"))
    ):
        return True
    return any(_FOLDER_APART.fullmatch(each) and each not in names_in_use for each in folders)


def is_package(path: str) -> bool:
    return "node_modules/" in path or "site-packages/" in path


def is_view(content: bytes) -> bool:
    """Swift that draws the app's screens is not the algorithm, unless it is compiled into the worker."""
    return bool(re.search(rb"(?m)^import (SwiftUI|UIKit|Charts)\b", content))


def lies_under(path: str, places: Collection[str]) -> bool:
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)


class Extent:
    """The algorithm is what its workers load, and the other source in the same tree."""

    def __init__(self, roots: Sequence[Path], loaded: Collection[str]) -> None:
        own = [path for path in loaded if path.endswith(SOURCES) and not is_package(path)]
        scripts = [PurePosixPath(path) for path in own if path.endswith(_SCRIPTS)]
        trees = {path.parts[0] for path in scripts if path.parent.name}
        # oref0's lib/ borrows one helper from bin/, which holds the rig's own programs.
        if "lib" in trees:
            trees.discard("bin")
        # Trio's top folder is the whole app, and its models are compiled in from all over that.
        if swift := [path for path in own if path.endswith(".swift")]:
            generators = [path for path in swift if path.endswith("Generator.swift")]
            trees.add(posixpath.commonpath(map(posixpath.dirname, generators or swift)))
        self._roots = roots
        self._trees = tuple(f"{tree}/" for tree in trees if tree)
        self._kinds_at_root = {PurePosixPath(path).suffix for path in own if "/" not in path}

        files = (root / path for root in roots for path in scripts if (root / path).is_file())
        text = "\n".join(file.read_text("utf-8", "replace") for file in files)
        strings = [string for _, string in _STRING.findall(text)]
        self._clues = " ".join(strings) if _LOADS_BY_NAME.search(text) else ""
        self.names_in_use = {*re.findall(r"\w+", " ".join(_IMPORT.findall(text)))}
        """These are the modules that it imports, and the parts of each string that could be a path."""
        self.names_in_use.update(part for each in strings if " " not in each for part in each.split("/"))

    def has_source(self, path: str) -> bool:
        """The root is no tree, so there only the files beside the algorithm's, in its language, count."""
        files = [root / path for root in self._roots if path.endswith(".swift") and (root / path).is_file()]
        if files and all(is_view(file.read_bytes()) for file in files):
            return False
        if "/" not in path:
            return PurePosixPath(path).suffix in self._kinds_at_root and not _BUILD_SCRIPT.fullmatch(path)
        return path.startswith(self._trees) and path.endswith(SOURCES) and not is_package(path)

    def may_load(self, path: str) -> bool:
        """No worker can list what the algorithm reads, or loads by a name that it works out as it runs."""
        if (file := PurePosixPath(path)).suffix == ".swift":
            return self.has_source(path)
        names = "|".join(re.escape(name) for name in (file.stem, file.parent.name) if name)
        return path.startswith(self._trees) or bool(re.search(rf"(?<!\w)({names})(?!\w)", self._clues))


class AlgorithmFiles:
    """It tells whether a file may bear on a revision's answers. Where it cannot tell, all source does."""

    def __init__(self, root: Path, paths: Collection[str], loaded: Collection[str] = ()) -> None:
        """The revision holds `paths`. Its worker has listed `loaded`, if it lists anything."""
        sources = (path for path in paths if not (is_test_or_doc(path) or _BUILD_SCRIPT.fullmatch(path)))
        self._loaded, self._extent = loaded, Extent([root], loaded or list(sources))

    def include(self, path: str, *, is_suspect: bool = False) -> bool:
        """A suspect file counts like source, whatever its name."""
        file, names = PurePosixPath(path), self._extent.names_in_use
        if any(f"{each}/".startswith(f"{path}/") for each in self._loaded):  # It may be a submodule.
            return True
        if _NEVER_READ.fullmatch(file.name) or is_test_or_doc(path, names) or is_package(path):
            return False
        is_source = path.endswith(CODE_SUFFIXES)
        if not self._loaded and (is_source or is_suspect):
            return True
        return (file.stem if is_source else file.name) in names or self._extent.may_load(path)
