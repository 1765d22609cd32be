"""A run's output trees, one for each side."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, lies_in
from pytest_orefval.base.marks import MANIFEST, TOOL_NAME
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import printable
from pytest_orefval.replay.fingerprint import worker_fingerprint
from pytest_orefval.replay.sides import Sides
from pytest_orefval.verdict.judging import Replayed, Setup
from pytest_orefval.verdict.result import Outcome, Result
from pytest_orefval.verdict.trees.envelope import DURATION, STATUSES, tree_status
from pytest_orefval.verdict.trees.manifest import (
    Counts,
    Hashes,
    Manifest,
    Options,
    Origin,
    Ours,
    Provenance,
    Tool,
)
from pytest_orefval.verdict.trees.writer import TreeWriter


class Trees:
    """Creating one changes nothing, and refuses folders that we must not empty."""

    def __init__(self, settings: Settings, result: Result) -> None:
        self._settings, self._result = settings, result
        self._started = time.time()
        self._heads: list[Ours] = []
        for tree in settings.trees:
            for folder in (*settings.sources, settings.cache, settings.project):
                if lies_in(folder, tree):
                    raise OrefvalError(f"the output tree {tree} holds {folder}. Name another folder for it.")
        if settings.trees and (clash := next((p for p in result.planned if p.lower() == MANIFEST), None)):
            raise OrefvalError(f"the record {clash} has the name of an output tree's manifest. Rename it.")
        with explaining_os_errors("read an earlier output tree"):
            self._writers = [TreeWriter(tree, resume=settings.resume) for tree in settings.trees]

    def begin(self, sides: Sides, setup: Setup) -> None:
        self._sides, self._setup = sides, setup
        planned = set(self._result.planned)
        with explaining_os_errors("prepare an output tree"):
            for number, writer in enumerate(self._writers):
                report = sides.reports[number]
                origin = Origin(
                    content=sides.revisions[number].content,
                    build=sides.builds[number].key,
                    worker=worker_fingerprint(setup.sides[number]),
                    runtime=report.runtime,
                    stripped=setup.masks if setup.strip else None,
                )
                writer.claim(origin)
                self._heads.append(
                    Ours(
                        revision=report.revision,
                        origin=origin,
                        corpus_records=self._result.corpus_records,
                        is_sample=report.is_sample,
                    )
                )
            for writer, head in zip(self._writers, self._heads, strict=True):
                writer.begin(head, planned)

    def resumed(self, paths: Sequence[str]) -> list[dict[str, Hashes]]:
        if not self._settings.resume:
            return []
        return [{path: tree.hashes[path] for path in paths if path in tree.hashes} for tree in self._writers]

    def write(self, replayed: Replayed) -> None:
        outcome = replayed.judgement.outcome
        for writer, envelope, status in zip(
            self._writers, replayed.envelopes, outcome.statuses, strict=False
        ):
            if envelope is not None:
                with explaining_os_errors(f"write to {writer.folder} (--resume goes on from here)"):
                    record_hash = replayed.record_hash if status in STATUSES else ""
                    writer.write(replayed.file, outcome.path, envelope, record_hash)

    def finish(self, jobs: int) -> None:
        """Only for a run in which every planned record got its result."""
        for number, writer in enumerate(self._writers):
            with explaining_os_errors(f"finish {writer.folder}"):
                writer.finish(self._manifest(number, jobs))

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    def _manifest(self, number: int, jobs: int) -> Manifest:
        settings, writer, ours = self._settings, self._writers[number], self._heads[number]
        revision, declared = self._sides.revisions[number], self._setup.sides[number].declared
        assert declared is not None
        ours.records = dict(sorted(writer.hashes.items()))
        finished = time.time()
        outcomes = {outcome.path: outcome for outcome in self._result.outcomes}.values()
        return Manifest(
            tool=Tool(TOOL_NAME, __version__),
            started_at=self._started,
            finished_at=finished,
            wall_seconds=round(finished - self._started, 3),
            input_root=printable(str(settings.corpus)),
            output_root=printable(str(writer.folder)),
            trio=Provenance(revision.head or revision.commit, revision.branch, revision.is_dirty),
            swift_version=declared.runtime if "swift" in declared.runtime.lower() else None,
            build_configuration=declared.build_configuration,
            options=Options(
                jobs, settings.resume, settings.limit, [*settings.functions], [*settings.timezones]
            ),
            counts=_counts(outcomes, number, sum(map(len, self._result.skipped.values()))),
            nondeterministic_keys=declared.nondeterministic_keys,
            nondeterministic_envelope_keys=[DURATION],
            orefval=ours,
        )


def _counts(outcomes: Iterable[Outcome], side: int, skipped: int) -> Counts:
    overall: Counter[str] = Counter()
    by_function: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(STATUSES, 0))
    by_timezone: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(STATUSES, 0))
    for outcome in outcomes:
        for counts in (overall, by_function[outcome.function], by_timezone[outcome.timezone]):
            counts[tree_status(outcome.statuses[side])] += 1
    return Counts(
        overall.total(),
        overall["ok"],
        overall["error"],
        overall["decodeError"],
        skipped,
        dict(sorted(by_function.items())),
        dict(sorted(by_timezone.items())),
    )
