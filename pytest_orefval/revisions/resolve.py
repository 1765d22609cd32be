"""From what the user typed to a revision."""

from contextlib import suppress
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.marks import OUTPUT_MARK
from pytest_orefval.base.settings import RevisionSpec, Settings
from pytest_orefval.revisions.commits import resolve_commit
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.npm import resolve_package
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.revisions.snapshot import Snapshot


def resolve(spec: RevisionSpec, settings: Settings) -> Revision:
    if spec.is_git:
        return resolve_commit(Repository.of(settings), spec.text)
    return resolve_package(spec.text) if spec.folder is None else _folder(spec.text, spec.folder, settings)


def _folder(spec: str, folder: Path, settings: Settings) -> Revision:
    # An unset shell variable leaves a bare `dir:`, which must not mean the current folder.
    if spec == "dir:" or not folder.is_dir():
        raise OrefvalError(f"the revision {spec!r} names no folder. Write dir:PATH with an existing one.")
    # A marked folder is sorted through, in case the user has put source in it.
    written = [path for path in settings.written if not (path / OUTPUT_MARK).exists()]
    snapshot = Snapshot.take(folder, written, corpus=settings.corpus)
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
        files={entry.path: entry.content for entry in snapshot.entries if entry.kind != "folder"},
        branch=branch,
        head=head,
        is_dirty=is_dirty,
    )
