"""Records through each side to their findings. This is what runs in each xdist worker."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_orefval.compare import masks
from pytest_orefval.corpus.records import Record, load
from pytest_orefval.replay.engine import Engine, Input, Side
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.report.judgement import Judgement, Said, judge
from pytest_orefval.report.trees.envelope import enveloped, said_in
from pytest_orefval.report.trees.manifest import Hashes
from pytest_orefval.report.trees.writer import short_hash


class Setup(msgspec.Struct, frozen=True):
    """What the controller settled once, for every process that replays."""

    corpus: bytes
    sides: list[Side]
    timeout: float
    trees: list[bytes] = []
    """A folder for each side, or none."""
    strip: bool = False

    @property
    def masks(self) -> dict[str, list[str]]:
        return masks.in_force(self.sides[0].nondeterministic_keys, self.sides[-1].nondeterministic_keys)


class Share(msgspec.Struct, frozen=True):
    """What a process must know of its records, beyond each one itself."""

    batches: list[list[Record]] = []
    """Records that are replayed together. Any other goes alone."""
    resumed: list[dict[str, Hashes]] = []
    """For each tree, the envelopes that it already has."""


class Replayed(msgspec.Struct, frozen=True, array_like=True):
    judgement: Judgement
    file: bytes = b""
    record_hash: str = ""
    envelopes: list[bytes | None] = []
    """For each tree. None where it has the envelope already."""


class _Heard(NamedTuple):
    said: Said
    envelope: bytes | None = None


class Judge:
    """Keeps each side's worker running for as long as records come from one zone."""

    def __init__(self, setup: Setup, share: Share) -> None:
        self._setup, self._resumed, self._masks = setup, share.resumed, setup.masks
        self._corpus = Path(os.fsdecode(setup.corpus))
        self._batch_of = {record: batch for batch in share.batches for record in batch}
        self._ahead: dict[Record, Replayed] = {}
        self._zone: str | None = None
        self._engines: list[Engine] = []
        self._open = ExitStack()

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

    def _replay(self, records: Sequence[Record]) -> Iterable[Replayed]:
        batch = [Input(record, load(self._corpus, record)) for record in records]
        hashes = [short_hash(content) if self._setup.trees else "" for _, content in batch]
        engines = self._engines_for(records[0].timezone)
        by_side = [self._hear(side, engine, batch, hashes) for side, engine in enumerate(engines)]
        for record, record_hash, *heard in zip(records, hashes, *by_side, strict=True):
            masked = self._masks.get(record.function, [])
            judgement = judge(record.path, record.function, record.timezone, [h.said for h in heard], masked)
            if self._setup.trees:
                yield Replayed(judgement, record.file, record_hash, [h.envelope for h in heard])
            else:
                yield Replayed(judgement)

    def _hear(self, side: int, engine: Engine, batch: list[Input], hashes: list[str]) -> list[_Heard]:
        known = [
            self._from_tree(side, given.record, hashed) for given, hashed in zip(batch, hashes, strict=True)
        ]
        asked = [given for given, heard in zip(batch, known, strict=True) if heard is None]
        fresh = []
        for (record, content), answer in zip(asked, engine.replay(asked) if asked else (), strict=True):
            said = Said(answer.status, answer.body)
            stripped = self._masks.get(record.function, []) if self._setup.strip else None
            fresh.append(
                _Heard(*enveloped(content, said, answer.seconds, stripped))
                if self._setup.trees
                else _Heard(said)
            )
        remaining = iter(fresh)
        return [heard or next(remaining) for heard in known]

    def _from_tree(self, side: int, record: Record, record_hash: str) -> _Heard | None:
        hashes = self._resumed[side].get(record.path) if self._resumed else None
        if hashes is not None and hashes.record == record_hash:
            with suppress(OSError):
                envelope = Path(os.fsdecode(self._setup.trees[side]), os.fsdecode(record.file)).read_bytes()
                if short_hash(envelope) == hashes.envelope:
                    return _Heard(said_in(envelope))
        return None

    def _engines_for(self, zone: str) -> list[Engine]:
        if zone != self._zone:
            self.close()
            engines = (open_engine(side, zone, self._setup.timeout) for side in self._setup.sides)
            self._zone, self._engines = zone, [self._open.enter_context(closing(each)) for each in engines]
        return self._engines
