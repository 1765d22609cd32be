"""From what the user typed to a revision."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.revisions.git import Repository, resolve_commit
from pytest_orefval.revisions.npm import resolve_package
from pytest_orefval.revisions.revision import Revision, RevisionSpec
from pytest_orefval.revisions.snapshot import Snapshot


@dataclass(frozen=True)
class Resolver:
    repo: Path | None
    """None for the repository around `project`."""
    project: Path
    leave_out: Collection[Path] = ()
    """What a `dir:` revision's copy does without: the corpus, the outputs, the cache."""

    def resolve(self, spec: RevisionSpec) -> Revision:
        if spec.is_git:
            return resolve_commit(self.repository(), spec.text)
        if spec.folder is not None:
            return self._folder(spec.text, spec.folder)
        return resolve_package(spec.text)

    def repository(self) -> Repository:
        if self.repo is not None:
            return Repository.at(self.repo)
        if repository := Repository.around(self.project):
            return repository
        raise OrefvalError(
            f"there is no folder named Trio, and {self.project} is not in a git repository. "
            "Name the repository with --orefval-repo=DIR."
        )

    def _folder(self, spec: str, folder: Path) -> Revision:
        # An unset shell variable leaves a bare `dir:`, which must not mean the current folder.
        if spec == "dir:" or not folder.is_dir():
            raise OrefvalError(f"the revision {spec!r} names no folder. Write dir:PATH with an existing one.")
        snapshot = Snapshot.take(folder, self.leave_out)
        digest = snapshot.digest
        head, branch, is_dirty = None, None, False
        if (folder / ".git").exists():
            # Only a tree's manifest says these, so a folder that git cannot read is still a revision.
            with suppress(OrefvalError):
                head, branch, is_dirty = Repository.at(folder).state()
        return Revision(
            spec=spec,
            kind="folder",
            commit=f"dir:{digest}",
            description=f"files {digest[:12]} in {snapshot.root}",
            content=f"folder {digest}",
            lay_out=snapshot.copy_to,
            paths=[entry.path for entry in snapshot.entries if entry.kind != "folder"],
            branch=branch,
            head=head,
            is_dirty=is_dirty,
        )
