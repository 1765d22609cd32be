"""Each xdist worker runs this, to take one lane's items through both sides."""

import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.checks.evidence import CheckedItem, ItemResult
from pytest_orefval.checks.interface import Compared, Lived, check_named, item_names
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.repeatability import varying_keys
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.records import load
from pytest_orefval.explain.inputs.constants import ConstantsWatch
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer, cost_of
from pytest_orefval.replay.hosts import HostPlan, start_on_host
from pytest_orefval.replay.kept import KeptAnswers, StoreAccess
from pytest_orefval.replay.replayer import Replayer, Running
from pytest_orefval.replay.spans import Ran, Spans, spans_of, together
from pytest_orefval.verdict.recorder import Observation
from pytest_orefval.verdict.survey import Variety
from pytest_orefval.verdict.trees.envelope import answer_in, enveloped
from pytest_orefval.verdict.trees.manifest import Hashes

_NO_PAYLOAD = "Trio logs no payload for a match, and `orefval import` leaves such records out"
_PASSED = ItemResult()


class LanePlan(msgspec.Struct, frozen=True):
    """The controller settled this, for a process that replays some of the run's records."""

    pair: PairSetup
    corpus: bytes
    store: StoreAccess | None
    trees: list[bytes]
    """Each side has a folder, or neither has."""
    strip: bool
    batches: list[list[Record]]
    """These records are replayed together. Any other goes alone."""
    resumed: list[dict[str, Hashes]]
    """Each tree already has these envelopes."""
    host: HostPlan | None
    checks: dict[str, bytes]
    """Each check is here as JSON."""


