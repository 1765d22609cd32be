"""What every kind of revision has in common."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


class RevisionSpec(NamedTuple):
    text: str
    base: Path
    """Where a relative dir:PATH starts from."""

    @property
    def folder(self) -> Path | None:
        if not self.text.startswith("dir:"):
            return None
        return self.base / os.path.expanduser(self.text.removeprefix("dir:"))  # noqa: PTH111

    @property
    def is_git(self) -> bool:
        return not self.text.startswith(("dir:", "npm:"))


@dataclass(frozen=True)
class Revision:
    spec: str
    """As the user typed it."""
    kind: Literal["commit", "folder", "package"]
    commit: str
    """The full commit id; for a folder, a hash of its files; for a package, its name and exact version."""
    description: str
    content: str
    """The same for two revisions only if they lay out the same files."""
    lay_out: Callable[[Path], None]
    """Put the files into a new folder."""
    paths: Sequence[str] = ()
    """Its files, where they are known before it is laid out."""
    branch: str | None = None
    head: str | None = None
    """For a folder that is a git checkout: its commit."""
    is_dirty: bool = False
    warnings: tuple[str, ...] = ()


def file_safe_names(specs: Sequence[str]) -> list[str]:
    """`perf-oref-swift` for `perf/oref-swift`. Names that would collide get the side as a suffix."""
    names = [_file_safe(spec) for spec in specs]
    # A Mac's disk takes `Dev` and `dev` for one file.
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{name}-{side}" for name, side in zip(names, "ab", strict=True)]


def _file_safe(spec: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._]+", "-", spec).strip("-.") or "revision"
    if len(name) > 80:
        name = f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{name[-70:]}"
    return name
