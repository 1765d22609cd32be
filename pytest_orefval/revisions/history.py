"""How commits descend from one another."""

from contextlib import suppress

from pytest_orefval.base.tools import ToolError
from pytest_orefval.revisions.git import Repository


def fork_point(repository: Repository, one: str, other: str) -> str | None:
    with suppress(ToolError):
        return repository.git("merge-base", one, other)
    return None


def parents(repository: Repository, commit: str) -> list[str]:
    return repository.git("rev-parse", f"{commit}^@").split()


def line_of_descent(repository: Repository, ancestor: str, commit: str) -> list[str]:
    """From `ancestor` to `commit`, each a parent of the next: the first parent, wherever that will do."""
    listed = repository.git("rev-list", "--ancestry-path", "--parents", f"{ancestor}..{commit}", "--")
    parents_of = {child: its_parents for child, *its_parents in map(str.split, listed.splitlines())}
    line = [commit]
    while line[-1] != ancestor:
        line.append(next(each for each in parents_of[line[-1]] if each == ancestor or each in parents_of))
    return line[::-1]


def title(repository: Repository, commit: str) -> str:
    return repository.git("log", "-1", "--no-show-signature", "--format=%H %as %s", commit, "--")
