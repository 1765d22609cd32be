"""The course of a run, from settings to saved result. It knows nothing of pytest."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import first_of, printable
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.corpus.index import index_file
from pytest_orefval.corpus.records import Record, load
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.selection import select
from pytest_orefval.corpus.walk import walk
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.investigate.noise import look_for_noise
from pytest_orefval.replay.hosts import HostPlan, plan_for_host
from pytest_orefval.replay.kept import choose_sample, open_keeping
from pytest_orefval.replay.sides import Announce, Sides
from pytest_orefval.report.report_files import ReportFiles
from pytest_orefval.report.terminal import skipped_lines
from pytest_orefval.verdict.findings import Findings, report_file
from pytest_orefval.verdict.judging import Replayed, Setup, Share
from pytest_orefval.verdict.merge import plan_digest
from pytest_orefval.verdict.rerun import rerun_options
from pytest_orefval.verdict.result import Result, Shard, Tally
from pytest_orefval.verdict.trees.of_run import Trees
from pytest_orefval.verdict.trees.writer import short_hash


class OutputInCorpusError(OrefvalError):
    def __init__(self, output: Path, corpus: Path) -> None:
        super().__init__(
            f"{output} lies in the corpus {corpus}, where it could overwrite a record or be read as one. "
            "Put reports (--orefval-output, --junitxml and the like) and --orefval-cache outside it."
        )
        self.output = output


class Job:
    """Creating one resolves the revisions. Then: `route`, `plan`, `prepare`, `record` each, `finish`."""

    def __init__(self, settings: Settings, *, is_dry_run: bool = False) -> None:
        self.settings = settings
        self.reports = ReportFiles(settings.markdown, settings.html)
        if settings.is_comparison and not is_dry_run:
            # It would outlast a set-up error, and pass for this run's.
            earlier = report_file(settings.output, "result", settings.names)
            if earlier.exists():
                earlier.unlink()
        listing = walk(settings.corpus)
        for path in settings.written:
            if listing.holds(path):
                raise OutputInCorpusError(path, settings.corpus)
        if not is_dry_run:
            self.reports.begin([settings.accept, *settings.report_files, *settings.trees], settings.output)
        rules = read_rules(settings.accept, settings.known_functions) if settings.accept else []
        self._unrouted = listing.paths
        self._sides = Sides(settings)
        self.result = Result(
            sides=self._sides.reports,
            corpus_records=0,
            warnings=self._sides.warnings,
            planned=[],
            rules=rules,
            rerun=rerun_options(settings, self._sides.revisions),
        )
        self.findings: Findings | None = None
        """None until the replay has begun."""
        self._trees: Trees | None = None
        self._setup: Setup | None = None
        self._plan: Sequence[Record] = ()
        self._hashes: dict[bytes, str] = {}

    def route(self, jobs: int) -> list[Record]:
        """The records that our own filters select."""
        settings = self.settings
        index = (
            None if settings.no_cache else index_file(cache_folder(settings.cache, "index"), settings.corpus)
        )
        paths, self._unrouted = self._unrouted, []
        corpus = route(settings.corpus, paths, settings.known_functions, jobs=jobs, index=index)
        if not corpus.records:
            advice = f"the corpus {settings.corpus} holds no records. Check --orefval-input."
            raise OrefvalError("\n".join([advice, *skipped_lines(corpus.skipped)]))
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

    def shard_of(self, records: Sequence[Record]) -> Sequence[Record]:
        """This run's part of the plan. Dealt like cards, so that each shard gets the same mix."""
        if self.settings.shard is None or not records:
            return records
        number, of = self.settings.shard
        self.result.shard = Shard(number, of, len(records), plan_digest(record.path for record in records))
        return sorted(records, key=lambda r: (r.timezone, r.function, r.file))[number - 1 :: of]

    def plan(self, records: Sequence[Record]) -> None:
        """From here on, each of these records must get a result."""
        self._plan = records
        self.result.planned = [sys.intern(record.path) for record in records]  # Outcomes share them.
        require_known_zones(records)

    def prepare(self, announce: Announce) -> Setup:
        """Build the sides and see their workers start. Only then is an earlier tree emptied."""
        settings = self.settings
        self._trees = Trees(settings, self.result)
        sides = self._sides.start(self._plan[0].timezone, announce)
        keeping = open_keeping(settings, sides, self._sides.builds, choose_sample(self.result.planned))
        corpus, *trees = map(os.fsencode, (settings.corpus, *settings.trees))
        setup = Setup(corpus, sides, settings.timeout, trees, settings.strip, keeping, self.result.rules)
        findings = Findings(self.result, settings.output if settings.is_comparison else None)
        try:
            self._trees.begin(self._sides, setup)
        except BaseException:
            findings.close()
            raise
        self.findings, self._setup = findings, setup
        return setup

    def share_of(self, records: Sequence[Record], batches: list[list[Record]]) -> Share:
        return Share(batches, self._trees.resumed([record.path for record in records]) if self._trees else [])

    def for_host(
        self, records: Sequence[Record], moved_from: Path | None
    ) -> tuple[HostPlan, dict[bytes, str]]:
        """What another machine must build, and the hash that each of its records must have."""
        for record in records:
            if record.file not in self._hashes:
                self._hashes[record.file] = short_hash(load(self.settings.corpus, record))
        hashes = {record.file: self._hashes[record.file] for record in records}
        return plan_for_host(self.settings, self._sides, moved_from), hashes

    def record(self, replayed: Replayed) -> None:
        assert self.findings is not None
        assert self._trees is not None
        # The tree first: a record that could not be written has no result.
        self._trees.write(replayed)
        self.findings.add(replayed.judgement)

    def look_for_noise(self) -> None:
        if self.findings and self._setup and self.settings.is_comparison:
            look_for_noise(self._setup, self._plan, self.findings)

    def finish(self, jobs: int) -> None:
        if self.result.shard and not self.result.planned:
            # More shards than records. `merge` must still find this one.
            self.findings = Findings(self.result, self.settings.output)
            self.findings.save()
        if self.findings is None or self._trees is None:
            return
        if self._setup and self._setup.keeping:
            self._setup.keeping.trim()
        if not (self.result.error or Tally.of(self.result).missing):
            self._trees.finish(jobs)
        self.findings.save()

    def close(self) -> None:
        for holder in (self.findings, self._trees):
            if holder is not None:
                holder.close()
