"""This module reads LLVM's coverage mapping, versions 4 to 7: the regions of source, and their counts.

The format is described at https://llvm.org/docs/CoverageMappingFormat.html.
"""

import hashlib
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

COUNTER_BYTES = 8

Count = tuple[tuple[int, int], ...]
"""It says how often something ran, as a sum of the program's counters. Each has its index and a factor."""

ZERO: Count = ()

_VERSIONS = range(4, 8)
_FIRST_VERSION_WITH_A_FOLDER = 6
_UNIT_HEADER = struct.Struct("<4xI4xI")
_FUNCTION_HEADER = struct.Struct("<QIQ8s")
# A function's name, its hash, and the place and number of its counters: from LLVM 14, and from 18.
_DATA_ENTRIES = tuple(map(struct.Struct, ("<QQq16xI4x", "<QQq24xI12x")))
# In place of a counter, these give the kind of region.
_NEVER_RUNS, _SKIPPED, _BRANCH = 0, 2 << 3, 4 << 3
_GAP = 1 << 31


class MappingError(Exception):
    """It is damaged, or in a form that we do not know."""


class Sections(msgspec.Struct, frozen=True, rename="camel"):
    """These parts of an instrumented program describe its counters."""

    covmap: bytes
    covfun: bytes
    data: bytes
    data_to_counters: int


class Region(NamedTuple):
    start: tuple[int, int]
    """A place is a line, and a column in bytes. Both count from 1."""
    end: tuple[int, int]
    times: Count
    function: int
    """A closure is a function of its own."""
    throws: frozenset[int] = frozenset()
    """These are the function's counters that no region adds. Each counts the errors of one call."""


def plus(first: Count, second: Count, factor: int = 1) -> Count:
    total = Counter(dict(first))
    total.update({index: factor * each for index, each in second})
    return tuple(sorted(term for term in total.items() if term[1]))


def minus(first: Count, second: Count) -> Count:
    return plus(first, second, -1)


def swift_regions(sections: Sections, counters: int) -> dict[str, list[Region]]:
    """Return each Swift file's regions, by the path that the compiler knew."""
    regions: dict[str, list[Region]] = defaultdict(list)
    try:
        units, places = dict(_units(sections.covmap)), _counter_places(sections, counters)
        for function, (name, (unit, mapping)) in enumerate(dict(_functions(sections.covfun)).items()):
            numbers = _Numbers(mapping)
            paths = [units[unit][numbers.take()] for _ in range(numbers.take())]
            if len(paths) == 1 and paths[0].endswith(".swift"):
                # A function that was optimised away has no counters, and never runs.
                own = list(_regions(numbers, places.get(name, []), function))
                added = {index for region in own for index, factor in region.times if factor > 0}
                throws = frozenset(chain(*places.get(name, []))) - added
                regions[paths[0]] += (region._replace(throws=throws) for region in own)
    except (LookupError, struct.error, zlib.error, UnicodeError, RecursionError):
        raise MappingError("it is damaged") from None
    return regions


class _Numbers:
    """It reads LEB128."""

    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0

    def take(self) -> int:
        number = 0
        for shift in range(0, 63, 7):
            byte = self._content[self._place]
            self._place += 1
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise MappingError("a number is too long")

    def take_bytes(self, size: int) -> bytes:
        self._place += size
        return self._content[self._place - size : self._place]


def _aligned(offset: int) -> int:
    return offset + -offset % 8


def _units(covmap: bytes) -> Iterator[tuple[bytes, list[str]]]:
    """Yield each compiled unit's paths, and the hash by which its functions name it."""
    offset = 0
    while offset < len(covmap):
        size, version_from_zero = _UNIT_HEADER.unpack_from(covmap, offset)
        if (version := version_from_zero + 1) not in _VERSIONS:
            raise MappingError(f"version {version}")
        offset += _UNIT_HEADER.size
        numbers = _Numbers(encoded := covmap[offset : offset + size])
        count, _, compressed_size = numbers.take(), numbers.take(), numbers.take()
        if compressed_size:
            numbers = _Numbers(zlib.decompress(numbers.take_bytes(compressed_size)))
        paths = [numbers.take_bytes(numbers.take()).decode() for _ in range(count)]
        if version >= _FIRST_VERSION_WITH_A_FOLDER:
            paths = [str(PurePosixPath(paths[0], path)) for path in paths]
        yield hashlib.md5(encoded, usedforsecurity=False).digest()[:8], paths
        offset = _aligned(offset + size)


def _functions(covfun: bytes) -> Iterator[tuple[tuple[int, int], tuple[bytes, bytes]]]:
    offset = 0
    while offset < len(covfun):
        name, size, structure, unit = _FUNCTION_HEADER.unpack_from(covfun, offset)
        offset += _FUNCTION_HEADER.size
        yield (name, structure), (unit, covfun[offset : offset + size])
        offset = _aligned(offset + size)


def _counter_places(sections: Sections, counters: int) -> dict[tuple[int, int], list[range]]:
    """The entries do not say what form they have. Read in the right one, no two claim a counter."""
    for entry in (each for each in _DATA_ENTRIES if len(sections.data) % each.size == 0):
        places, claimed = defaultdict(list), list[int]()
        for number, (name, structure, distance, size) in enumerate(entry.iter_unpack(sections.data)):
            first, odd = divmod(number * entry.size + distance - sections.data_to_counters, COUNTER_BYTES)
            if odd or not 0 <= first < first + size <= counters:
                break
            places[name, structure].append(range(first, first + size))
            claimed += range(first, first + size)
        else:
            if len(set(claimed)) == len(claimed):
                return places
    raise MappingError("the functions' counters cannot be found")


def _regions(numbers: _Numbers, places: list[range], function: int) -> Iterator[Region]:
    operands = [(numbers.take(), numbers.take()) for _ in range(numbers.take())]
    known: dict[int, Count] = {0: ZERO}

    def count(code: int) -> Count:
        if code not in known:
            index, tag = divmod(code, 4)
            if tag == 0:
                raise MappingError("a kind of region that Swift does not have")
            if tag == 1:
                known[code] = tuple(sorted((place[index], 1) for place in places))
            else:
                known[code] = (minus if tag == 2 else plus)(*map(count, operands[index]))
        return known[code]

    line = 0
    for _ in range(numbers.take()):
        code = numbers.take()
        for _ in range(2 if code == _BRANCH else 0):
            numbers.take()
        times = ZERO if code in (_NEVER_RUNS, _SKIPPED, _BRANCH) else count(code)
        line += numbers.take()
        column, lines, end_column = numbers.take(), numbers.take(), numbers.take()
        if code != _BRANCH and not end_column & _GAP:
            yield Region((line, column), (line + lines, end_column), times, function)
