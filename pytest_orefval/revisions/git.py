"""Revisions in a git repository. Nothing here writes to the user's index, refs or work tree."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import identity
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.base.tools import ToolError, run_tool
from pytest_orefval.revisions.links import point_at_copy
from pytest_orefval.revisions.revision import Revision

_LINK, _SUBMODULE = "120000", "160000"

# The user's own settings must not thin out or rewrite a checkout, or run anything in it.
_PLAIN_CHECKOUT = (
    "core.autocrlf=false",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "index.sparse=false",
    "submodule.recurse=false",
)


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        try:
            return cls(Path(cls(folder).git("rev-parse", "--show-toplevel")))
        except ToolError:
            return None

    @classmethod
    def at(cls, folder: Path) -> "Repository":
        """The repository whose top is `folder`. Left alone, git would settle for one further out."""
        if not folder.is_dir():
            raise OrefvalError(f"the repository {folder} does not exist. Check --orefval-repo.")
        repository = cls(folder)
        up = repository.git("rev-parse", "--show-cdup", doing=f"use {folder} as a git repository")
        if identity(folder / up) != identity(folder):
            raise OrefvalError(
                f"{folder} is not a git repository, only a folder inside {(folder / up).resolve()}. "
                "Name the repository's top folder with --orefval-repo, or use dir:PATH revisions."
            )
        return repository

    def git(self, *arguments: str, doing: str = "read the repository", **variables: str) -> str:
        return os.fsdecode(run_tool(["git", *arguments], self.root, doing, **variables)).rstrip("\n")

    def commit_of(self, name: str) -> str | None:
        try:
            found = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", name)
            if found.startswith("^"):
                return None
            # In a second step, because a suffix would become part of a search such as `:/fix`.
            return self.git("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")
        except ToolError:
            return None

    def state(self) -> tuple[str | None, str | None, bool]:
        """The checkout's commit and branch, and whether it has uncommitted work."""
        # Without the option, `status` would refresh the user's index.
        changes = self.git("--no-optional-locks", "status", "--porcelain")
        return self.commit_of("HEAD"), self.git("branch", "--show-current") or None, bool(changes)

    def refs(self) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname)").splitlines()


def resolve_commit(repository: Repository, spec: str) -> Revision:
    name = re.split(r"[~^]", spec, maxsplit=1)[0]
    ancestry = spec.removeprefix(name)
    refs = repository.refs()
    meanings = [ref for ref in refs if ref in (f"refs/heads/{name}", f"refs/tags/{name}")]
    if not meanings and repository.commit_of(spec) is None:
        meanings = [ref for ref in refs if re.fullmatch(rf"refs/remotes/[^/]+/{re.escape(name)}", ref)]
    commits = {repository.commit_of(ref + ancestry) for ref in meanings} or {repository.commit_of(spec)}
    if len(commits) > 1:
        raise OrefvalError(f"the revision {spec!r} is ambiguous. Name one of {', '.join(meanings)}.")
    commit = commits.pop()
    if commit is None:
        branches = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
        raise OrefvalError(
            f"no branch, tag or commit {spec!r} in {repository.root} "
            f"(its branches: {first_of(branches, 8) or 'none'}). "
            "Fetch it, or name another repository with --orefval-repo=DIR."
        )

    tree = repository.git("rev-parse", f"{commit}^{{tree}}")
    subject = repository.git("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
    entries = list(_entries(repository, commit))
    submodules = {entry.path: entry.id for entry in entries if entry.mode == _SUBMODULE}
    present = {path: pinned for path, pinned in submodules.items() if _has(repository.root / path, pinned)}
    absent = sorted(submodules.keys() - present.keys())

    def lay_out(folder: Path) -> None:
        _check_out(repository, commit, folder)
        for path, pinned in present.items():
            _check_out(Repository(repository.root / path), pinned, folder / path)
        for entry in entries:
            if entry.mode == _LINK:
                point_at_copy(folder / entry.path, repository.root, folder)

    is_branch = not ancestry and any(not ref.startswith("refs/tags/") for ref in meanings)
    return Revision(
        spec=spec,
        kind="commit",
        commit=commit,
        description=f"{commit[:12]} {shorten(subject, 72)}",
        content=f"git tree {tree} with submodules {sorted(present)}",
        lay_out=lay_out,
        paths=[entry.path for entry in entries],
        branch=name if is_branch else None,
        warnings=(
            (f"{spec}: submodules left empty, as the repository lacks their commits: {first_of(absent, 5)}",)
            if absent
            else ()
        ),
    )


class _Entry(NamedTuple):
    mode: str
    id: str
    path: str


def _entries(repository: Repository, commit: str, prefix: str = "") -> Iterator[_Entry]:
    """The commit's files. A submodule is followed by its own, if the user's checkout has them."""
    for line in filter(None, repository.git("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")):
        details, path = line.split("\t", 1)
        mode, _, object_id = details.split()
        yield _Entry(mode, object_id, prefix + path)
        if mode == _SUBMODULE and _has(repository.root / path, object_id):
            yield from _entries(Repository(repository.root / path), object_id, f"{prefix}{path}/")


def _has(submodule: Path, commit: str) -> bool:
    return (submodule / ".git").exists() and Repository(submodule).commit_of(commit) is not None


def _check_out(source: Repository, commit: str, folder: Path) -> None:
    """Make `folder` a repository of its own at `commit`, borrowing the source's objects."""
    doing = f"check out {commit[:12]} from {source.root}"
    folder.mkdir(parents=True, exist_ok=True)
    object_format = source.git("rev-parse", "--show-object-format")
    Repository(folder).git("init", "--quiet", "--template=", f"--object-format={object_format}", doing=doing)
    own = folder / ".git"
    shared = (source.root / source.git("rev-parse", "--git-common-dir")).resolve()
    (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    if (shared / "shallow").exists():
        shutil.copyfile(shared / "shallow", own / "shallow")
    # Read through the source, whose configuration knows how to complete a partial clone or an LFS file.
    source.git(
        *(word for setting in _PLAIN_CHECKOUT for word in ("-c", setting)),
        f"--work-tree={folder}",
        *("read-tree", "--reset", "-u", commit),
        doing=doing,
        GIT_INDEX_FILE=str(own / "index"),
    )
    # Some versions of git report a file that they could not write, and still exit 0.
    if unwritten := Repository(folder).git("ls-files", "--deleted", doing=doing).splitlines():
        raise OrefvalError(f"cannot {doing}: the repository lacks {first_of(unwritten, 5)}.")
