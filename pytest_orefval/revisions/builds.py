"""Private checkouts, built once and kept for as long as nothing that they were made from, or of, changes."""

import os
import re
import shutil
import stat
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from pytest_orefval.base import cache
from pytest_orefval.base.commands import named_paths, named_programs, named_variables
from pytest_orefval.base.environment import Environment, variables_matching
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import (
    explaining_os_errors,
    hash_file,
    hash_of,
    is_text,
    lies_in,
    lock_folder,
    read_end,
    stamp_of,
    write_file,
)
from pytest_orefval.base.processes import COVERAGE_VARIABLE, ProcessGroup, describe_exit, environment, shell
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, first_of, last_lines
from pytest_orefval.revisions.dependencies import install_missing
from pytest_orefval.revisions.harness import Harness
from pytest_orefval.revisions.redirection import Redirection
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.revisions.snapshot import Snapshot

_LAYOUT_VERSION, _KEY_VERSION = 2, 1
# git, Python and the Finder write these as they read, and check them against the real files. Logs go too.
_NO_PRODUCTS = {".git", "__pycache__", ".DS_Store"}
_MOST_FILES_IN_A_FOLDER = 1000  # A larger one is likely to be a toolchain or a cache.
_LARGEST_SCRIPT = 2**20
NO_SWIFT_CODE = re.compile(rb"\s*((@\w+ )*import [\w. ]+)?(//.*)?\s*")

_Files = dict[bytes, tuple[tuple[int, int, int, int], str]]
"""Each path in a build has its `stamp_of` and its content."""


class _Stamp(msgspec.Struct):
    """Written last, so a build without it is unfinished."""

    attempt: str
    run_id: str
    files: _Files
    with_coverage: bool | None = None
    """This is None if the build does not ask, and so serves either way."""
    rewritten: list[str] = []
    environment: str = ""


@dataclass(frozen=True)
class Recipe:
    revision: Revision
    command: str | None
    harness: Harness | None
    redirection: Redirection
    scripts: Mapping[Path, Path]
    """The user's own for the build and the worker, by the places where the copy gets them."""
    variables: Sequence[str]

    @cached_property
    def sources(self) -> str:
        """This hash is the same on two machines that build the same sources. Their compilers may differ."""
        return hash_of(self._files_and_command, variables_matching(self.variables))

    @cached_property
    def key(self) -> str:
        """The key has no variable in it, so a build in a new environment replaces the kept one."""
        return hash_of(
            _KEY_VERSION,
            self._files_and_command,
            list(map(str, self.scripts)),
            list(map(hash_file, self._programs)),
        )

    def asks_about_coverage(self, root: Path) -> bool:
        """Say whether anything that the build may run names the variable. It is laid out in `root`."""
        if not self.command:
            return False
        files = (*(each for each in self._programs if not lies_in(each, WORKERS)), *map(Path, _walk(root)))
        scripts = (file for file in files if file.is_file() and file.stat().st_size <= _LARGEST_SCRIPT)
        name = COVERAGE_VARIABLE
        return name in self.command or any(name.encode() in file.read_bytes() for file in scripts)

    @cached_property
    def _files_and_command(self) -> str:
        return hash_of(
            _LAYOUT_VERSION,
            (self.revision.content, self.command, self.harness and self.harness.content),
            self.command and Snapshot.take(WORKERS).digest,  # A build may compile our worker sources in.
            [hash_file(file) for file in (*self._named_files, *self.scripts.values()) if is_text(file)],
        )

    @cached_property
    def _programs(self) -> list[Path]:
        return [*self._named_files, *named_programs(self.command or "", os.environ)]

    @cached_property
    def _named_files(self) -> list[Path]:
        """Take those outside the copy, and those in each small folder that holds none of the run's own."""
        ours = [*self.redirection.shared, *(folder for folder, _ in self.redirection.copies)]
        files = []
        for path in named_paths(self.command or "", Path(os.devnull), os.environ):
            if os.path.isdir(path) and not any(lies_in(each, path) or lies_in(path, each) for each in ours):  # noqa: PTH112
                with suppress(OSError):
                    inside = [Path(each.path) for each in islice(_walk(path), _MOST_FILES_IN_A_FOLDER + 1)]
                    files += sorted(inside) if len(inside) <= _MOST_FILES_IN_A_FOLDER else []
            files.append(path)
        return [file for file in dict.fromkeys(files) if os.path.isfile(file) and os.access(file, os.R_OK)]  # noqa: PTH113


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    root: Path
    """The build ran here, and the worker runs here."""
    environment: Environment
    """This run's variables are the ones that the build's command saw."""
    attempt: str = ""
    """Tells two builds from one recipe apart."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Each path below `root` has its mode and a hash of its content."""
    rewritten: Sequence[str] = ()
    """It changed the code of these Swift files, or removed them, so their coverage is of another text."""

    @property
    def products(self) -> str:
        return hash_of(sorted(self.files.items()))

    @property
    def revision_root(self) -> Path:
        return self.root / self.recipe.harness.repo_place if self.recipe.harness else self.root

    @cached_property
    def revision_files(self) -> dict[str, str]:
        """These are the revision's own among `files`, from its root. Of a package, all are its own."""
        prefix = f"{self.recipe.harness.repo_place}/" if self.recipe.harness else ""
        inside = {
            path.removeprefix(prefix): each for path, each in self.files.items() if path.startswith(prefix)
        }
        return {path: inside[path] for path in self.recipe.revision.files or inside if path in inside}


