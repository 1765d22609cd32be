"""Answers kept between runs. Whatever goes wrong here costs time, and never gives a wrong answer."""

import hashlib
import math
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pytest_orefval.replay.answer import Answer

# A new format gets a new name, so that two releases can share a cache.
FILE_NAME = "answers.v1.sqlite"

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS answers (key BLOB UNIQUE, side BLOB, output BLOB, seconds REAL, checksum INTEGER);
CREATE INDEX IF NOT EXISTS by_side ON answers (side);
CREATE TABLE IF NOT EXISTS sides (side BLOB PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS environments (program TEXT PRIMARY KEY, environment TEXT);
"""
_BEFORE_COVERAGE = b"\0"  # JSON has none.
_SECONDS_TO_WAIT = 10.0
_SECONDS_BETWEEN_COMMITS = 0.5
_ROWS_EVICTED_AT_ONCE = 500


def answer_key(side: bytes, zone: bytes, record_hash: str) -> bytes:
    return hashlib.sha256(side + zone + record_hash.encode()).digest()


class Store:
    """After its first error it holds nothing and keeps nothing, and a damaged file is removed."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._database: sqlite3.Connection | None = None
        self._is_usable = True
        self._unsaved: list[tuple[bytes, bytes, bytes, float, int]] = []
        self._saved_at = -math.inf

    def begin(self, sides: Iterable[bytes]) -> int:
        """Once for a run, before any other process opens it. Returns the number of its newest row."""
        for _ in range(2):  # The second try is for a damaged file.
            self._is_usable = True
            with self._guarded():
                database = self._open()
                database.executescript(_SCHEMA)
                with database:
                    database.executemany(
                        "REPLACE INTO sides VALUES (?, ?)", [(s, time.time()) for s in sides]
                    )
                return int(database.execute("SELECT max(rowid) FROM answers").fetchone()[0] or 0)
        return 0

    def note_environment(self, program: str, environment: str) -> str:
        """Return the environment in which the program ran before this one, if that is known."""
        with self._guarded(), self._open() as database:
            query = "SELECT environment FROM environments WHERE program = ?"
            earlier = database.execute(query, (program,)).fetchone()
            database.execute("REPLACE INTO environments VALUES (?, ?)", (program, environment))
            return str(earlier[0]) if earlier else ""
        return ""

    def has_answers(self, side: bytes) -> bool:
        with self._guarded():
            return bool(self._open().execute("SELECT 1 FROM answers WHERE side = ?", (side,)).fetchone())
        return False

    def get(self, key: bytes, newest_row: int) -> Answer | None:
        if self._is_usable:
            with self._guarded():
                query = "SELECT output, seconds, checksum FROM answers WHERE key = ? AND rowid <= ?"
                for output, seconds, checksum in self._open().execute(query, (key, newest_row)).fetchall():
                    is_typed = isinstance(output, bytes) and isinstance(seconds, float)
                    if is_typed and checksum == _checksum(key, output):
                        body, _, coverage = output.partition(_BEFORE_COVERAGE)
                        return Answer("ok", body, seconds, "reused", coverage)
        return None

    def put(self, side: bytes, answers: Sequence[tuple[bytes, Answer]]) -> None:
        """`kill -9` loses the last half second's. A failure may pass, so none is kept."""
        for key, answer in answers:
            if answer.is_ok:
                output = answer.body + (answer.coverage and _BEFORE_COVERAGE + answer.coverage)
                self._unsaved.append((key, side, output, answer.seconds, _checksum(key, output)))
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_COMMITS:
            self._save()

    def forget(self, side: bytes) -> None:
        self._unsaved = [row for row in self._unsaved if row[1] != side]
        with self._guarded(), self._open() as database:
            database.execute("DELETE FROM answers WHERE side = ?", (side,))

    def count(self) -> int:
        with self._guarded():
            return int(self._open().execute("SELECT count(*) FROM answers").fetchone()[0])
        return 0

    def trim(self, most_bytes: int) -> None:
        """Drop the answers of the sides that were used longest ago, until the rest fit."""
        with self._guarded():
            database = self._open()
            if _size(database) <= most_bytes:
                return
            for (side,) in database.execute("SELECT side FROM sides ORDER BY used").fetchall():
                rows = database.execute("SELECT rowid FROM answers WHERE side = ?", (side,)).fetchall()
                while rows and _size(database) > most_bytes:
                    with database:
                        database.executemany(
                            "DELETE FROM answers WHERE rowid = ?", rows[-_ROWS_EVICTED_AT_ONCE:]
                        )
                    del rows[-_ROWS_EVICTED_AT_ONCE:]
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        self._save()
        database, self._database = self._database, None
        if database is not None:
            with suppress(sqlite3.Error):
                database.close()

    def _save(self) -> None:
        rows, self._unsaved = self._unsaved, []
        if rows and self._is_usable:
            with self._guarded(), self._open() as database:
                database.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", rows)
            self._saved_at = time.monotonic()

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self._file, timeout=_SECONDS_TO_WAIT)
            self._database.execute("PRAGMA synchronous = NORMAL")
        return self._database

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            self._is_usable = False
            self.close()
            # A lock or a full disk passes. Anything else is damage, or a table that is not ours.
            if not getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")
            ):
                for suffix in ("", "-wal", "-shm"):
                    with suppress(OSError):
                        Path(f"{self._file}{suffix}").unlink()


def _checksum(key: bytes, output: bytes) -> int:
    # With the key, so that a damaged index cannot pass off one record's answer as another's.
    return zlib.crc32(output, zlib.crc32(key))


def _size(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
