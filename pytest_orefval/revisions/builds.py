"""Private checkouts, built once and kept."""

import hashlib
import subprocess
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, read_end, remove_tree, replacing
from pytest_orefval.base.processes import ProcessGroup, describe_exit, environment, shell
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.base.text import last_lines
from pytest_orefval.revisions.harness import Harness
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.revisions.snapshot import Snapshot

_LAYOUT_VERSION = 1


@dataclass(frozen=True)
class Build:
    key: str
    root: Path
    """Where the build ran and the worker runs."""
    revision_root: Path
    """The same, unless there is a harness."""

    @property
    def stamp(self) -> Path:
        """Written last, so a build without it is unfinished. Its random text tells two attempts apart."""
        return self.root.parent / "finished"

    @property
    def has_harness(self) -> bool:
        return self.root != self.revision_root

    def is_finished(self) -> bool:
        return self.stamp.exists() and self.revision_root.exists()


@dataclass(frozen=True)
class Recipe:
    revision: Revision
    command: str | None = None
    harness: Harness | None = None

    @property
    def key(self) -> str:
        ingredients = (
            _LAYOUT_VERSION,
            self.revision.content,
            self.command,
            self.harness and self.harness.content,
            # A build may compile our worker sources in.
            self.command and Snapshot.take(WORKERS).digest,
        )
        return hashlib.sha256(ascii(ingredients).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Builder:
    folder: Path
    announce: Callable[[str], None]

    def build(self, recipes: Sequence[Recipe]) -> list[Build]:
        builds = [self._place(recipe) for recipe in recipes]
        missing = {
            build: recipe for build, recipe in zip(builds, recipes, strict=True) if not build.is_finished()
        }
        with explaining_os_errors("prepare a build"), ExitStack() as locks:
            # Always in the same order, so that runs of A against B and B against A cannot deadlock.
            for build in sorted(missing, key=lambda build: build.key):
                locks.enter_context(self._lock(build, missing[build].revision))
                if build.is_finished():
                    del missing[build]
            # Copy both sides before building either: the user may go on editing during a long build.
            for build, recipe in missing.items():
                self._lay_out(build, recipe)
            for build, recipe in missing.items():
                if recipe.command:
                    self._run(recipe.command, build, recipe.revision)
                with replacing(build.stamp) as stamp:
                    stamp.write(uuid.uuid4().hex.encode())
        return builds

    def _place(self, recipe: Recipe) -> Build:
        key = recipe.key
        root = self.folder / key / "root"
        return Build(key, root, root / recipe.harness.repo_place if recipe.harness else root)

    def _lock(self, build: Build, revision: Revision) -> ExitStack:
        lock, held = FileLock(self.folder / f"{build.key}.lock"), ExitStack()
        try:
            held.enter_context(lock.acquire(timeout=1))
        except Timeout:
            self.announce(f"waiting for another run that is building {revision.spec}")
            held.enter_context(lock.acquire())
        return held

    def _lay_out(self, build: Build, recipe: Recipe) -> None:
        build.stamp.unlink(missing_ok=True)
        remove_tree(build.root.parent)
        if recipe.harness:
            recipe.harness.copy_to(build.root)
        recipe.revision.lay_out(build.revision_root)

    def _run(self, command: str, build: Build, revision: Revision) -> None:
        log_file = build.root.parent / "build.log"
        self.announce(f"building {revision.spec} (log: {log_file})")
        variables = environment(
            OREFVAL_WORKERS=str(WORKERS),
            TZ="UTC",
            # Without it, git in a checkout that has no .git would find a repository around the cache.
            GIT_CEILING_DIRECTORIES=str(build.root.parent),
        )
        with (
            log_file.open("wb") as log,
            ProcessGroup(
                shell(command), cwd=build.root, env=variables, stdout=log, stderr=subprocess.STDOUT
            ) as group,
        ):
            code = group.process.wait()
        if code:
            with log_file.open("rb") as written:
                ending = last_lines(read_end(written), 30)
            raise OrefvalError(
                f"the build of {revision.spec} {describe_exit(code)}: {command}\n"
                f"Its log, {log_file}, {'ends with:' if ending else 'is empty.'}\n{ending}".rstrip()
            )
