"""This module tells which project a planner's code comes from. The current folder may well be another."""

import importlib.util
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.tools import checkout_around, is_tracked
from pytest_orefval.revisions.git import Repository

_OF_A_PROJECT = ("commit", "modified", "licence", "source")


def of_checkout(root: Path, commit: str | None, is_modified: bool | None) -> dict[str, Any]:
    names = sorted(path.name for path in root.iterdir() if re.match(r"(?i)licen[cs]e|copying", path.name))
    licence = f"see {names[0]}" if names else "not declared in a licence file"
    return {"commit": commit, "modified": is_modified, "licence": licence}


def of_code(candidates: Iterable[Path]) -> dict[str, Any]:
    """Describe the git checkout that tracks the first of these files or folders that exists."""
    for code in (each.resolve() for each in candidates if each.is_file() or each.is_dir()):
        root = checkout_around(code)
        if root and shutil.which("git") and is_tracked(code / "*" if code.is_dir() else code):
            with suppress(
                OrefvalError
            ):  # A folder that git refuses has no provenance, and is still a planner.
                commit, _, is_modified = Repository(root).state()
                source = Path(root.name, code.relative_to(root)).as_posix()
                return of_checkout(root, commit, is_modified) | {"source": source}
        break
    return dict.fromkeys(("commit", "modified", "licence"))


def places_of_module(module: str, folder: Path) -> Iterable[Path]:
    if module.endswith(".py"):
        yield folder / module
        return
    yield from (folder / f"{module.replace('.', '/')}{ending}" for ending in (".py", ""))
    with suppress(ValueError, ImportError):  # For a top-level name, this runs none of its code.
        if (spec := importlib.util.find_spec(module.partition(".")[0])) and spec.has_location and spec.origin:
            yield Path(spec.origin)


def with_declared(seen: dict[str, Any], declared: dict[str, Any]) -> dict[str, Any]:
    """A planner that names another commit speaks of another project, as an adapter does."""
    commit = declared.get("commit")
    if commit and not str(seen.get("commit")).startswith(str(commit)):
        seen = {key: value for key, value in seen.items() if key not in _OF_A_PROJECT}
    return seen | declared
