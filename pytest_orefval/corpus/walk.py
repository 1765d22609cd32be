"""Listing the JSON files under a corpus root."""

import heapq
import os
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, identity


@dataclass(frozen=True)
class Listing:
    paths: list[str]
    """Relative to the root, sorted."""
    folders: set[tuple[int, int]]
    """Their identities, linked ones included."""


def walk(root: Path) -> Listing:
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise OrefvalError(
            f"the corpus {root} {problem}. Name a folder of records with --orefval-input=DIR, "
            "or write synthetic ones with `orefval synth`."
        )
    paths: list[str] = []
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
                    if entry.is_dir():
                        heapq.heappush(waiting, (links + entry.is_symlink(), f"{prefix}{entry.name}/"))
                    elif entry.name.lower().endswith(".json"):
                        paths.append(prefix + entry.name)
    return Listing(sorted(paths), seen)


def _require_target(link: Path) -> None:
    # Whatever its name: it may have stood for a whole folder of records.
    if not link.exists():
        raise OrefvalError(
            f"the corpus has a dangling link: {link} -> {link.readlink()}. "
            "Restore its target or remove the link."
        )