class LaneJudge:
    def __init__(self, plan: LanePlan, running: Running | None = None) -> None:
        self._running = running
        self._plan, self._masks = plan, plan.pair.masks
        self._corpus = Path(os.fsdecode(plan.corpus))
        self._batch_of = {record: batch for batch in plan.batches for record in batch}
        self._ahead: dict[Record, Observation] = {}
        self._checks = {
            name: msgspec.json.decode(each, type=check_named(name)) for name, each in plan.checks.items()
        }
        self._variety = Variety()
        self._ran = Ran() if sum(side.gives_coverage for side in plan.pair.sides) > 1 else None
        self._constants = ConstantsWatch()
        self._held = ExitStack()
        self._replayer: Replayer | None = None
        self._loaded: Input | None = None

    def judge(self, record: Record) -> Observation:
        """This raises OrefvalError when a safety rail breaks."""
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
        """Say whether both sides' answers are kept. A record that cannot be read is left to `judge`."""
        if record.check or self._plan.resumed:
            return False
        with suppress(OrefvalError):
            self._replayer = self._replayer or self._start(record)
            # A record with kept answers passed the check of its depth when it was replayed.
            if self._replayer.has_kept(entry := load(self._corpus, record, exact_depth=False)):
                self._loaded = entry
                return True
        return False

    def result_of(self, observation: Observation) -> ItemResult:
        if observation.item:
            return observation.item.result
        judgement = observation.judgement
        assert judgement is not None
        objections = (check.objection(judgement.outcome) for check in self._checks.values())
        message = "\n".join(filter(None, (*objections, judgement.message)))
        return ItemResult("failed", message) if message else _PASSED

    def close(self) -> None:
        self._held.close()

    def _start(self, first: Record) -> Replayer:
        sides, store = self._plan.pair.sides, self._plan.store
        if self._plan.host:
            settings, sides, builds = start_on_host(self._plan.host, sides, first.timezone, self._held)
            self._corpus = settings.corpus_root
            store = store and StoreAccess.begin(settings, sides, builds, {first.path, *store.sample})
        kept = (
            [KeptAnswers(*each, store, varying_keys) for each in zip(sides, store.side_keys, strict=True)]
            if store
            else []
        )
        return self._held.enter_context(
            Replayer(sides, self._plan.pair.timeout, kept=kept, running=self._running)
        )

    def _replay(self, records: Sequence[Record]) -> Iterator[Observation]:
        replayer = self._replayer = self._replayer or self._start(records[0])
        loaded, self._loaded = self._loaded, None
        entries = [
            loaded if loaded and loaded.record is each else load(self._corpus, each) for each in records
        ]
        running = {"": self._compare(replayer, [entry for entry in entries if not entry.record.check])}
        for check in self._checks.values():
            if (names := item_names(check)) and (
                own := [each for each in entries if each.record.check in names]
            ):
                replies = map(self._of_check, check.run_items(own, replayer, self._plan.pair))
                running |= dict.fromkeys(names, replies)
        for entry in entries:
            observation = next(running[entry.record.check])
            # Each item carries them, since a selection may hold any one of a record's.
            for name, check in self._checks.items():
                if notes := check.note_on(entry):
                    observation.notes[name] = list(notes)
            yield observation

    def _of_check(self, reply: CheckedItem | Compared | Lived) -> Observation:
        if isinstance(reply, CheckedItem):
            return Observation(item=reply)
        if isinstance(reply, Lived):
            ran = [self._spans(calls) for calls in (reply.calls, reply.parting_calls)] if self._ran else []
            covered = self._ran.absorb([*ran[0], *ran[1]]) if self._ran and reply.item.passed else ()
            return Observation(reply.judgement, item=reply.item, made=reply.record, covered=covered)
        judgement, calls = reply
        sources, seconds = cost_of([answer for each in calls for answer in each])
        judgement.amend(sources=sources, seconds=seconds)
        # What ran on the way to a failure was not compared.
        outcome = judgement.outcome
        return Observation(judgement, covered=() if outcome.failed else self._newly_covered(calls, outcome))

    def _compare(self, replayer: Replayer, batch: Sequence[Input]) -> Iterator[Observation]:
        if not batch:
            return iter(())
        known = [[self._from_tree(side, entry) for entry in batch] for side in range(len(self._plan.resumed))]
        return map(self._of_record, batch, replayer.replay(batch, known=known))

    def _of_record(self, entry: Input, answers: Sequence[Answer]) -> Observation:
        plan, record = self._plan, entry.record
        masked = self._masks.get(record.function, [])
        observation, calls = Observation(), [[answer] for answer in answers]
        answers = [msgspec.structs.replace(answer, coverage=b"") for answer in answers]
        if plan.trees:
            written = [
                (each, None)
                if each.source == "resumed"
                else enveloped(entry.content, each, masked if plan.strip else None)
                for each in answers
            ]
            answers, observation.envelopes = [each for each, _ in written], [each for _, each in written]
            observation.file, observation.record_hash = record.file, entry.content_hash
        if not any(answer.is_ok for answer in answers) and not payload_of(entry):
            answers = [answer.with_advice(_NO_PAYLOAD) for answer in answers]
        observation.judgement = judgement = plan.pair.judge(entry, answers)
        sources, seconds = cost_of(answers)
        judgement.amend(sources=sources, seconds=seconds)
        observation.covered = self._newly_covered(calls, judgement.outcome)
        if answers[1:]:
            a, b = answers
            observation.kinds = self._variety.news(record.function, answers, masked)
            observation.constants = self._constants.news(entry)
            if a.is_fresh and b.is_fresh and min(a.seconds, b.seconds) > 0 and not judgement.outcome.failed:
                observation.timing = (a.process, b.process), round(b.seconds / a.seconds, 5)
        return observation

    def _newly_covered(self, calls: Sequence[Sequence[Answer]], outcome: Outcome) -> tuple[Spans, ...]:
        """This is soon nearly always nothing, so the controller has no more to do for a larger corpus."""
        if self._ran is None:
            return ()
        return self._ran.add(self._spans(calls), differs=outcome.differs)

    @staticmethod
    def _spans(calls: Sequence[Sequence[Answer]]) -> list[Spans]:
        return [together([spans_of(answer.coverage) for answer in answers]) for answers in calls]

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
