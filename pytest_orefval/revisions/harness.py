"""A folder around the repository, whose files the build needs."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.marks import looks_like_leftover
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.snapshot import Replaced, Snapshot

# Older than any revision's files, so that `make` never takes a leftover product for an up-to-date one.
_LONG_AGO = 400_000_000


@dataclass(frozen=True)
class Harness:
    snapshot: Snapshot
    repo_place: Path
    """Where the revision goes, relative to the harness."""

    @classmethod
    def take(cls, folder: Path, repo: Path | None, leave_out: Collection[Path]) -> "Harness":
        if not folder.is_dir():
            raise OrefvalError(f"the harness {folder} is not a folder. Check --orefval-harness.")
        original = repo
        # A build in a folder that has a Trio/ compiles that, so the revision goes there from any repository.
        if repo is None or os.path.lexists(folder / "Trio"):
            repo = folder / "Trio"
        # Only the parent is resolved: the repository's place may hold a link to it.
        place = repo.parent.resolve() / repo.name
        if folder.resolve() not in place.parents:
            raise OrefvalError(
                f"the harness {folder} must be a folder around the repository, but that is {repo}. "
                "Check --orefval-harness and --orefval-repo."
            )
        leftovers = list(filter(looks_like_leftover, folder.iterdir()))
        leave_out = [*leave_out, repo, original or repo, *leftovers, *_ignored_by_git(folder)]
        snapshot = Snapshot.take(folder, leave_out, Replaced(repo, place))
        return cls(snapshot, place.relative_to(snapshot.root))

    @property
    def content(self) -> str:
        return f"{self.snapshot.digest} around {self.repo_place}"

    def copy_to(self, folder: Path) -> None:
        self.snapshot.copy_to(folder, dated=_LONG_AGO)


def _ignored_by_git(folder: Path) -> list[Path]:
    """A harness that is a repository says itself what its build products are."""
    if not os.path.lexists(folder / ".git"):
        return []
    listing = Repository(folder).git(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    return [folder / path for path in listing.split("\0") if path and not (folder / path).is_symlink()]
