"""One lane's records through each side to their findings. This is what runs in each xdist worker."""

import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.base.settings import INVARIANTS, LOOP
from pytest_orefval.checks.invariants.checker import InvariantChecker
from pytest_orefval.compare.judgement import add_breaches, judge_input, judge_record
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.records import load
from pytest_orefval.explain.inputs.constants import ConstantsWatch
from pytest_orefval.oref.anomalies import anomalies_in
from pytest_orefval.oref.dosing_inputs import DosingInputs
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.hosts import HostPlan, start_on_host
from pytest_orefval.replay.kept import KeptAnswers, StoreAccess
from pytest_orefval.replay.loop import Cycle
from pytest_orefval.replay.replayer import Replayer, Running
from pytest_orefval.replay.spans import CoveredSpans, Spans, spans_of, together
from pytest_orefval.verdict.recorder import InvariantObservation, Observation
from pytest_orefval.verdict.survey import Variety
from pytest_orefval.verdict.trees.envelope import answer_in, enveloped
from pytest_orefval.verdict.trees.manifest import Hashes

_NO_PAYLOAD = "Trio logs no payload for a match, and `orefval import` leaves such records out"


class LanePlan(msgspec.Struct, frozen=True):
    """What the controller settled, for a process that replays some of the run's records."""

    pair: PairSetup
    corpus: bytes
    store: StoreAccess | None
    trees: list[bytes]
    """A folder for each side, or none."""
    strip: bool
    batches: list[list[Record]]
    """Records that are replayed together. Any other goes alone."""
    resumed: list[dict[str, Hashes]]
    """For each tree, the envelopes that it already has."""
    host: HostPlan | None
    dose_limits: str
    has_invariants: bool


