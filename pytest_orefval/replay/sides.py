"""From the revisions that the user named to workers that are ready to replay."""

from collections.abc import Callable, Iterator
from contextlib import closing

import msgspec

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.resources import SAMPLE_MARK
from pytest_orefval.base.settings import DEFAULT_BUILD, DEFAULT_CORPUS, DEFAULT_OUTPUT, Settings
from pytest_orefval.base.text import printable
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.replay.fingerprint import sources_fingerprint
from pytest_orefval.replay.worker_choice import choose_side
from pytest_orefval.revisions.builds import Build, Builder, Recipe
from pytest_orefval.revisions.harness import Harness
from pytest_orefval.revisions.layouts import holds_bundles, holds_swift_algorithm
from pytest_orefval.revisions.resolve import Resolver
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.verdict.result import SideReport

Announce = Callable[[str], None]


class Sides:
    """Creating one resolves the revisions."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._never_copied = (settings.corpus, *settings.written)
        resolver = Resolver(settings.repo, settings.project, self._never_copied)
        # Once each, so that a branch that moves meanwhile still equals itself.
        resolved = {spec: resolver.resolve(spec) for spec in dict.fromkeys(settings.revisions)}
        self.revisions = [resolved[spec] for spec in settings.revisions]
        self.reports = [
            SideReport(printable(rev.spec), name, rev.commit, rev.branch, printable(rev.description))
            for rev, name in zip(self.revisions, settings.names, strict=True)
        ]
        self.warnings = list(map(printable, self._warnings()))
        self.builds: list[Build] = []

    def start(self, zone: str, announce: Announce) -> list[Side]:
        """Build each side, and see its worker start in `zone`."""
        self.builds = self.build(announce)
        sides = []
        for letter, revision, report, build in zip(
            "AB", self.revisions, self.reports, self.builds, strict=False
        ):
            label = f"{letter} ({report.revision})" if len(self.revisions) > 1 else report.revision
            side = choose_side(label, build, revision.paths, self._settings.worker)
            with closing(open_engine(side, zone, self._settings.timeout)) as engine:
                declared = engine.declaration()
            report.worker, report.runtime = printable(side.worker), declared.runtime
            report.sources = sources_fingerprint(side, build)
            report.nondeterministic_keys = declared.nondeterministic_keys
            report.is_sample = (build.revision_root / SAMPLE_MARK).exists()
            sides.append(msgspec.structs.replace(side, declared=declared))
        return sides

    def build(self, announce: Announce) -> list[Build]:
        settings = self._settings
        harnessed = list(map(self._needs_harness, self.revisions))
        harness = None
        if settings.harness and any(harnessed):
            # Their usual corpus has 17 GB, and is no part of the build even when another is replayed.
            leave_out = (
                *self._never_copied,
                settings.harness / DEFAULT_CORPUS,
                settings.harness / DEFAULT_OUTPUT,
            )
            harness = Harness.take(settings.harness, settings.repo, leave_out)
        usual_build = DEFAULT_BUILD if settings.harness_is_implied else None
        recipes = [
            Recipe(revision, settings.build or usual_build, harness)
            if needs
            else Recipe(revision, settings.build)
            for revision, needs in zip(self.revisions, harnessed, strict=True)
        ]
        return Builder(cache_folder(settings.cache, "builds"), announce).build(recipes)

    def _needs_harness(self, revision: Revision) -> bool:
        if not self._settings.harness_is_implied:
            return self._settings.harness is not None
        # Their build makes a Swift program, and JavaScript alone gives it nothing to compile.
        is_javascript = holds_bundles(revision.paths) and not holds_swift_algorithm(revision.paths)
        return not (is_javascript or revision.kind == "package")

    def _warnings(self) -> Iterator[str]:
        a, *others = self.revisions
        for b in others:
            if a.commit == b.commit:
                yield f"A and B are the same {a.kind}, so this run can show only that it agrees with itself"
            elif a.content == b.content:
                yield "A and B are different commits, but hold the same files"
        yield from dict.fromkeys(warning for revision in self.revisions for warning in revision.warnings)
