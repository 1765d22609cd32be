"""A run goes from its settings to its saved result."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import msgspec

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import hash_of
from pytest_orefval.base.section import quoted
from pytest_orefval.base.settings import ALONE, REVIEW, TRIAL, Settings
from pytest_orefval.base.text import Announce, first_of, printable
from pytest_orefval.checks.interface import RunContext, checks_for, item_names
from pytest_orefval.checks.review import ReviewCheck
from pytest_orefval.checks.search import SearchCheck
from pytest_orefval.compare.accept import rule_warning_lines
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.imported import FILE_NAME, read_fidelity
from pytest_orefval.corpus.index import index_file
from pytest_orefval.corpus.records import load
from pytest_orefval.corpus.routing import route, select, skipped_lines
from pytest_orefval.corpus.walk import walk
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.explain.inputs.contrasts import Inputs, study_run
from pytest_orefval.explain.noise import noise_in, worth_replaying
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.hosts import HostPlan, plan_for_host
from pytest_orefval.replay.kept import StoreAccess, choose_sample
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import Ran
from pytest_orefval.search.found_folder import SYNTHETIC
from pytest_orefval.search.results import ORIGIN
from pytest_orefval.verdict.decision import Decision, decide
from pytest_orefval.verdict.judging import LanePlan
from pytest_orefval.verdict.merge import plan_digest
from pytest_orefval.verdict.recorder import Observation, Recorder
from pytest_orefval.verdict.rerun import rerun_options
from pytest_orefval.verdict.result import CorpusSize, Rerun, Result, Shard, Shortfall
from pytest_orefval.verdict.review_plan import (
    FIRST_ZONE,
    lies_outside,
    plan_synthetic,
    review_commands,
    trial_commands,
    write_synthetic,
)
from pytest_orefval.verdict.samples import sample_inputs
from pytest_orefval.verdict.trees.of_run import Trees


class Run:
    """Creating one only resolves the revisions. Then: `route`, `plan`, `start`, `add` each, `finish`."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._held = settings, ExitStack()
        rules, self._modes = read_rules(settings), dict(settings.checks) if settings.revisions[1:] else {}
        self._modes |= {TRIAL: ALONE} if settings.is_trial_alone else {}
        self.checks = checks_for(self._modes)
        for name, check in self.checks.items():
            if clash := {name, *item_names(check)}.intersection(settings.known_functions):
                raise OrefvalError(
                    f"--orefval-{name} names items `{min(clash)}`, and so does "
                    f"--orefval-known-function={min(clash)}."
                )
        self.sides = sides = Sides(settings)
        self._held.callback(sides.close)
        self.result = Result(
            sides=sides.reports,
            strict=settings.strict,
            rules=rules,
            checks=self.checks,
            inputs=Inputs() if sides.reports[1:] else None,
            rerun=Rerun(rerun_options(settings, sides.revisions), printable(str(Path.cwd()))),
            warnings=sides.warnings,
        )
        self.result.warnings += rule_warning_lines(rules)
        self.records: Sequence[Record] = ()
        """This is the plan."""
        self.pair: PairSetup | None = None
        """This is set once the sides are built."""
        self.recorder: Recorder | None = None
        """This is set once there is something to record."""
        self.store: StoreAccess | None = None
        self._ran = Ran()
        self._began = time.time()
        self._trees = Trees(settings, self.result)
        self._held.callback(self._trees.close)

    def route(self, jobs: int, *, has_hosts: bool = False, announce: Announce | None = None) -> list[Record]:
        """Return the records that our own filters select. With `announce`, a review may build the sides."""
        if self.result.is_trial_alone:
            return []
        if not isinstance(review := self.checks.get(REVIEW), ReviewCheck):
            return self._route_corpus(jobs, has_hosts=has_hosts)
        settings, (a, b) = self.settings, self.sides.revisions
        if has_hosts:
            raise OrefvalError("a review runs on this machine alone. Leave out --tx, or use shards.")
        if a.commit == b.commit and not settings.has_two_implementations:
            raise OrefvalError(
                f"there is nothing to review: A and B are both {a.description}. Name a branch that "
                "has changes. For one that is merged already, name both revisions: orefval review A B."
            )
        if announce:
            self.sides.start(
                FIRST_ZONE, announce, with_coverage=self._is_on("coverage"), samples=sample_inputs(settings)
            )
            review.is_outside = lies_outside(self.sides)
        review.has_corpus = settings.has_input or settings.corpus.exists()
        own = self._route_corpus(jobs, has_hosts=False) if review.has_corpus and not review.is_outside else []
        for name in ("loop", "invariants", "search", TRIAL) if review.is_outside else ():
            self.checks.pop(name, None)
            self._modes.pop(name, None)
        taken, corpus = {record.file for record in own}, self.result.corpus
        made = [
            each for each in plan_synthetic(settings, only_a_few=review.is_outside) if each.file not in taken
        ]
        review.made, review.seed = len(made), settings.seed
        review.command, review.public_command = review_commands(settings)
        review.trial_command, review.public_trial_command = trial_commands(settings)
        corpus.records, corpus.is_subset = corpus.records + len(made), review.has_corpus and review.is_outside
        corpus.functions = dict(Counter(corpus.functions) + Counter(record.function for record in made))
        self.result.rerun.made = [record.path for record in made]
        self.result.rerun.made_in = printable(str((settings.output / SYNTHETIC.name).absolute()))
        return [*own, *made]

    def _route_corpus(self, jobs: int, *, has_hosts: bool) -> list[Record]:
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
        by_function = Counter(record.function for record in corpus.records)
        self.result.corpus = CorpusSize(
            len(corpus.records),
            {name: by_function[name] for name in settings.known_functions},
            skipped=corpus.skipped,
            broken_files=corpus.broken_files,
            fidelity=read_fidelity(
                settings.corpus_root / path for path in listing.others if Path(path).name == FILE_NAME
            ),
        )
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
        """Return each record, after it the items that the checks give it, and last those that they make."""
        tables = [(check.ITEMS, check.passed_over(records)) for check in self.checks.values() if check.ITEMS]
        made = [record for check in self.checks.values() for record in check.made_items(self.settings)]
        if not tables:
            return [*records, *made] if made else records
        items = []
        for record in records:
            names = (
                name for table, but in tables if record not in but for name in table.get(record.function, ())
            )
            items += [record, *(msgspec.structs.replace(record, check=name) for name in names)]
        return [*items, *made]

    def shard_of(self, records: Sequence[Record]) -> Sequence[Record]:
        """Return this run's part of the plan. It is dealt like cards, so each shard gets the same mix."""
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

    def start(self, announce: Announce, *, own_items_from: Sequence[Record] | None = None) -> None:
        """Build the sides and see their workers start. Only then is an earlier tree emptied.

        If a check has items of its own, `own_items_from` are the records that they start from.
        """
        settings, result = self.settings, self.result
        zone = self.records[0].timezone if self.records else "UTC"
        samples = sample_inputs(settings, self.records or own_items_from or ())
        sides = self.sides.started or self.sides.start(
            zone, announce, with_coverage=self._is_on("coverage"), samples=samples
        )
        if isinstance(review := self.checks.get(REVIEW), ReviewCheck):
            write_synthetic(settings, self.records, only_a_few=review.is_outside)
        result.unfetched = list(map(printable, self.sides.unfetched))
        self.pair = PairSetup(
            sides, settings.timeout, result.rules, settings.known_functions, self._is_on("dose-limits")
        )
        recorder = self._new_recorder() if self.records or own_items_from is not None else None
        if self.records:
            checked = choose_sample(self.records)
            self.store = StoreAccess.begin(settings, sides, self.sides.builds, checked, announce)
            self._trees.begin(self.sides, sides)
        self.recorder = recorder

    def context(self, jobs: int, announce: Announce) -> RunContext:
        assert self.pair is not None
        return RunContext(
            self.settings,
            self.sides,
            self.pair,
            self._ran,
            jobs,
            announce,
            lambda judgement: self.recorder.add(Observation(judgement)) if self.recorder else None,
            self.records,
            self.result.evidence,
            self._worst_finding,
        )

    def _worst_finding(self) -> tuple[Path, bool] | None:
        search = self.checks.get(ORIGIN)
        return search.lender() if isinstance(search, SearchCheck) else None

    def lane_plan(
        self, records: Sequence[Record], batches: list[list[Record]], host: HostPlan | None
    ) -> LanePlan:
        assert self.pair is not None
        corpus, *trees = map(os.fsencode, (self.settings.corpus_root, *self.settings.trees))
        resumed, strip = self._trees.resumed(records), self.settings.strip
        # A lane needs the fields of a check only if that made its items.
        checks = {
            name: msgspec.json.encode(check if check.MADE_ITEMS else type(check)(check.mode))
            for name, check in self.checks.items()
        }
        return LanePlan(self.pair, corpus, self.store, trees, strip, batches, resumed, host, checks)

    def host_plan(self, moved_from: Path | None) -> HostPlan:
        return plan_for_host(self.settings, self.sides, moved_from)

    def add(self, observation: Observation) -> None:
        assert self.recorder is not None
        if observation.envelopes:
            self._trees.write(observation)  # A record that could not be written must have no result.
        self.recorder.add(observation)
        self._ran.absorb(observation.covered)

    def look_for_noise(self) -> None:
        """This adds to the result, but never changes its verdict."""
        if not (self.recorder and self.pair and self.pair.sides[1:]):
            return
        chosen = {outcome.key: outcome for outcome in worth_replaying(self.result.evidence().differing)}
        records = [each for each, key in zip(self.records, self.result.planned, strict=True) if key in chosen]
        try:
            with Replayer(self.pair.sides, self.pair.timeout) as replayer:
                for _, of_zone in groupby(sorted(records, key=_zone), key=_zone):
                    batch = [load(self.settings.corpus_root, record) for record in of_zone]
                    for entry, again in zip(batch, replayer.replay(batch), strict=True):
                        first = self.recorder.judgement(chosen[entry.record.key]).answers
                        self.result.noise.absorb(noise_in(self.pair.sides, entry, first, again))
        except (OrefvalError, KeyboardInterrupt) as error:
            why = str(error) or "interrupted"
            self.result.warnings.append(printable(f"the check for noise stopped early: {why}"))
        for letter in {each.side for each in self.result.noise.keys}:
            if self.store:
                self.store.forget("AB".index(letter))  # The next run would trip over its answers.

    def finish(self, jobs: int) -> Decision:
        result = self.result
        if self.recorder is None:
            if result.shard and not self.records:
                # There are more shards than records, and `merge` must still find this one.
                self._new_recorder().save(decide(result))
            return decide(result)
        for check in self.checks.values():
            check.finish(self.context(jobs, lambda _: None))
        result.shortfalls += map(Shortfall, (*self.sides.shortfalls, *self._functions_without_records()))
        if self.store:
            self.store.trim()
        if self.records and not (result.error or result.missing()):
            self._trees.finish(jobs)
        decision = decide(result)
        if result.inputs:
            shards, corpus = result.shard.of if result.shard else None, self.settings.corpus_root
            outcomes = decision.evidence.planned
            study_run(result.inputs, outcomes, corpus, self.records, began=self._began, shards=shards)
        self.recorder.save(decision)
        return decision

    def close(self) -> None:
        self._held.close()

    def _is_on(self, check: str) -> bool:
        return self._modes.get(check, "off") != "off"

    def _functions_without_records(self) -> Iterator[str]:
        tried = {function for check in self.checks.values() for function in check.tries_by_function()}
        for function in self.settings.functions if self.checks else ():
            if not (self.result.corpus.functions.get(function) or function in tried):
                yield f"No record has the selected function {quoted(function)}: add some, or leave it out."

    def _new_recorder(self) -> Recorder:
        recorder = Recorder(self.result, self.settings.output if self.settings.saves_result else None)
        self._held.callback(recorder.close)
        return recorder


def _zone(record: Record) -> str:
    return record.timezone