class LaneJudge:
    def __init__(self, plan: LanePlan, running: Running | None = None) -> None:
        self._running = running
        self._plan, self._masks = plan, masks_in_force(plan.pair.sides)
        self._corpus = Path(os.fsdecode(plan.corpus))
        self._batch_of = {record: batch for batch in plan.batches for record in batch}
        self._ahead: dict[Record, Observation | InvariantObservation] = {}
        self._invariants = InvariantChecker(self._masks.get("iob", ()))
        self._variety = Variety()
        self._covered_by_side = [CoveredSpans() for side in plan.pair.sides if side.gives_coverage]
        self._constants = ConstantsWatch()
        self._held = ExitStack()
        self._replayer: Replayer | None = None
        self._loaded: Input | None = None

    def judge(self, record: Record) -> Observation | InvariantObservation:
        """Raises OrefvalError when a safety rail breaks."""
        if record not in self._ahead:
            batch = self._batch_of.get(record, [record])
            rest = batch[batch.index(record) :]
            try:
                self._ahead.update(zip(rest, self._replay(rest), strict=True))
            except OrefvalError as error:
                raise (
                    OrefvalError(f"on the host {platform.node()}: {error}") if self._plan.host else error
                ) from None
        return self._ahead.pop(record)

    def has_kept(self, record: Record) -> bool:
        """Whether both sides' answers are kept. A record that cannot be read is left to `judge`."""
        if record.check or self._plan.resumed:
            return False
        with suppress(OrefvalError):
            self._replayer = self._replayer or self._start(record)
            # A record with kept answers passed the check of its depth when it was replayed.
            if self._replayer.has_kept(entry := load(self._corpus, record, exact_depth=False)):
                self._loaded = entry
                return True
        return False

    def objection(self, finding: Observation) -> str:
        """Why its item fails. Empty if it passes."""
        judgement = finding.judgement
        breach = judgement.outcome.breach() if self._plan.dose_limits == "require" else ""
        return "\n".join(filter(None, (breach, judgement.message)))

    def close(self) -> None:
        self._held.close()

    def _start(self, first: Record) -> Replayer:
        sides, store = self._plan.pair.sides, self._plan.store
        if self._plan.host:
            settings, sides, builds = start_on_host(self._plan.host, sides, first.timezone, self._held)
            self._corpus = settings.corpus_root
            store = store and StoreAccess.begin(settings, sides, builds, {first.path, *store.sample})
        kept = (
            [KeptAnswers(*each, store, _differences) for each in zip(sides, store.side_keys, strict=True)]
            if store
            else []
        )
        return self._held.enter_context(
            Replayer(sides, self._plan.pair.timeout, kept=kept, running=self._running)
        )

    def _replay(self, records: Sequence[Record]) -> Iterator[Observation | InvariantObservation]:
        self._replayer = self._replayer or self._start(records[0])
        loaded, self._loaded = self._loaded, None
        entries = [
            loaded if loaded and loaded.record is each else load(self._corpus, each) for each in records
        ]
        plain = self._compare(self._replayer, [entry for entry in entries if not entry.record.check])
        held = self._invariants.check(self._replayer, [e for e in entries if e.record.check in INVARIANTS])
        for entry in entries:
            # With each item, since a selection may hold any one of a record's.
            doubtful = anomalies_in(entry) if self._plan.has_invariants else ()
            if entry.record.check in INVARIANTS:
                yield InvariantObservation(next(held), doubtful)
            else:
                finding = self._cycle(self._replayer, entry) if entry.record.check == LOOP else next(plain)
                yield msgspec.structs.replace(finding, doubtful=doubtful) if doubtful else finding

    def _cycle(self, replayer: Replayer, entry: Input) -> Observation:
        cycle = Cycle(entry)
        inputs, calls = zip(*(cycle.run(partial(replayer.ask, side)) for side in range(2)), strict=True)
        answers = [msgspec.structs.replace(each[-1], coverage=b"") for each in calls]
        judgement = judge_input(cycle.dosing_input, answers, self._masks, self._plan.pair.rules)
        if self._plan.dose_limits != "off":
            add_breaches(judgement, answers, list(map(DosingInputs, inputs)))
        every_answer = [answer for each in calls for answer in each]
        judgement.outcome = msgspec.structs.replace(
            judgement.outcome,
            check=LOOP,
            sources=tuple(answer.source for answer in every_answer),
            seconds=round(sum(answer.seconds for answer in every_answer if answer.is_fresh), 6),
        )
        # What ran on the way to a failure was not compared.
        return Observation(judgement, reached=() if judgement.outcome.failed else self._newly_reached(calls))

    def _compare(self, replayer: Replayer, batch: Sequence[Input]) -> Iterator[Observation]:
        if not batch:
            return iter(())
        known = [[self._from_tree(side, entry) for entry in batch] for side in range(len(self._plan.resumed))]
        findings = map(self._finding, batch, replayer.replay(batch, known=known))
        return map(self._with_settings, batch, findings) if self._plan.pair.sides[1:] else findings

    def _with_settings(self, entry: Input, finding: Observation) -> Observation:
        return msgspec.structs.replace(finding, constants=self._constants.news(entry))

    def _finding(self, entry: Input, answers: Sequence[Answer]) -> Observation:
        plan, record = self._plan, entry.record
        masked = self._masks.get(record.function, [])
        reached = self._newly_reached([[answer] for answer in answers])
        answers = [msgspec.structs.replace(answer, coverage=b"") for answer in answers]
        envelopes: list[bytes | None] = []
        if plan.trees:
            written = [
                (each, None)
                if each.source == "resumed"
                else enveloped(entry.content, each, masked if plan.strip else None)
                for each in answers
            ]
            answers, envelopes = [answer for answer, _ in written], [envelope for _, envelope in written]
        if not any(answer.is_ok for answer in answers) and not payload_of(entry):
            answers = [answer.with_advice(_NO_PAYLOAD) for answer in answers]
        judgement = judge_input(
            entry, answers, self._masks, plan.pair.rules, limits=plan.dose_limits != "off"
        )
        seconds = [answer.seconds if answer.is_fresh else 0.0 for answer in answers]
        judgement.outcome = msgspec.structs.replace(
            judgement.outcome,
            sources=tuple(answer.source for answer in answers),
            seconds=round(sum(seconds), 6),
        )
        kinds: tuple[str, ...] = ()
        timing = None
        if answers[1:]:
            kinds = self._variety.news(record.function, answers, masked)
            if min(seconds) > 0 and not judgement.outcome.failed:
                timing = (answers[0].process, answers[1].process), round(seconds[1] / seconds[0], 5)
        finding = Observation(judgement, kinds, timing, reached=reached)
        if not plan.trees:
            return finding
        return msgspec.structs.replace(
            finding, file=record.file, record_hash=entry.content_hash, envelopes=envelopes
        )

    def _newly_reached(self, calls: Sequence[Sequence[Answer]]) -> tuple[Spans, ...]:
        """Soon nearly always nothing, so that the controller has no more to do for a larger corpus."""
        if len(self._covered_by_side) < 2:
            return ()
        news = tuple(
            covered.add(together([spans_of(answer.coverage) for answer in answers]))
            for covered, answers in zip(self._covered_by_side, calls, strict=True)
        )
        return news if any(news) else ()

    def _from_tree(self, side: int, entry: Input) -> Answer | None:
        hashes = self._plan.resumed[side].get(entry.record.path)
        if hashes is not None and hashes.record == entry.content_hash:
            with suppress(OSError):
                envelope = Path(
                    os.fsdecode(self._plan.trees[side]), os.fsdecode(entry.record.file)
                ).read_bytes()
                if short_hash(envelope) == hashes.envelope:
                    return answer_in(envelope)
        return None


def _differences(side: Side, record: Record, old: Answer, new: Answer) -> Sequence[str]:
    outcome = judge_record(record, (old, new), side.nondeterministic_keys).outcome
    return outcome.statuses[1:] if outcome.failed else outcome.keys
