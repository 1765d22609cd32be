"""What every kind of revision has in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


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
    files: Mapping[str, str] = field(default_factory=dict)
    """A hash for each path, where they are known before it is laid out."""
    branch: str | None = None
    head: str | None = None
    """A folder that is a git checkout has its commit here."""
    is_dirty: bool = False
    uncommitted: Mapping[Path, Sequence[str]] = field(default_factory=dict)
    """Each work tree that has this branch, or HEAD, checked out has the paths that it has not committed."""
    warnings: tuple[str, ...] = ()

    @property
    def swift_files(self) -> list[str]:
        """But for those whose names are not UTF-8, which no worker could give."""
        return [path for path in self.files if path.endswith(".swift") and path.isprintable()]
