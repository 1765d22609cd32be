"""This module reads a git repository. Nothing here writes to the user's index, refs or work tree."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import identity
from pytest_orefval.base.settings import Settings, repository_around
from pytest_orefval.base.tools import ToolError, run_tool


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def of(cls, settings: Settings) -> "Repository":
        return cls.at(settings.repo or repository_around(settings.project))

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

    def git(self, *arguments: str, doing: str = "read the repository") -> str:
        return os.fsdecode(run_tool(["git", *arguments], self.root, doing, is_brief=True)).rstrip("\n")

    def commit_of(self, name: str) -> str | None:
        try:
            is_plain = name.startswith("refs/") and ":" not in name
            found = (
                name if is_plain else self.git("rev-parse", "--verify", "--quiet", "--end-of-options", name)
            )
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

    def checkouts_of(self, name: str) -> list[Path]:
        """Return the work trees that have this branch, or HEAD, checked out."""
        folders = [self.root] if name in ("HEAD", "@") else []
        for line in self.git(
            "for-each-ref", "--format=%(HEAD)%(refname) %(worktreepath)", "refs/heads"
        ).splitlines():
            ref, _, folder = line[1:].partition(" ")
            if folder and ref in (name, f"refs/{name}", f"refs/heads/{name}"):
                folders.append(self.root if line[0] == "*" else Path(folder))
        # A bare repository has no files, and a worktree may have been deleted.
        return [folder for folder in folders if (folder / ".git").exists()]

    def uncommitted_paths(self, committed: Mapping[str, str], prefix: str = "") -> Iterator[str]:
        """Yield what is edited, staged, deleted or new. `committed` says which commits the submodules pin."""
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
        status = self.git("--no-optional-locks", "-c", "core.fsmonitor=false", "status", *options)
        for path in (line[3:].rstrip("/") for line in status.split("\0") if line):
            if prefix + path in committed and (self.root / path / ".git").exists():
                submodule = Repository(self.root / path)
                yield from submodule.uncommitted_paths(committed, f"{prefix}{path}/")
                if submodule.commit_of("HEAD") == committed[prefix + path]:
                    continue
            yield prefix + path

    def refs(self) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname)").splitlines()

    def fork_point(self, one: str, other: str) -> str | None:
        with suppress(ToolError):
            return self.git("merge-base", one, other)
        return None

    def commits_missing(self, commit: str, other: str) -> int:
        """Count the commits of `other` that `commit` lacks."""
        return int(self.git("rev-list", "--count", f"{commit}..{other}", "--"))

    def ignored_paths(self) -> list[Path]:
        listed = self.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [self.root / path for path in listed.split("\0") if path]

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def line_of_descent(self, ancestor: str, commit: str) -> list[str]:
        """From `ancestor` to `commit`, each a parent of the next: the first parent, wherever that will do."""
        listed = self.git("rev-list", "--ancestry-path", "--parents", f"{ancestor}..{commit}", "--")
        parents_of = {child: its_parents for child, *its_parents in map(str.split, listed.splitlines())}
        line = [commit]
        while line[-1] != ancestor:
            line.append(next(each for each in parents_of[line[-1]] if each == ancestor or each in parents_of))
        return line[::-1]

    def show(self, commit: str, placeholders: str) -> str:
        return self.git("log", "-1", "--no-show-signature", f"--format={placeholders}", commit, "--")
