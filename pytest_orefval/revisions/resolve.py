"""From what the user typed to a revision."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.marks import OUTPUT_MARK
from pytest_orefval.base.settings import RevisionSpec, Settings
from pytest_orefval.revisions.commits import commit_named, resolve_commit
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.npm import resolve_package
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.revisions.snapshot import Snapshot


def resolve(spec: RevisionSpec, settings: Settings) -> Revision:
    if spec.fork:
        return _fork_point(Repository.of(settings), spec.text, *spec.fork)
    if spec.is_git:
        return resolve_commit(Repository.of(settings), spec.text)
    return (
        resolve_package(spec.text)
        if spec.folder is None
        else _folder(spec.text, spec.folder, settings, is_checkout=spec.is_checkout)
    )


def base_branch(repository: Repository) -> str:
    """Return the first of dev, the remote's default branch, main and master that there is."""
    refs = repository.refs()
    remotes = sorted((ref for ref in refs if ref.endswith("/HEAD")), key=lambda ref: "/origin/" not in ref)
    default = [repository.git("symbolic-ref", ref).split("/", 3)[-1] for ref in remotes[:1]]
    for name in ("dev", *default, "main", "master"):
        copies = [ref for ref in refs if re.fullmatch(rf"refs/(heads|remotes/[^/]+)/{re.escape(name)}", ref)]
        # A local copy that was not pulled would blame the branch for the commits that it lacks.
        newest = (ref for ref in copies if not any(repository.commits_missing(ref, each) for each in copies))
        if copies:
            return next(newest, copies[0]).split("/", 2)[2]
    raise OrefvalError(f"{repository.root} has no branch dev, main or master. Name the base with --base.")


def _fork_point(repository: Repository, spec: str, base: str, branch: str) -> Revision:
    commit = repository.fork_point(*(commit_named(repository, name)[0] for name in (base, branch)))
    if commit is None:
        raise OrefvalError(
            f"{base} and {branch} have no commit in common. In a shallow clone, run `git fetch --unshallow`."
        )
    found = resolve_commit(repository, commit)
    return replace(found, spec=spec, description=f"{found.description} (where {branch} left {base})")


def _folder(spec: str, folder: Path, settings: Settings, *, is_checkout: bool) -> Revision:
    # An unset shell variable leaves a bare `dir:`, which must not mean the current folder.
    if spec == "dir:" or not folder.is_dir():
        raise OrefvalError(f"the revision {spec!r} names no folder. Write dir:PATH with an existing one.")
    # A marked folder is sorted through, in case the user has put source in it.
    written = [path for path in settings.written if not (path / OUTPUT_MARK).exists()]
    if is_checkout and (folder / ".git").exists():
        written += Repository.at(folder).ignored_paths()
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
