"""Records through each side to their findings. This is what runs in each xdist worker."""

import os
import platform
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.compare import masks
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Judgement, Said, judge
from pytest_orefval.corpus.records import Record, load
from pytest_orefval.replay.engine import Answer, Engine, Input, Side
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.replay.kept import Keeper, Keeping
from pytest_orefval.verdict.result import Source
from pytest_orefval.verdict.survey import Variety
from pytest_orefval.verdict.trees.envelope import enveloped, said_in
from pytest_orefval.verdict.trees.manifest import Hashes
from pytest_orefval.verdict.trees.writer import short_hash


class Setup(msgspec.Struct, frozen=True):
    """What the controller settled once, for every process that replays."""

    corpus: bytes
    sides: list[Side]
    timeout: float
    trees: list[bytes] = []
    """A folder for each side, or none."""
    strip: bool = False
    keeping: Keeping | None = None
    rules: list[Rule] = []

    @property
    def masks(self) -> dict[str, list[str]]:
        return masks.in_force(self.sides[0].nondeterministic_keys, self.sides[-1].nondeterministic_keys)


class Share(msgspec.Struct, frozen=True):
    """What a process must know of its records, beyond each one itself."""

    batches: list[list[Record]] = []
    """Records that are replayed together. Any other goes alone."""
    resumed: list[dict[str, Hashes]] = []
    """For each tree, the envelopes that it already has."""
    hashes: dict[bytes, str] = {}
    """On another machine: the hash of the controller's copy of each record."""


class Replayed(msgspec.Struct, frozen=True, array_like=True):
    judgement: Judgement
    file: bytes = b""
    record_hash: str = ""
    envelopes: list[bytes | None] = []
    """For each tree. None where it has the envelope already."""


class _Heard(NamedTuple):
    said: Said
    envelope: bytes | None
    source: Source
    seconds: float = 0.0
    """0 unless it was replayed in this run."""


class Judge:
    """Keeps each side's worker running for as long as records come from one zone."""

    def __init__(self, setup: Setup, share: Share) -> None:
        self._setup, self._resumed, self._masks = setup, share.resumed, setup.masks
        self._expected = share.hashes
        self._corpus = Path(os.fsdecode(setup.corpus))
        self._batch_of = {record: batch for batch in share.batches for record in batch}
        self._ahead: dict[Record, Replayed] = {}
        self._zone: str | None = None
        self._engines: list[Engine] = []
        self._open = ExitStack()
        self._variety = Variety()
        self._order = list(range(len(setup.sides)))
        """The sides take turns to go first, or the second would look a little quicker."""
        self._keepers: list[Keeper] = []
        if keeping := setup.keeping:
            self._keepers = [
                Keeper(*each, keeping) for each in zip(setup.sides, keeping.side_keys, strict=True)
            ]

    def judge(self, record: Record) -> Replayed:
        """Raises OrefvalError when a safety rail breaks."""
        if record not in self._ahead:
            batch = self._batch_of.get(record, [record])
            rest = batch[batch.index(record) :]
            self._ahead.update(zip(rest, self._replay(rest), strict=True))
        return self._ahead.pop(record)

    def close(self) -> None:
        self._zone, self._engines = None, []
        self._open.close()
        for keeper in self._keepers:
            keeper.close()

    def _replay(self, records: Sequence[Record]) -> Iterable[Replayed]:
        batch = [Input(record, load(self._corpus, record)) for record in records]
        needs_hashes = self._setup.trees or self._keepers or self._expected
        hashes = [short_hash(content) if needs_hashes else "" for _, content in batch]
        for record, record_hash in zip(records, hashes, strict=True):
            if self._expected and self._expected[record.file] != record_hash:
                raise OrefvalError(
                    f"on the host {platform.node()}: {record.path} is not the same as on the controller. "
                    "Bring its corpus up to date."
                )
        engines = self._engines_for(records[0].timezone)
        heard_by = {side: self._hear(side, engines[side], batch, hashes) for side in self._order}
        by_side = [heard_by[side] for side in range(len(engines))]
        self._order.reverse()
        for record, record_hash, *heard in zip(records, hashes, *by_side, strict=True):
            masked = self._masks.get(record.function, [])
            said, _, sources, seconds = zip(*heard, strict=True)
            rules = self._setup.rules
            judgement = judge(record.path, record.function, record.timezone, said, masked, (), sources, rules)
            if len(said) == 2:
                judgement.kinds = self._variety.news(record.function, [each.output for each in said], masked)
                if min(seconds) > 0 and not judgement.outcome.failed:
                    judgement.time_ratio = round(seconds[1] / seconds[0], 5)
            if self._setup.trees:
                yield Replayed(judgement, record.file, record_hash, [h.envelope for h in heard])
            else:
                yield Replayed(judgement)

    def _hear(self, side: int, engine: Engine, batch: list[Input], hashes: list[str]) -> list[_Heard]:
        known = [
            self._from_tree(side, given.record, hashed) for given, hashed in zip(batch, hashes, strict=True)
        ]
        asked = [number for number, heard in enumerate(known) if heard is None]
        inputs = [batch[number] for number in asked]
        answers: Sequence[tuple[Answer, Source]] = []
        if inputs and self._keepers:
            answers = self._keepers[side].answers(engine, inputs, [hashes[number] for number in asked])
        elif inputs:
            answers = [(answer, "replayed") for answer in engine.replay(inputs)]
        fresh = (self._heard(given, *answer) for given, answer in zip(inputs, answers, strict=True))
        return [heard or next(fresh) for heard in known]

    def _heard(self, given: Input, answer: Answer, source: Source) -> _Heard:
        said = Said(answer.status, answer.body)
        seconds = 0.0 if source == "reused" else answer.seconds
        if not self._setup.trees:
            return _Heard(said, None, source, seconds)
        stripped = self._masks.get(given.record.function, []) if self._setup.strip else None
        return _Heard(*enveloped(given.content, said, answer.seconds, stripped), source, seconds)

    def _from_tree(self, side: int, record: Record, record_hash: str) -> _Heard | None:
        hashes = self._resumed[side].get(record.path) if self._resumed else None
        if hashes is not None and hashes.record == record_hash:
            with suppress(OSError):
                envelope = Path(os.fsdecode(self._setup.trees[side]), os.fsdecode(record.file)).read_bytes()
                if short_hash(envelope) == hashes.envelope:
                    return _Heard(said_in(envelope), None, "resumed")
        return None

    def _engines_for(self, zone: str) -> list[Engine]:
        if zone != self._zone:
            self.close()
            engines = (open_engine(side, zone, self._setup.timeout) for side in self._setup.sides)
            self._zone, self._engines = zone, [self._open.enter_context(closing(each)) for each in engines]
        return self._engines
