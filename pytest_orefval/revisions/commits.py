"""Revisions that are git commits: finding one, and checking it out as it was committed."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.marks import has_mark
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.base.tools import run_tool
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.links import point_at_copy
from pytest_orefval.revisions.revision import Revision

_LINK, _SUBMODULE = "120000", "160000"

# The user's own settings must not thin out or rewrite a checkout, or run anything in it.
_PLAIN_SETTINGS = (
    *("core.autocrlf=false", "core.eol=lf", "core.symlinks=true", f"core.attributesFile={os.devnull}"),
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "core.splitIndex=false"),
    *("core.sparseCheckout=false", "index.sparse=false", "submodule.recurse=false"),
    *("lfs.fetchinclude=", "lfs.fetchexclude=", "lfs.skipdownloaderrors=false"),
)
_WITH_LFS = ("filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true")


def is_placeholder(path: Path) -> bool:
    """Say whether a checkout has only git's note of what belongs there: of a submodule, or of an LFS file."""
    if path.is_dir() and not path.is_symlink():
        return not any(path.iterdir())
    return has_mark(path, rb"\Aversion https://git-lfs\.github\.com/spec/")


def _name_and_ancestry(spec: str) -> tuple[str, str]:
    name = re.split(r"[~^]", spec, maxsplit=1)[0]
    return name, spec.removeprefix(name)


def commit_named(repository: Repository, spec: str) -> tuple[str, list[str]]:
    """Return it with the branches or tags that the name means."""
    name, ancestry = _name_and_ancestry(spec)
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
    return commit, meanings


def resolve_commit(repository: Repository, spec: str) -> Revision:
    (commit, meanings), (name, ancestry) = commit_named(repository, spec), _name_and_ancestry(spec)
    tree, _, subject = repository.show(commit, "%T %s").partition(" ")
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

    has_attributes = any(entry.path.endswith(".gitattributes") for entry in entries)
    with_lfs = " and LFS" if has_attributes and shutil.which("git-lfs") else ""
    is_branch = not ancestry and any(not ref.startswith("refs/tags/") for ref in meanings)
    files = {entry.path: entry.id for entry in entries}
    checkouts = [] if ancestry else repository.checkouts_of(name)
    return Revision(
        spec=spec,
        kind="commit",
        commit=commit,
        description=f"{commit[:12]} {shorten(subject, 72)}",
        content=f"git tree {tree} with submodules {sorted(present)}{with_lfs}",
        lay_out=lay_out,
        files=files,
        branch=name if is_branch else None,
        uncommitted={folder: list(Repository(folder).uncommitted_paths(files)) for folder in checkouts},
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
    """Raises if git refuses the folder, as under safe.directory: that is not a commit that it lacks."""
    return (submodule / ".git").exists() and Repository.at(submodule).commit_of(commit) is not None


def _check_out(source: Repository, commit: str, folder: Path) -> None:
    """Make `folder` a repository of its own at `commit`, borrowing the source's objects."""
    doing = f"check out {commit[:12]} from {source.root}"
    folder.mkdir(parents=True, exist_ok=True)
    object_format, common = source.git("rev-parse", "--show-object-format", "--git-common-dir").split("\n", 1)
    own, shared = folder / ".git", (source.root / common).resolve()
    # HEAD is written as a file, which a repository that keeps its refs in a reftable would not read.
    init = ["git", "init", "--quiet", "--template=", f"--object-format={object_format}"]
    run_tool(init, folder, doing, is_brief=True, GIT_DEFAULT_REF_FORMAT="files")
    (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    if (shared / "shallow").exists():
        shutil.copyfile(shared / "shallow", own / "shallow")
    # Read through the source, whose configuration knows how to complete a partial clone or an LFS file.
    settings = (*_PLAIN_SETTINGS, *(_WITH_LFS if shutil.which("git-lfs") else ()))
    git = ["git", *(word for setting in settings for word in ("-c", setting)), f"--work-tree={folder}"]
    run_tool(
        [*git, "read-tree", "--reset", "-u", commit],
        source.root,
        doing,
        GIT_INDEX_FILE=str(own / "index"),
        GIT_ATTR_NOSYSTEM="1",
        GIT_LFS_SKIP_SMUDGE="0",
        GIT_LFS_SKIP_DOWNLOAD_ERRORS="0",
    )
    # Some versions of git report a file that they could not write, and still exit 0.
    if unwritten := Repository(folder).git("ls-files", "--deleted", doing=doing).splitlines():
        raise OrefvalError(f"cannot {doing}: the repository lacks {first_of(unwritten, 5)}.")