class Builder:
    """Its builds are locked against removal until `held` is closed."""

    def __init__(
        self, settings: Settings, announce: Announce, held: ExitStack, *, with_coverage: bool
    ) -> None:
        self._settings, self._announce, self._held = settings, announce, held
        self._with_coverage = with_coverage
        self._folder = cache.cache_folder(settings.cache, "builds")

    def build(self, recipes: Sequence[Recipe]) -> list[Build]:
        by_key = {recipe.key: recipe for recipe in reversed(recipes)}
        builds: dict[str, Build] = {}
        with explaining_os_errors("prepare a build"), ExitStack() as all_locks:
            locks = {key: all_locks.enter_context(ExitStack()) for key in by_key}
            # The order is fixed, so that runs of A against B and B against A cannot deadlock.
            for key, recipe in sorted(by_key.items()):
                self._lock(recipe, locks[key])
                variables = [*recipe.variables, *named_variables(recipe.command or "")]
                now = Environment.current(self._settings.cache, variables)
                # Both sides are copied before either is built: the user may edit during a long build.
                builds[key] = self._kept(recipe, now) or self._lay_out(recipe, now)
                if not (builds[key].attempt or recipe.command):
                    builds[key] = self._finish(builds[key])
                if builds[key].attempt:
                    locks[key].close()
            for key in (recipe.key for recipe in recipes):
                if not builds[key].attempt:
                    builds[key] = self._finish(builds[key])
                    locks[key].close()
        return [builds[recipe.key] for recipe in recipes]

    def _lock(self, recipe: Recipe, locks: ExitStack) -> None:
        lock = FileLock(self._folder / f"{recipe.key}.lock")
        try:
            locks.enter_context(lock.acquire(timeout=1))
        except Timeout:
            self._announce(f"waiting for another run that is building {recipe.revision.spec}")
            locks.enter_context(lock.acquire())

    def _kept(self, recipe: Recipe, now: Environment) -> Build | None:
        kept_build = f"the kept build of {recipe.revision.spec}"
        for file in self._folder.glob(f"{recipe.key}*/{cache.BUILD_STAMP}"):
            with ExitStack() as held, suppress(OSError, msgspec.DecodeError):
                lock_folder(file.parent, held, shared=True)
                stamp = _stamp_in(file.parent)
                is_stale = self._settings.no_cache and stamp.run_id != self._settings.run_id
                if is_stale or self._is_the_other_kind(stamp):
                    continue
                # Without a command, the revision was only copied, and nothing of it read a variable.
                if recipe.command and stamp.environment != now.id:
                    names = now.changes_since(stamp.environment) or "unknown variables"
                    self._announce(f"{kept_build} was made in another environment ({names} changed)")
                    continue
                files = _files_in(file.parent / "root", stamp.files)
                if changed := dict(_contents(files).items() ^ _contents(stamp.files).items()):
                    self._announce(f"{kept_build} has changed ({first_of(sorted(changed), 3)})")
                    continue
                self._held.enter_context(held.pop_all())
                build = Build(recipe, file.parent / "root", now)
                return _stamped(build, msgspec.structs.replace(stamp, files=files), stamp)
        return None

    def _is_the_other_kind(self, stamp: _Stamp) -> bool:
        """A recipe may have two builds, with coverage and without."""
        return stamp.with_coverage not in (None, self._with_coverage)

    def _lay_out(self, recipe: Recipe, now: Environment) -> Build:
        for earlier in filter(Path.is_dir, self._folder.glob(f"{recipe.key}*")):
            with suppress(OSError, msgspec.DecodeError):
                if self._is_the_other_kind(_stamp_in(earlier)):
                    continue
            # A run that is using it may finish, but no later one gets it.
            (earlier / cache.BUILD_STAMP).unlink(missing_ok=True)
            cache.remove(earlier)
        folders = (self._folder / (f"{recipe.key}-{number}" if number else recipe.key) for number in count())
        (folder := next(each for each in folders if not each.exists())).mkdir()
        lock_folder(folder, self._held, shared=True)
        build = Build(recipe, folder / "root", now)
        if recipe.harness:
            recipe.harness.copy_to(build.root)
        recipe.revision.lay_out(build.revision_root)
        for place, script in recipe.scripts.items():
            (copy := build.root / place).parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)  # It may be a link.
            shutil.copy(script, copy)
        return build

    def _finish(self, build: Build) -> Build:
        recipe, rewritten = build.recipe, []
        with_coverage = self._with_coverage if recipe.asks_about_coverage(build.root) else None
        if recipe.command:
            before = _swift_files(build)
            self._run(recipe.redirection.for_build(recipe.command, build.root), build)
            rewritten = sorted(dict(before - _swift_files(build)))
        else:
            install_missing(build.revision_root, self._settings, self._announce)
        files = _files_in(build.root, {})
        stamp = _Stamp(
            uuid.uuid4().hex, self._settings.run_id, files, with_coverage, rewritten, build.environment.id
        )
        return _stamped(build, stamp, None)

    def _run(self, command: str, build: Build) -> None:
        log_file, spec = build.root.parent / "build.log", build.recipe.revision.spec
        self._announce(f"building {spec} (log: {log_file})")
        variables = environment(
            OREFVAL_WORKERS=str(WORKERS),
            TZ="UTC",
            # Without it, git in a checkout that has no .git would find a repository around the cache.
            GIT_CEILING_DIRECTORIES=str(build.root.parent),
            **({COVERAGE_VARIABLE: "1"} if self._with_coverage else {}),
        )
        with log_file.open("w+b") as log:
            with ProcessGroup(
                shell(command), cwd=build.root, env=variables, stdout=log, stderr=subprocess.STDOUT
            ) as group:
                code = group.process.wait()
            ending = last_lines(read_end(log), 30)
        if code:
            raise OrefvalError(
                f"the build of {spec} {describe_exit(code)}: {command}\n"
                f"Its log, {log_file}, {'ends with:' if ending else 'is empty.'}\n{ending}".rstrip()
            )


