"""This module reads one worker's counters, after each record, as the ranges of bytes that ran."""

import base64
import binascii
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Self

import msgspec
import orjson

from pytest_orefval.base.files import hash_of, short_hash, write_file
from pytest_orefval.replay.spans import Spans
from pytest_orefval.replay.swift.counter_map import CounterMap, map_counters, segments_in
from pytest_orefval.replay.swift.llvm import COUNTER_BYTES, Count, MappingError, Sections, swift_regions
from pytest_orefval.replay.swift.sources import SwiftSources

_KEY = b',"llvmCounts":"'
_RUN_OF_SEGMENTS = re.compile("1+")


class UnusableCountersError(Exception):
    """Its text has the reason, and the way to measure."""


def split_counts(line: bytes) -> tuple[bytes, bytes]:
    """Return a worker's line without the counters, if they are its last key, and the counters."""
    rest, key, counts = line.rpartition(_KEY)
    if key and counts.endswith(b'"}'):
        with suppress(binascii.Error):
            return rest + b"}", base64.b64decode(counts[:-2], validate=True)
    return line, b""


class Counters:
    def __init__(self, counter_map: CounterMap, counts: bytes) -> None:
        self._map, self._size = counter_map, len(counts)
        self._so_far: int | None = int.from_bytes(counts, "little")
        self._alone: dict[int, int] = defaultdict(int)
        self._sums: dict[int, list[tuple[Count, int]]] = defaultdict(list)
        """They are listed by each counter that they add: with none of those above zero, they are not."""
        for count, segments in counter_map.by_count:
            for index in (index for index, factor in count if factor > 0):
                if len(count) == 1:
                    self._alone[index] |= segments_in(segments)
                else:
                    self._sums[index].append((count, segments_in(segments)))
        self._entry = lru_cache(maxsize=1024)(self._write_entry)

    @classmethod
    def open(cls, profile: bytes, counts: bytes, sources: SwiftSources, scratch: Path) -> Self:
        """A run's first worker leaves the map in `scratch` for the others."""
        try:
            sections = msgspec.json.decode(profile, type=Sections)
            if len(counts) % COUNTER_BYTES:
                raise MappingError("the counters have another size")
            mapping = short_hash(sections.covmap + sections.covfun)
            file = scratch / f"{hash_of(sources.root, mapping, len(counts))}.counters"
            if not file.exists():
                regions = swift_regions(sections, len(counts) // COUNTER_BYTES)
                write_file(file, msgspec.msgpack.encode(map_counters(regions, sources)))
        except (msgspec.DecodeError, MappingError) as error:
            raise UnusableCountersError(
                f"has LLVM coverage in a form that we cannot read: {error}; build it with Swift 6.0"
            ) from None
        counter_map = msgspec.msgpack.decode(file.read_bytes(), type=CounterMap)
        if not counter_map.files:
            raise UnusableCountersError(
                "has counters for none of the revision's Swift files; compile them unchanged, with the "
                "coverage flags, into the worker itself"
            )
        return cls(counter_map, counts)

    def on_loading(self) -> bytes:
        listed: Spans = {path: [] for path in self._map.files}
        listed |= dict.fromkeys(self._map.unmeasured)
        return orjson.dumps(listed | orjson.loads(self._coverage(segments_in(self._map.on_loading))))

    def since_last(self, counts: bytes) -> bytes:
        """Call this after a record that failed too, or what that ran would count for the next."""
        before = self._so_far
        self._so_far = int.from_bytes(counts, "little") if len(counts) == self._size else None
        if before is None or self._so_far is None or self._so_far < before:
            return b""
        # Counters only rise, so one subtraction does for them all.
        rises = memoryview((self._so_far - before).to_bytes(self._size, "little")).cast("q").tolist()
        segments = 0
        for index in compress(range(len(rises)), rises):
            if rises[index] < 0:
                return b""
            segments |= self._alone.get(index, 0)
            for count, its_segments in self._sums.get(index, ()):
                total = 0
                for each, factor in count:
                    total += rises[each] * factor
                if total > 0:
                    segments |= its_segments
        return self._coverage(segments)

    def _coverage(self, segments: int) -> bytes:
        entries = []
        for path, bounds in self._map.files.items():
            if own := segments & ((1 << len(bounds) - 1) - 1):
                entries.append(self._entry(path, own))
            segments >>= len(bounds) - 1
        return b"{%b}" % b",".join(entries)

    def _write_entry(self, path: str, segments: int) -> bytes:
        bounds, runs = self._map.files[path], _RUN_OF_SEGMENTS.finditer(f"{segments:b}"[::-1])
        return orjson.dumps({path: [bounds[edge] for run in runs for edge in run.span()]})[1:-1]
