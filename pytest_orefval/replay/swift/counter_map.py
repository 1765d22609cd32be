"""This module works out once what each count says about a revision's files, to keep records cheap.

The files are cut into segments whose tokens run together. A set of segments has a bit for each.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

import msgspec

from pytest_orefval.replay.swift.branches import Branches
from pytest_orefval.replay.swift.counted_file import CountedFile, Name, RanIf
from pytest_orefval.replay.swift.declarations import INFERRED, Declarations
from pytest_orefval.replay.swift.llvm import Count, Region
from pytest_orefval.replay.swift.sources import SwiftSources
from pytest_orefval.replay.swift.throws import discount_throws
from pytest_orefval.replay.swift.tokens import SourceError


class CounterMap(msgspec.Struct):
    files: dict[str, list[int]] = {}
    """Each has the start of every segment, and the end of the last. Segments are numbered in this order."""
    unmeasured: list[str] = []
    on_loading: bytes = b""
    by_count: list[tuple[Count, bytes]] = []
    """Each count has the segments that ran if it is above zero."""


def segments_in(packed: bytes) -> int:
    return int.from_bytes(packed, "little")


def map_counters(regions: Mapping[str, Sequence[Region]], sources: SwiftSources) -> CounterMap:
    by_path: dict[str, list[Region]] = defaultdict(list)
    unsure = set()
    for compiled, its_regions in regions.items():
        for path, is_exact in sources.files_behind(compiled).items():
            by_path[path] += its_regions
            unsure |= set() if is_exact else {path}
    counter_map, segments = CounterMap(), list[tuple[RanIf, set[Name]]]()
    for path in sorted(by_path.keys() - unsure):
        with suppress(SourceError):
            counter_map.files[path], its_segments = _cut(sources.read(path), by_path[path])
            segments += its_segments
    if counter_map.files:
        counter_map.unmeasured = sorted(
            [*by_path.keys() - counter_map.files, *sources.used_without_regions(by_path)]
        )
        _link_counts(counter_map, segments)
    return counter_map


def _cut(content: bytes, regions: Sequence[Region]) -> tuple[list[int], list[tuple[RanIf, set[Name]]]]:
    file = CountedFile(content, regions)
    (declarations := Declarations(file)).fill_in()
    Branches(file).correct()
    discount_throws(file)
    bounds, segments, first = [], [], 0
    for ran_if, run in groupby(file.ran_if[:-1]):
        end = first + len(list(run))
        bounds.append(file.tokens.starts[first])
        segments.append((ran_if, set(declarations.names_used(first, end))))
        first = end
    return [*bounds, len(content)], segments


def _link_counts(counter_map: CounterMap, segments: Sequence[tuple[RanIf, set[Name]]]) -> None:
    declaring: dict[Name, list[int]] = defaultdict(list)
    owners: dict[Name, set[tuple[Name, ...]]] = defaultdict(set)
    counted: dict[Count, list[int]] = defaultdict(list)
    for number, (ran_if, _) in enumerate(segments):
        for name in ran_if.names:
            declaring[name].append(number)
            owners[name].add(ran_if.names)
        for count in filter(None, ran_if.counts):
            counted[count].append(number)
    # `.low` says nothing about whose it is if two types have one.
    declaring = {
        name: each for name, each in declaring.items() if name[0] != INFERRED or len(owners[name]) == 1
    }
    used = [{each for name in names & declaring.keys() for each in declaring[name]} for _, names in segments]

    def with_what_they_use(numbers: Iterable[int]) -> bytes:
        found, new = set[int](), set(numbers)
        while new:
            found |= new
            new = {each for number in new for each in used[number]} - found
        return _packed(found)

    counter_map.by_count = [(count, with_what_they_use(numbers)) for count, numbers in counted.items()]
    counter_map.on_loading = _packed(
        number for number, (ran_if, _) in enumerate(segments) if ran_if.is_loading
    )


def _packed(numbers: Iterable[int]) -> bytes:
    bits = sum(1 << number for number in numbers)
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")
