"""A branch means its last commit, but a user who is editing it expects the edits to be compared."""

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from pytest_orefval.base.commands import named_files
from pytest_orefval.base.marks import OUTPUT_MARK, is_our_report
from pytest_orefval.base.settings import Settings
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.extent import CODE_SUFFIXES, AlgorithmFiles
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.revision import Revision

_MOST_NAMED = 3


def uncommitted_shortfalls(
    settings: Settings, side: int, revision: Revision, build: Build, loaded: Collection[str]
) -> Iterator[str]:
    """Yield a sentence for each checkout of the side's branch that has uncommitted edits to the algorithm."""
    for checkout, changed in revision.uncommitted.items():
        paths = _left_out(settings, build, checkout, changed)
        edits = list(islice(_of_algorithm(paths, build, settings.workers[side], loaded), _MOST_NAMED + 1))
        if not edits:
            continue
        who = f"{'AB'[side]} ({revision.spec})" if settings.revisions[1:] else revision.spec
        where = "" if checkout == Repository.of(settings).root else " in another worktree"
        names = ", ".join(dict.fromkeys(_public_name(path, revision) for path in edits[:_MOST_NAMED]))
        more = " and more" if edits[_MOST_NAMED:] else ""
        yield (
            f"{who} is checked out{where} with uncommitted changes that were not run: {names}{more}. "
            f"To run them, name that folder as dir:PATH. To do without, name the commit {revision.commit}."
        )


def _left_out(settings: Settings, build: Build, checkout: Path, paths: Sequence[str]) -> list[str]:
    """Drop our own files, and those that the run does take from the checkout."""

    def prefixes(*places: Path | None) -> tuple[str, ...]:
        relative = (os.path.relpath(each.resolve(), checkout.resolve()) for each in filter(None, places))
        return tuple(f"{each}/".removeprefix("./") for each in relative)

    taken = prefixes(*settings.revision_folders, *build.recipe.scripts.values(), settings.accept)
    corpus, written = prefixes(settings.corpus), prefixes(*settings.written)

    def is_ours(path: str) -> bool:
        if f"{path}/".startswith(corpus) and path.lower().endswith(".json"):
            return True
        if path in build.recipe.revision.files or path.endswith(CODE_SUFFIXES):
            return False
        file = checkout / path
        return f"{path}/".startswith(written) or (file.parent / OUTPUT_MARK).exists() or is_our_report(file)

    return [path for path in paths if not (f"{path}/".startswith(taken) or is_ours(path))]


def _of_algorithm(
    paths: Sequence[str], build: Build, worker: str | None, loaded: Collection[str]
) -> Iterator[str]:
    if not paths:
        return
    root, command, committed = build.revision_root, build.recipe.command, build.recipe.revision.files
    # A build may make what the worker loads out of any source, so then the worker's list is not the whole.
    algorithm = AlgorithmFiles(root, committed, () if command else loaded)
    named = named_files(f"{command or ''}; {worker or ''}", build.root, os.environ)
    for path in paths:
        if path in loaded or root / path in named or algorithm.include(path, is_suspect=path in committed):
            yield path


def _public_name(path: str, revision: Revision) -> str:
    """The name of an untracked data file may hold somebody's place and time."""
    return path if path in revision.files or path.endswith(CODE_SUFFIXES) else "a new data file"
