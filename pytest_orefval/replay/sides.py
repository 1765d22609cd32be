"""The revisions that the user named become workers that are ready to replay."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from pytest_orefval.base.cache import scratch_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, hash_file
from pytest_orefval.base.processes import COVERAGE_VARIABLE
from pytest_orefval.base.resources import SAMPLE_MARK, WORKERS
from pytest_orefval.base.settings import (
    DEFAULT_BUILD,
    DEFAULT_CORPUS,
    DEFAULT_OUTPUT,
    Settings,
    repository_around,
)
from pytest_orefval.base.text import Announce, counted, first_of, printable
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.fingerprint import sources_fingerprint
from pytest_orefval.replay.own_code import Experiment
from pytest_orefval.replay.replayer import Replayer, Running, open_engine
from pytest_orefval.replay.swift.sources import SwiftSources
from pytest_orefval.replay.worker_choice import (
    choose_side,
    holds_bundles,
    holds_swift_algorithm,
    loaded_files,
)
from pytest_orefval.revisions.builds import Build, Builder, Recipe
from pytest_orefval.revisions.commits import is_placeholder
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.harness import Harness
from pytest_orefval.revisions.redirection import Redirection
from pytest_orefval.revisions.resolve import resolve
from pytest_orefval.revisions.uncommitted import uncommitted_shortfalls

_NO_CODE = re.compile(r"(?i)(.*/)?(.*\.(md|rst)|(readme|change(log|s)|licen[cs]e)(\.txt)?|\.git[a-z]+(/.*)?)")


class SideReport(msgspec.Struct, rename="camel"):
    revision: str
    name: str
    commit: str
    branch: str | None
    description: str
    sources: str = ""
    """A hash of what was built and how, and of the worker's scripts."""
    worker: str = ""
    runtime: str = ""
    nondeterministic_keys: dict[str, list[str]] = {}
    is_sample: bool = False
    is_dirty: bool = False
    """The run that wrote a tree ran more than its commit."""
    behind: int = 0
    """B lacks so many of A's commits."""


