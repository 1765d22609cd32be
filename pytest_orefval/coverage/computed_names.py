"""Which files an algorithm may load by a name that it works out as it runs. No worker can list those."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

LANGUAGES = (".py", ".js", ".cjs")

_LOADS_BY_NAME = re.compile(
    r"""\brequire\s*\((?!\s*("[^"]*"|'[^']*'|`[^`$]*`)\s*\))|\brequire\s*\(\s*["'`](node:)?fs\b"""
    r"|\b(open|read_text|read_bytes|import_module|__import__)\(|\b(importlib|pkgutil|runpy)\b"
)
_STRING = re.compile(r"""(["'`])(.*?)\1""")


def may_be_loaded(paths: Iterable[str], sources: Mapping[str, str]) -> set[str]:
    """Those beside a source that loads by name, and those whose name or folder is a word in a string."""
    loaders = [PurePosixPath(path) for path, text in sources.items() if _LOADS_BY_NAME.search(text)]
    if not loaders:
        return set()
    folders = {loader.parent for loader in loaders if loader.parent.name}
    strings = " ".join(string for text in sources.values() for _, string in _STRING.findall(text))

    def is_within_reach(file: PurePosixPath) -> bool:
        names = "|".join(re.escape(name) for name in (file.stem, file.parent.name) if name)
        return not folders.isdisjoint(file.parents) or bool(re.search(rf"(?<!\w)({names})(?!\w)", strings))

    return {path for path in paths if is_within_reach(PurePosixPath(path))}
