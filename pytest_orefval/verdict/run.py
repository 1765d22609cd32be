"""The course of a run over a corpus, from its settings to its saved result."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, hash_of
from pytest_orefval.base.settings import (
    INVARIANTS,
    LOOP,
    Settings,
)
from pytest_orefval.base.text import Announce, first_of, printable
from pytest_orefval.compare.accept import rule_warning_lines
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.index import index_file
from pytest_orefval.corpus.routing import route, select, skipped_lines
from pytest_orefval.corpus.walk import walk
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.coverage.measure import NOT_ASKED_FOR, measure_coverage
from pytest_orefval.explain.inputs.contrasts import Inputs, study_run
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.hosts import HostPlan, plan_for_host
from pytest_orefval.replay.kept import StoreAccess, choose_sample
from pytest_orefval.replay.loop import HISTORY_KEYS
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import CoveredSpans
from pytest_orefval.verdict.judging import LanePlan
from pytest_orefval.verdict.merge import plan_digest
from pytest_orefval.verdict.recorder import InvariantObservation, Observation, Recorder
from pytest_orefval.verdict.rerun import rerun_options
from pytest_orefval.verdict.result import Result, Shard
from pytest_orefval.verdict.samples import sample_inputs
from pytest_orefval.verdict.tally import Tally
from pytest_orefval.verdict.trees.of_run import Trees


class Run:
    """Creating one only resolves the revisions. Then: `route`, `plan`, `start`, `add` each, `finish`."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._held = settings, ExitStack()
        rules = read_rules(settings)
        self.sides = sides = Sides(settings)
        self._held.callback(sides.close)
        self._limits = settings.dose_limits if sides.revisions[1:] else "off"
        self.result = Result(
            sides=sides.reports,
            corpus_records=0,
            strict=settings.strict,
            requires_coverage=settings.coverage == "require",
            has_limits=self._limits != "off",
            requires_limits=self._limits == "require",
            has_invariants=settings.invariants and len(sides.revisions) == 2,
            warnings=sides.warnings,
            inputs=Inputs() if sides.reports[1:] else None,
            planned=[],
            rules=rules,
            rerun=rerun_options(settings, sides.revisions),
            rerun_from=printable(str(Path.cwd())),
        )
        self.result.warnings += rule_warning_lines(rules)
        self.records: Sequence[Record] = ()
        """The plan."""
        self.pair: PairSetup | None = None
        """Once the sides are built."""
        self.findings: Recorder | None = None
        """Once the replay has begun."""
        self.store: StoreAccess | None = None
        self._wants_coverage = len(sides.revisions) == 2 and settings.coverage != "off"
        self._covered_by_side = (CoveredSpans(), CoveredSpans())
        self._began = time.time()
        self._trees = Trees(settings, self.result)
        self._held.callback(self._trees.close)

    def route(self, jobs: int, *, has_hosts: bool = False) -> list[Record]:
        """The records that our own filters select."""
        settings = self.settings
        index = (
            None if settings.no_cache else index_file(cache_folder(settings.cache, "index"), settings.corpus)
        )
        listing, is_shared = walk(settings.corpus), has_hosts or settings.shard is not None
        corpus = route(
            settings.corpus_root,
            listing.paths,
            settings.known_functions,
            jobs=jobs,
            index=index,
            with_digests=is_shared,
            exports=listing.exports,
        )
        if not corpus.records:
            advice = f"the corpus {settings.corpus} holds no records. Check --orefval-input."
            raise OrefvalError("\n".join([advice, *skipped_lines(corpus.skipped)]))
        self.result.broken_files = corpus.broken_files
        self.result.corpus_records, self.result.skipped = len(corpus.records), corpus.skipped
        by_function = Counter(record.function for record in corpus.records)
        self.result.corpus_functions = {name: by_function[name] for name in settings.known_functions}
        for option, wanted, found in (
            ("function", settings.functions, set(by_function)),
            ("timezone", settings.timezones, {record.timezone for record in corpus.records}),
        ):
            self.result.warnings += [
                printable(f"no record has the {option} {name}. The corpus has {first_of(sorted(found), 20)}")
                for name in wanted
                if name not in found
            ]
        return select(
            corpus.records, functions=settings.functions, timezones=settings.timezones, limit=settings.limit
        )

    def with_checks(self, records: Sequence[Record]) -> Sequence[Record]:
        """Each record, and after it the further items that the options give it."""
        checks = {function: [LOOP] for function in HISTORY_KEYS} if self.settings.loop else {}
        if self.settings.loop and not any(record.function in checks for record in records):
            self.result.unchecked.append(
                "There is no loop cycle, since no autosens or meal record is selected."
            )
        if self.result.has_invariants:
            checks["iob"] = list(INVARIANTS)
        if not checks:
            return records
        return [
            msgspec.structs.replace(record, check=check)
            for record in records
            for check in ("", *checks.get(record.function, ()))
        ]

    def shard_of(self, records: Sequence[Record]) -> Sequence[Record]:
        """This run's part of the plan. Dealt like cards, so that each shard gets the same mix."""
        if self.settings.shard is None or not records:
            return records
        number, of = self.settings.shard
        ordered = sorted(records, key=lambda record: (record.timezone, record.kind, record.file))
        content = hash_of([record.digest for record in ordered])
        self.result.shard = Shard(
            number, of, len(records), plan_digest(record.key for record in records), content
        )
        return ordered[number - 1 :: of]

    def plan(self, records: Sequence[Record]) -> None:
        """From here on, each of these records must get a result."""
        self.records = records
        self.result.planned = [sys.intern(record.key) for record in records]  # Outcomes share them.
        self.result.planned_checks = sum(bool(record.check) for record in records)
        require_known_zones(records)

    def start(self, announce: Announce) -> None:
        """Build the sides and see their workers start. Only then is an earlier tree emptied."""
        settings, result = self.settings, self.result
        zone = self.records[0].timezone if self.records else "UTC"
        samples = sample_inputs(settings, self.records)
        sides = self.sides.start(zone, announce, with_coverage=self._wants_coverage, samples=samples)
        result.unfetched = list(map(printable, self.sides.unfetched))
        self.pair = PairSetup(sides, settings.timeout, result.rules, settings.known_functions)
        if self.records:
            checked = choose_sample(self.records)
            self.store = StoreAccess.begin(settings, sides, self.sides.builds, checked, announce)
            findings = self._new_findings()
            self._trees.begin(self.sides, sides)
            self.findings = findings

    def lane_plan(
        self, records: Sequence[Record], batches: list[list[Record]], host: HostPlan | None
    ) -> LanePlan:
        assert self.pair is not None
        corpus, *trees = map(os.fsencode, (self.settings.corpus_root, *self.settings.trees))
        resumed = self._trees.resumed(records)
        strip = self.settings.strip
        checks = self._limits, self.result.has_invariants
        return LanePlan(self.pair, corpus, self.store, trees, strip, batches, resumed, host, *checks)

    def host_plan(self, moved_from: Path | None) -> HostPlan:
        return plan_for_host(self.settings, self.sides, moved_from)

    def add(self, finding: Observation | InvariantObservation) -> None:
        assert self.findings is not None
        self.result.doubtful += finding.doubtful
        if isinstance(finding, InvariantObservation):
            self.result.invariants.append(finding.outcome)
            return
        self._trees.write(finding)  # First, since a record that could not be written has no result.
        self.findings.add(finding)
        for covered, spans in zip(self._covered_by_side, finding.reached, strict=False):
            covered.add(spans)

    def finish(self, jobs: int) -> None:
        if (self.result.shard or self.result.search) and not self.records:
            # More shards than records, or only a search. `merge` must still find this one.
            self._new_findings().save()
        if self.findings is None:
            return
        with explaining_os_errors("read the changed files"):
            wanted = self._wants_coverage
            self.result.coverage = (
                measure_coverage(self.sides, self._covered_by_side) if wanted else NOT_ASKED_FOR
            )
        self.result.unchecked += self.sides.shortfalls
        if self.store:
            self.store.trim()
        if not (self.result.error or Tally.of(self.result).missing):
            self._trees.finish(jobs)
        self._study_inputs()
        self.findings.save()

    def close(self) -> None:
        self._held.close()

    def _study_inputs(self) -> None:
        inputs, shard = self.result.inputs, self.result.shard
        if inputs:
            outcomes, corpus = Tally.of(self.result).outcomes, self.settings.corpus_root
            study_run(
                inputs, outcomes, corpus, self.records, began=self._began, shards=shard.of if shard else None
            )

    def _new_findings(self) -> Recorder:
        findings = Recorder(self.result, self.settings.output if self.settings.saves_result else None)
        self._held.callback(findings.close)
        return findings
