"""This module lists the JSON files under a corpus root."""

import heapq
import os
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, identity, is_litter, is_partial


@dataclass(frozen=True)
class Listing:
    paths: list[str]
    """Relative to the root, sorted."""
    folders: set[tuple[int, int]]
    """Their identities, linked ones included."""
    exports: list[str]
    """The files that may hold data for `orefval import`, and whose names show that they are no records."""
    others: list[str]
    """The files whose names say nothing."""


EXPORT_ENDINGS = (".zip", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz")


def walk(root: Path) -> Listing:
    """A file is a corpus of one, whatever its name."""
    if root.is_file():
        return (
            Listing([], set(), [root.name], [])
            if root.name.lower().endswith(EXPORT_ENDINGS)
            else Listing([root.name], set(), [], [])
        )
    if not root.is_dir():
        problem = "is neither a file nor a folder" if root.exists() else "does not exist"
        raise OrefvalError(
            f"the corpus {root} {problem}. Name a folder of records with --orefval-input=DIR, "
            "or write synthetic ones with `orefval synth`."
        )
    paths: list[str] = []
    exports: list[str] = []
    others: list[str] = []
    seen: set[tuple[int, int]] = set()
    # Fewest links first, so a folder that is also linked keeps its real name, and item ids are stable.
    waiting = [(0, "")]
    with explaining_os_errors("read the corpus"):
        while waiting:
            links, prefix = heapq.heappop(waiting)
            folder = identity(root / prefix)
            if folder in seen:
                continue
            seen.add(folder)
            with os.scandir(root / prefix) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        _require_target(Path(entry.path))
                    if entry.is_dir() and is_partial(entry.name):
                        continue  # What an import left when it was killed.
                    if entry.is_dir():
                        heapq.heappush(waiting, (links + entry.is_symlink(), f"{prefix}{entry.name}/"))
                    elif entry.name.lower().endswith(".json"):
                        paths.append(prefix + entry.name)
                    elif not is_litter(entry.name):
                        is_export = entry.name.lower().endswith(EXPORT_ENDINGS)
                        (exports if is_export else others).append(prefix + entry.name)
    return Listing(sorted(paths), seen, sorted(exports), sorted(others))


def _require_target(link: Path) -> None:
    # Whatever its name: it may have stood for a whole folder of records.
    if not link.exists():
        raise OrefvalError(
            f"the corpus has a dangling link: {link} -> {link.readlink()}. "
            "Restore its target or remove the link."
        )