class Sides:
    """Creating one resolves the revisions. Their builds stay in place until it is closed."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._held = settings, ExitStack()
        # Once each, so that a branch that moves meanwhile still equals itself.
        resolved = {spec: resolve(spec, settings) for spec in dict.fromkeys(settings.revisions)}
        self.revisions = [resolved[spec] for spec in settings.revisions]
        self.reports = [
            SideReport(printable(rev.spec), name, rev.commit, rev.branch, printable(rev.description))
            for rev, name in zip(self.revisions, settings.names, strict=True)
        ]
        a, b = self.revisions[0], self.revisions[-1]
        if a.kind == b.kind == "commit" and a.commit != b.commit and not settings.revisions[0].fork:
            repository = Repository.of(settings)
            if repository.fork_point(a.commit, b.commit):
                self.reports[1].behind = repository.commits_missing(b.commit, a.commit)
        self.warnings = list(map(printable, self._warnings()))
        self.shortfalls: list[str] = []
        """These say why matching answers would be no pass. They name no folder of the user's."""
        self.builds: list[Build] = []
        self.started: list[Side] = []
        self._own_scripts: dict[tuple[str, Path], Path] = {}
        self.running: Running = {}
        """The workers that `start` saw, for a `Replayer` in this process to go on with."""
        self.unfetched: list[str] = []
        """The submodules and LFS files in which A and B differ, but which a side's build does without."""

    def start(
        self, zone: str, announce: Announce, *, with_coverage: bool = False, samples: Iterable[Input] = ()
    ) -> list[Side]:
        """Build each side, and see its worker start in `zone`.

        The `samples` are read only if a worker of the user's may not be running its revision.
        """
        settings, sides = self.settings, self.started
        builds = self._build(announce, with_coverage=with_coverage)
        scratch = str(scratch_folder(settings.cache, self._held))
        read_samples = cache(lambda: list(samples))
        for number, (report, build) in enumerate(zip(self.reports, builds, strict=True)):
            label = f"{'AB'[number]} ({report.revision})" if builds[1:] else report.revision
            side = msgspec.structs.replace(
                choose_side(label, build, settings.workers[number]), scratch=scratch
            )
            if settings.workers[number]:
                experiment = Experiment(side, build, zone, settings.timeout, read_samples)
                self.warnings += experiment.require_own_code(other=builds[number - 1])
            if with_coverage:
                variables = side.variables | {COVERAGE_VARIABLE: "1", "OREFVAL_SCRATCH": scratch}
                side = msgspec.structs.replace(side, variables=variables, swift=SwiftSources.of(build))
            self.running.setdefault(zone, []).append(engine := open_engine(side, zone, settings.timeout))
            engine.launch()
        # Only now wait for them, so that they start side by side.
        for report, build, engine in zip(self.reports, builds, self.running[zone], strict=True):
            side, declared = engine.side, engine.declaration()
            report.worker, report.runtime = printable(side.worker), declared.runtime
            report.sources = sources_fingerprint(side, build)
            report.nondeterministic_keys = declared.nondeterministic_keys
            report.is_sample = (build.revision_root / SAMPLE_MARK).exists()
            engine.side = msgspec.structs.replace(side, declared=declared)
            sides.append(engine.side)
        self._look_for_uncommitted_edits(list(map(loaded_files, sides, builds)))
        return sides

    def build(self, announce: Announce) -> list[Build]:
        """Build each side for a caller that starts programs of its own."""
        builds = self._build(announce, with_coverage=False)
        self._look_for_uncommitted_edits([()] * len(builds))
        return builds

    def _build(self, announce: Announce, *, with_coverage: bool) -> list[Build]:
        settings, harness, sides = self.settings, None, range(len(self.revisions))
        if (folder := settings.harness) and any(map(self._needs_harness, sides)):
            # Their usual corpus has 17 GB, and is no part of the build even when another is replayed.
            leave_out = (settings.corpus, *settings.written, folder / DEFAULT_CORPUS, folder / DEFAULT_OUTPUT)
            harness = Harness.take(folder, settings.repo, leave_out)
        recipes = [self._recipe(side, harness if self._needs_harness(side) else None) for side in sides]
        self.builds = Builder(settings, announce, self._held, with_coverage=with_coverage).build(recipes)
        self._look_for_unfetched_changes()
        roots = {
            revision.spec: build.root for revision, build in zip(self.revisions, self.builds, strict=True)
        }
        self.warnings += [
            printable(f"{spec} runs its own {place}, which is not as in your checkout")
            for (spec, place), script in self._own_scripts.items()
            if not (roots[spec] / place).is_file() or hash_file(roots[spec] / place) != hash_file(script)
        ]
        return self.builds

    def stop_workers(self) -> None:
        Replayer([], 0, running=self.running).close()

    def close(self) -> None:
        self.stop_workers()
        self._held.close()

    def _recipe(self, side: int, harness: Harness | None) -> Recipe:
        settings, revision = self.settings, self.revisions[side]
        build, worker = settings.builds[side], settings.workers[side]
        checkouts = list(settings.revision_folders)
        if settings.repo or any(spec.is_git for spec in settings.revisions):
            checkouts.append(settings.repo or repository_around(settings.project))
        place = harness.repo_place if harness else Path()
        copies = [
            *([(harness.snapshot.root, Path())] if harness else []),
            *((each, place) for each in checkouts),
        ]
        redirection = Redirection(copies, (settings.corpus, WORKERS, *settings.written))
        command = build or (DEFAULT_BUILD if harness and settings.harness_is_implied else None)
        if not (build or worker):
            return Recipe(revision, command, harness, redirection, {}, settings.variables)
        a, b = self.revisions[0].files, self.revisions[-1].files
        alike = {place / path for path, _ in a.items() & b.items()} if self.revisions[1:] else set()
        redirection = replace(redirection, alike=alike, held={place / path for path in {*a, *b}})
        scripts = redirection.scripts_of(build, is_build=True) | redirection.scripts_of(worker)
        for at in list(scripts):
            # Where A and B differ, the script itself may be what is being compared.
            if (
                at.is_relative_to(place)
                and at not in alike
                and at.relative_to(place).as_posix() in revision.files
            ):
                self._own_scripts[revision.spec, at] = scripts.pop(at)
        return Recipe(revision, command, harness, redirection, scripts, settings.variables)

    def _needs_harness(self, side: int) -> bool:
        revision = self.revisions[side]
        if not self.settings.harness_is_implied:
            return self.settings.harness is not None
        if self.settings.workers[side]:
            return False
        # Their build makes a Swift program, and JavaScript alone gives it nothing to compile.
        is_javascript = holds_bundles(revision.files) and not holds_swift_algorithm(revision.files)
        return not (is_javascript or revision.kind == "package")

    def _look_for_uncommitted_edits(self, loaded: Sequence[Collection[str]]) -> None:
        with explaining_os_errors("look for uncommitted changes"):
            for side, build in enumerate(self.builds):
                self.shortfalls += map(
                    printable,
                    uncommitted_shortfalls(self.settings, side, self.revisions[side], build, loaded[side]),
                )

    def _look_for_unfetched_changes(self) -> None:
        """After the builds, which may fetch them."""
        a, b = self.revisions[0], self.revisions[-1]
        if not a.kind == b.kind == "commit":
            return
        changed = sorted({path for path, _ in a.files.items() ^ b.files.items()})
        self.unfetched = [
            path
            for path in changed
            if any(is_placeholder(build.revision_root / path) for build in self.builds)
        ]
        if not self.unfetched:
            return
        what = f"submodules or LFS files that were not fetched: {first_of(self.unfetched, 5)}"
        inside = tuple(f"{path}/" for path in self.unfetched)
        if all(
            path in self.unfetched or path.startswith(inside) or _NO_CODE.fullmatch(path) for path in changed
        ):
            raise OrefvalError(
                f"the code of A and B differs only in {what}. Both sides would run the same files. "
                "Fetch what each revision pins, with `git submodule update --init` and `git fetch` in the "
                "submodule, or install git-lfs."
            )
        self.warnings.append(printable(f"A and B also differ in {what}"))

    def _warnings(self) -> Iterator[str]:
        a, *others = self.revisions
        for b in others if not self.settings.has_two_implementations else ():
            if a.commit == b.commit:
                yield f"A and B are the same {a.kind}, so this run can show only that it agrees with itself"
            elif a.content == b.content:
                yield "A and B are different commits, but hold the same files"
        if behind := self.reports[-1].behind:
            yield (
                f"B is {counted(behind, 'commit')} behind A, and their changes count too. "
                f"For B's own, compare {a.spec}...{others[0].spec}"
            )
        yield from dict.fromkeys(warning for revision in self.revisions for warning in revision.warnings)
