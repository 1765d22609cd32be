"""One lane's records through each side to their findings. This is what runs in each xdist worker."""

import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.compare.judgement import judge_record
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.compare.pair import PairSetup
from pytest_orefval.corpus.records import Input, Record, load
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.coverage import Reach, Spans, spans_of
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.hosts import HostPlan, start_on_host
from pytest_orefval.replay.kept import KeptAnswers, StoreAccess
from pytest_orefval.replay.replayer import Replayer, Running
from pytest_orefval.verdict.findings import Finding
from pytest_orefval.verdict.inputs.constants import ConstantsWatch
from pytest_orefval.verdict.survey import Variety
from pytest_orefval.verdict.trees.envelope import answer_in, enveloped
from pytest_orefval.verdict.trees.manifest import Hashes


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


class LaneJudge:
    def __init__(self, plan: LanePlan, running: Running | None = None) -> None:
        self._running = running
        self._plan, self._masks = plan, masks_in_force(plan.pair.sides)
        self._corpus = Path(os.fsdecode(plan.corpus))
        self._batch_of = {record: batch for batch in plan.batches for record in batch}
        self._ahead: dict[Record, Finding] = {}
        self._variety = Variety()
        self._reaches = [Reach() for side in plan.pair.sides if side.gives_coverage]
        self._constants = ConstantsWatch()
        self._held = ExitStack()
        self._replayer: Replayer | None = None

    def judge(self, record: Record) -> Finding:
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

    def close(self) -> None:
        self._held.close()

    def _start(self, first: Record) -> Replayer:
        sides, store = self._plan.pair.sides, self._plan.store
        if self._plan.host:
            settings, sides, builds = start_on_host(self._plan.host, sides, first.timezone, self._held)
            self._corpus = settings.corpus
            store = store and StoreAccess.begin(settings, sides, builds, {first.path, *store.sample})
        kept = (
            [KeptAnswers(*each, store, _differences) for each in zip(sides, store.side_keys, strict=True)]
            if store
            else []
        )
        return self._held.enter_context(
            Replayer(sides, self._plan.pair.timeout, kept=kept, running=self._running)
        )

    def _replay(self, records: Sequence[Record]) -> Iterator[Finding]:
        self._replayer = self._replayer or self._start(records[0])
        batch = [load(self._corpus, record) for record in records]
        known = [[self._from_tree(side, entry) for entry in batch] for side in range(len(self._plan.resumed))]
        findings = map(self._finding, batch, self._replayer.replay(batch, known=known))
        return map(self._with_settings, batch, findings) if self._plan.pair.sides[1:] else findings

    def _with_settings(self, entry: Input, finding: Finding) -> Finding:
        return msgspec.structs.replace(finding, constants=self._constants.news(entry))

    def _finding(self, entry: Input, answers: Sequence[Answer]) -> Finding:
        plan, record = self._plan, entry.record
        masked = self._masks.get(record.function, [])
        reached = self._newly_reached(answers)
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
        judgement = judge_record(record, answers, self._masks, plan.pair.rules)
        seconds = [answer.seconds if answer.is_fresh else 0.0 for answer in answers]
        judgement.outcome = msgspec.structs.replace(
            judgement.outcome,
            sources=tuple(answer.source for answer in answers),
            seconds=round(sum(seconds), 6),
        )
        kinds: tuple[str, ...] = ()
        time_ratio = None
        if answers[1:]:
            kinds = self._variety.news(record.function, answers, masked)
            if min(seconds) > 0 and not judgement.outcome.failed:
                time_ratio = round(seconds[1] / seconds[0], 5)
        finding = Finding(judgement, kinds, time_ratio, reached=reached)
        if not plan.trees:
            return finding
        return msgspec.structs.replace(
            finding, file=record.file, record_hash=short_hash(entry.content), envelopes=envelopes
        )

    def _newly_reached(self, answers: Sequence[Answer]) -> tuple[Spans, ...]:
        """Soon nearly always nothing, so that the controller has no more to do for a larger corpus."""
        if len(self._reaches) < 2:
            return ()
        news = tuple(
            r.add(spans_of(answer.coverage)) for r, answer in zip(self._reaches, answers, strict=True)
        )
        return news if any(news) else ()

    def _from_tree(self, side: int, entry: Input) -> Answer | None:
        hashes = self._plan.resumed[side].get(entry.record.path)
        if hashes is not None and hashes.record == short_hash(entry.content):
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
