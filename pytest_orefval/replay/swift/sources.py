"""This module tells which of a revision's Swift files are in its program, and under which paths."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import msgspec

from pytest_orefval.revisions.builds import NO_SWIFT_CODE, Build
from pytest_orefval.revisions.extent import is_view

_WORD = re.compile(rb"\w+")
_TOP_LEVEL = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:@?\w+(?:\(\w+\))? )*?"
    rb"(struct|class|enum|actor|protocol|typealias|func|let|var|extension) +(\w+)",
    re.MULTILINE,
)
_CONDITIONAL = re.compile(rb"^#if.*?^#endif", re.MULTILINE | re.DOTALL)
_CONSTANT = re.compile(rb"\b(?:let|var|case|typealias|enum|struct) +(\w+)")
_FUNCTION = re.compile(
    rb"^[^/\n{]*\b(?:func [^{}]*|init\b[^{}]*|var \w+: [^={}\n]*)\{(?!\s*get\s*(?:set\s*)?\})", re.MULTILINE
)


class SwiftSources(msgspec.Struct, frozen=True):
    root: str
    paths: list[str]
    """These are the revision's Swift files."""
    rewritten: list[str]
    """Its build changed or removed these."""
    root_suffix: str
    """This is how `root` ends, wherever the cache is."""

    @classmethod
    def of(cls, build: Build) -> "SwiftSources":
        root, paths = build.revision_root, build.recipe.revision.swift_files
        return cls(str(root), paths, list(build.rewritten), f"/{root.relative_to(build.root.parents[1])}/")

    def read(self, path: str) -> bytes:
        with suppress(OSError):
            return Path(self.root, path).read_bytes()
        return b""

    def files_behind(self, compiled: str) -> dict[str, bool]:
        """Return the files that the compiler's may be, and whether each is surely the text that it read."""
        root = Path(self.root).resolve()
        _, is_moved, inside = compiled.rpartition(self.root_suffix)
        file = (root / (inside if is_moved else compiled)).resolve()
        if file.is_relative_to(root) and (path := file.relative_to(root).as_posix()) in self.paths:
            return {path: path not in self.rewritten}
        namesakes = [path for path in self.paths if path.rpartition("/")[2] == file.name]
        content = self.read(str(file))
        copied = [
            path for path in namesakes if path not in self.rewritten and _fits(self.read(path), content)
        ]
        return dict.fromkeys(copied or namesakes, bool(content) and len(copied) == 1)

    def used_without_regions(self, mapped: Collection[str]) -> list[str]:
        """The mapping lacks a file of constants and types, and one that was compiled without the flags.

        Such a file is taken to be in the program if it declares what the others name and do not declare.
        """
        contents = {path: self.read(path) for path in self.paths}
        named = _words(contents[path] for path in mapped)
        declared = {name for path in mapped for name in _declared(contents[path])}
        offers = {}
        for path in sorted(path for path in contents.keys() - mapped if not is_view(contents[path])):
            offers[path] = _declared(contents[path]) - declared
            if b"extension " in contents[path] and not _FUNCTION.search(contents[path]):
                extended = {name for _, name in _TOP_LEVEL.findall(contents[path])} & declared
                offers[path] |= extended | set(_CONSTANT.findall(contents[path]))
        used: list[str] = []
        while found := [path for path, names in offers.items() if path not in used and names & named]:
            used += found
            # Through files with functions, the names would lead to the whole app.
            named |= _words(contents[path] for path in found if not _FUNCTION.search(contents[path]))
        return used


def _fits(original: bytes, copy: bytes) -> bool:
    """The copy has the same code at the same places."""
    lines = zip_longest(original.splitlines(), copy.splitlines(), fillvalue=b"")
    return all(a == b or (NO_SWIFT_CODE.fullmatch(a) and NO_SWIFT_CODE.fullmatch(b)) for a, b in lines)


def _words(contents: Iterable[bytes]) -> set[bytes]:
    return {word for content in contents for word in _WORD.findall(content)}


def _declared(content: bytes) -> set[bytes]:
    content = _CONDITIONAL.sub(lambda part: re.sub(rb"(?m)^(    |\t)", b"", part[0]), content)
    return {name for keyword, name in _TOP_LEVEL.findall(content) if keyword != b"extension"}
