"""Reusing kept answers, and checking a sample of them against the real thing."""

import os
import random
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import Settings
from pytest_orefval.compare.judgement import Said, judge
from pytest_orefval.corpus.records import Record
from pytest_orefval.corpus.zones import zone_rules
from pytest_orefval.replay.engine import Answer, Engine, Input, Side
from pytest_orefval.replay.fingerprint import side_key
from pytest_orefval.replay.store import FILE_NAME, Store, answer_key
from pytest_orefval.revisions.builds import Build
from pytest_orefval.verdict.result import Source


class Keeping(msgspec.Struct, frozen=True):
    store: bytes
    side_keys: list[bytes]
    sample: set[str]
    """At each of these paths, each side replays its next kept answer to check it."""
    most_bytes: int
    newest_row: int
    """Later rows are this run's own. Reusing one for a copy of its record would hide a worker's noise."""

    def trim(self) -> None:
        with closing(Store(Path(os.fsdecode(self.store)))) as store:
            store.trim(self.most_bytes)

    def forget(self, side: int) -> None:
        with closing(Store(Path(os.fsdecode(self.store)))) as store:
            store.forget(self.side_keys[side])


def choose_sample(paths: Sequence[str]) -> set[str]:
    """The first record, so that every run checks something, and a different few each time."""
    size = min(2, len(paths) // 10) + len(paths) // 200
    return {paths[0], *random.SystemRandom().sample(paths, size)}


def open_keeping(
    settings: Settings, sides: Sequence[Side], builds: Sequence[Build], sample: set[str]
) -> Keeping | None:
    if settings.no_cache:
        return None
    keys = [side_key(*each) for each in zip(sides, builds, strict=True)]
    # A revision against itself is a test of its repeatability, which one kept answer would always pass.
    if len(set(keys)) < len(keys):
        return None
    file = cache_folder(settings.cache, "results") / FILE_NAME
    with closing(Store(file)) as store:
        newest_row = store.begin(keys)
    keeping = Keeping(os.fsencode(file), keys, sample, settings.cache_limit << 20, newest_row)
    keeping.trim()  # A run that was killed, or ran on another host, did not get to it.
    return keeping


class Keeper:
    """Stands between one side's engine and its records."""

    def __init__(self, side: Side, key: bytes, keeping: Keeping) -> None:
        self._side, self._side_key, self._sample = side, key, keeping.sample
        self._store = Store(Path(os.fsdecode(keeping.store)))
        self._keys_of_both, self._newest_row = keeping.side_keys, keeping.newest_row
        self._checks_due = 0

    def answers(
        self, engine: Engine, batch: Sequence[Input], hashes: Sequence[str]
    ) -> list[tuple[Answer, Source]]:
        zone = zone_rules(batch[0].record.timezone)
        keys = [answer_key(self._side_key, zone, record_hash) for record_hash in hashes]
        kept = [self._store.get(key, self._newest_row) for key in keys]
        asked = [n for n, answer in enumerate(kept) if self._must_replay(batch[n].record, answer)]
        fresh = dict(zip(asked, engine.replay([batch[n] for n in asked]) if asked else (), strict=True))
        self._store.put(self._side_key, [(keys[n], answer) for n, answer in fresh.items() if kept[n] is None])
        found: list[tuple[Answer, Source]] = []
        for number, old in enumerate(kept):
            if old is None:
                found.append((fresh[number], "replayed"))
            elif number in fresh:
                self._check(batch[number].record, old, fresh[number])
                found.append((fresh[number], "checked"))
            else:
                found.append((old, "reused"))
        return found

    def close(self) -> None:
        self._store.close()

    def _must_replay(self, record: Record, kept: Answer | None) -> bool:
        self._checks_due += record.path in self._sample
        if kept is not None and self._checks_due:
            self._checks_due -= 1
            return True
        return kept is None

    def _check(self, record: Record, old: Answer, new: Answer) -> None:
        masked = self._side.nondeterministic_keys.get(record.function, [])
        both = [Said(answer.status, answer.body) for answer in (old, new)]
        outcome = judge(record.path, record.function, record.timezone, both, masked).outcome
        if not outcome.passed:
            # The other side is likely to share the cause.
            for key in self._keys_of_both:
                self._store.forget(key)
            raise OrefvalError(
                f"the kept answer of {self._side.label} for {record.path} differs from a fresh one "
                f"({', '.join(outcome.keys[:5]) or new.status}). Its worker is not repeatable, as with "
                "an undeclared nondeterministic key, or reads something that we do not track. Both sides' "
                "kept answers are dropped: run again, with --orefval-no-cache if this recurs."
            )