def swift_code(content: bytes) -> bytes:
    """Return it without the lines that hold no code: imports, comments and empty ones."""
    return b"\n".join(line for line in content.splitlines() if not NO_SWIFT_CODE.fullmatch(line))


def _swift_files(build: Build) -> set[tuple[str, str]]:
    files = {path: build.revision_root / path for path in build.recipe.revision.swift_files}
    return {
        (path, hash_of(swift_code(file.read_bytes()).split(b"\n")))
        for path, file in files.items()
        if file.is_file()
    }


def _stamp_in(folder: Path) -> _Stamp:
    return msgspec.msgpack.decode((folder / cache.BUILD_STAMP).read_bytes(), type=_Stamp)


def _stamped(build: Build, stamp: _Stamp, saved: _Stamp | None) -> Build:
    if stamp != saved:
        write_file(build.root.parent / cache.BUILD_STAMP, msgspec.msgpack.encode(stamp))
    return replace(build, attempt=stamp.attempt, files=_contents(stamp.files), rewritten=stamp.rewritten)


def _contents(files: _Files) -> dict[str, str]:
    return {os.fsdecode(path): content for path, (_, content) in files.items()}


def _files_in(root: Path, known: _Files) -> _Files:
    """A file is read only if it was touched, so checking a large build is quick."""
    files: _Files = {}
    for entry in _walk(root):
        path, status = os.fsencode(entry.path[len(str(root)) + 1 :]), entry.stat(follow_symlinks=False)
        if path in known and known[path][0] == stamp_of(status):
            files[path] = known[path]
            continue
        content = hash_of(os.readlink(entry)) if entry.is_symlink() else ""  # noqa: PTH115
        if stat.S_ISREG(status.st_mode):
            content = hash_file(Path(entry.path))
        files[path] = stamp_of(status), f"{status.st_mode & ~0o677:o} {content}"
    return files


def _walk(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.name not in _NO_PRODUCTS and not entry.name.endswith(".log"):
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path)
