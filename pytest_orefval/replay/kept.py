"""Kept answers are reused, and a sample of them is checked against the real thing."""

import os
import random
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import hash_of
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce
from pytest_orefval.corpus.zones import zone_rules
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Engine, Side
from pytest_orefval.replay.fingerprint import side_key
from pytest_orefval.replay.store import FILE_NAME, Store, answer_key
from pytest_orefval.revisions.builds import Build

Differences = Callable[[Side, Record, Answer, Answer], Sequence[str]]
"""The keys in which two answers of one side differ."""


class StoreAccess(msgspec.Struct, frozen=True):
    """Every process of one run uses the store in this way."""

    file: bytes
    side_keys: list[bytes]
    sample: set[str]
    """At each of these paths, each side replays its next kept answer to check it."""
    most_bytes: int
    newest_row: int
    """Later rows are this run's own. Reusing one for a copy of its record would hide a worker's noise."""

    @classmethod
    def begin(
        cls,
        settings: Settings,
        sides: Sequence[Side],
        builds: Sequence[Build],
        sample: set[str],
        announce: Announce = lambda _: None,
    ) -> "StoreAccess | None":
        if settings.no_cache:
            return None
        keys = [side_key(*each) for each in zip(sides, builds, strict=True)]
        # A revision against itself is a test of its repeatability, which one kept answer would always pass.
        if len(set(keys)) < len(keys):
            return None
        file = cache_folder(settings.cache, "results") / FILE_NAME
        with closing(Store(file)) as store:
            access = cls(os.fsencode(file), keys, sample, settings.cache_limit << 20, store.begin(keys))
            for side, build, key in zip(sides, builds, keys, strict=True):
                now = build.environment
                earlier = store.note_environment(hash_of(build.attempt, side.worker), now.id)
                if earlier not in ("", now.id) and not store.has_answers(key):
                    names = now.changes_since(earlier) or "unknown variables"
                    announce(
                        f"the kept answers of {side.label} are from another environment ({names} changed)"
                    )
        access.trim()  # A run that was killed, or ran on another host, did not get to it.
        return access

    def open(self) -> Store:
        return Store(Path(os.fsdecode(self.file)))

    def trim(self) -> None:
        with closing(self.open()) as store:
            store.trim(self.most_bytes)

    def forget(self, side: int) -> None:
        with closing(self.open()) as store:
            store.forget(self.side_keys[side])


def choose_sample(plan: Sequence[Record]) -> set[str]:
    """The first record, so that every run checks something, and a different few each time."""
    records, draw = [each for each in plan if not each.check] or plan, random.SystemRandom()
    size = min(2, len(records) // 10) + len(records) // 200
    # Each zone in it costs the start of two workers, which a small run would feel.
    zones = {each.timezone for each in (records[0], *draw.sample(records, 1 + len(records) // 2000))}
    pool = [each for each in records if each.timezone in zones]
    return {each.path for each in (records[0], *draw.sample(pool, min(size, len(pool))))}


class KeptAnswers:
    """Stands between one side's engine and its records."""

    def __init__(self, side: Side, key: bytes, access: StoreAccess, differences: Differences) -> None:
        self._side, self._side_key, self._access, self._differences = side, key, access, differences
        self._store = access.open()
        self._checks_due = 0
        self._latest: tuple[Input, bytes, Answer | None] | None = None

    def answers(self, engine: Engine, batch: Sequence[Input]) -> list[Answer]:
        keys, kept = zip(*map(self.look_up, batch), strict=True)
        asked = [n for n, answer in enumerate(kept) if self._must_replay(batch[n].record, answer)]
        fresh = dict(zip(asked, engine.replay([batch[n] for n in asked]) if asked else (), strict=True))
        self._store.put(self._side_key, [(keys[n], answer) for n, answer in fresh.items() if kept[n] is None])
        return [
            fresh[n] if old is None else self._checked(batch[n].record, old, fresh[n]) if n in fresh else old
            for n, old in enumerate(kept)
        ]

    def look_up(self, entry: Input) -> tuple[bytes, Answer | None]:
        """Its key, and its answer if that is kept."""
        if self._latest is None or self._latest[0] is not entry:
            key = answer_key(self._side_key, zone_rules(entry.record.timezone), entry.content_hash)
            answer = self._store.get(key, self._access.newest_row)
            self._latest = (
                entry,
                key,
                answer if answer and (answer.coverage or not self._side.gives_coverage) else None,
            )
        return self._latest[1:]

    def put(self, entry: Input, answer: Answer) -> None:
        self._store.put(self._side_key, [(self.look_up(entry)[0], answer)])

    def forget(self) -> None:
        """The other side is likely to share whatever makes a kept answer wrong."""
        for key in self._access.side_keys:
            self._store.forget(key)

    def close(self) -> None:
        self._store.close()

    def _must_replay(self, record: Record, kept: Answer | None) -> bool:
        self._checks_due += record.path in self._access.sample
        if kept is not None and self._checks_due:
            self._checks_due -= 1
            return True
        return kept is None

    def _checked(self, record: Record, old: Answer, new: Answer) -> Answer:
        if keys := self._differences(self._side, record, old, new):
            self.forget()
            raise OrefvalError(
                f"the kept answer of {self._side.label} for {record.path} differs from a fresh one "
                f"({', '.join(keys[:5])}). Its worker is not repeatable, as with an undeclared "
                "nondeterministic key, or reads something that we do not track, such as an installed "
                "library. Both sides' kept answers are dropped: run again, with --orefval-no-cache if this "
                "recurs."
            )
        return msgspec.structs.replace(new, source="checked")
