"""A run's output trees, one for each side."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.marks import MANIFEST, TOOL_NAME
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import printable
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.answer import STATUSES
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.fingerprint import worker_fingerprint
from pytest_orefval.replay.sides import Sides
from pytest_orefval.revisions.builds import Build
from pytest_orefval.verdict.recorder import Observation
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.trees.envelope import DURATION, tree_status
from pytest_orefval.verdict.trees.manifest import (
    Counts,
    Hashes,
    Ledger,
    Manifest,
    Options,
    Origin,
    Provenance,
    Tool,
)
from pytest_orefval.verdict.trees.rerun import options_of_side
from pytest_orefval.verdict.trees.superseded import earlier_trees, reinstate
from pytest_orefval.verdict.trees.writer import TreeWriter


class Trees:
    def __init__(self, settings: Settings, result: Result) -> None:
        self._settings, self._result = settings, result
        self._started = time.time()
        self._ledgers: list[Ledger] = []
        self._writers = [TreeWriter(tree, resume=settings.resume) for tree in settings.trees]

    def begin(self, sides: Sides, started: Sequence[Side]) -> None:
        self._revisions, self._started_sides, result = sides.revisions, started, self._result
        if self._writers and (clash := next((p for p in result.planned if p.lower() == MANIFEST), None)):
            raise OrefvalError(f"the record {clash} has the name of an output tree's manifest. Rename it.")
        stripped = masks_in_force(started) if self._settings.strip else None
        with explaining_os_errors("prepare an output tree"):
            for tree in earlier_trees(self._settings):
                number = self._settings.names.index(tree.name)
                reinstate(tree, _origin(sides.builds[number], started[number], stripped))
            for writer, report, build, side in zip(
                self._writers, sides.reports, sides.builds, started, strict=False
            ):
                origin = _origin(build, side, stripped)
                result.warnings += map(printable, filter(None, [writer.claim(origin, build.environment)]))
                self._ledgers.append(
                    Ledger(
                        revision=report.revision,
                        origin=origin,
                        corpus_records=result.corpus.records,
                        broken_files=result.corpus.broken_files,
                        is_sample=report.is_sample,
                        options=options_of_side(result.rerun.options, "ab"[len(self._ledgers)]),
                    )
                )
            for writer, ledger in zip(self._writers, self._ledgers, strict=True):
                writer.begin(ledger, set(result.planned))

    def resumed(self, records: Sequence[Record]) -> list[dict[str, Hashes]]:
        if not self._settings.resume:
            return []
        paths = [record.path for record in records]
        return [{path: tree.hashes[path] for path in paths if path in tree.hashes} for tree in self._writers]

    def write(self, observation: Observation) -> None:
        assert observation.judgement is not None
        outcome = observation.judgement.outcome
        for writer, envelope, status in zip(
            self._writers, observation.envelopes, outcome.statuses, strict=False
        ):
            if envelope is not None:
                with explaining_os_errors(f"write to {writer.folder} (--resume goes on from here)"):
                    record_hash = observation.record_hash if status in STATUSES else ""
                    writer.write(observation.file, outcome.path, envelope, record_hash)

    def finish(self, jobs: int) -> None:
        """Every planned record must have got its result."""
        for number, writer in enumerate(self._writers):
            with explaining_os_errors(f"finish {writer.folder}"):
                writer.finish(self._manifest(number, jobs))

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    def _manifest(self, number: int, jobs: int) -> Manifest:
        settings, writer, ledger = self._settings, self._writers[number], self._ledgers[number]
        revision, declared = self._revisions[number], self._started_sides[number].declared
        assert declared is not None
        ledger.records = dict(sorted(writer.hashes.items()))
        finished = time.time()
        outcomes = {outcome.path: outcome for outcome in self._result.outcomes if not outcome.origin}.values()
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
            counts=_counts(outcomes, number, sum(map(len, self._result.corpus.skipped.values()))),
            nondeterministic_keys=declared.nondeterministic_keys,
            nondeterministic_envelope_keys=[DURATION],
            orefval=ledger,
        )


def _origin(build: Build, side: Side, stripped: dict[str, list[str]] | None) -> Origin:
    assert side.declared is not None
    recipe, worker, runtime = build.recipe, worker_fingerprint(side), side.declared.runtime
    return Origin(
        recipe.revision.content, recipe.key, worker, runtime, stripped, build.products, build.environment.id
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
