"""A contrast says what sets a function's differing records apart. It comes from a bounded sample."""

import heapq
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.corpus.records import load
from pytest_orefval.explain.inputs.conditions import Traits
from pytest_orefval.explain.inputs.constants import Constants
from pytest_orefval.explain.inputs.payload import Value, settings_in
from pytest_orefval.explain.inputs.separation import Pattern, separate
from pytest_orefval.explain.inputs.situations import SITUATIONS, situations_in
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Record

SAMPLE_SIZE = 1000

Group = Literal["failed", "dose", "differing", "accepted", "identical"]
"""A record is in the first that applies, and each group is held against all that follow it."""

_GROUPS: tuple[Group, ...] = get_args(Group)
_BOTH: tuple[Group, ...] = ("dose", "differing")


class Counted(msgspec.Struct, frozen=True, array_like=True):
    records: int
    read: int
    """The patterns are counted over these."""


class Contrast(msgspec.Struct, frozen=True, rename="camel"):
    function: str
    groups: list[Group]
    other_groups: list[Group]
    marked: Counted
    others: Counted
    patterns: list[Pattern]
    is_too_few: bool


class Table(msgspec.Struct):
    """The traits of records that have the same settings, by path."""

    names: tuple[str, ...]
    rows: dict[str, tuple[Value, ...]] = {}


class Inputs(msgspec.Struct, rename="camel"):
    """A result holds this much of its records' inputs."""

    constants: dict[str, Constants] = {}
    """Each function has its own."""
    contrasts: list[Contrast] = []
    tables: list[Table] = []
    """Only a shard has them, since only `merge` needs them."""

    def absorb(self, function: str, constants: Constants) -> None:
        self.constants.setdefault(function, Constants()).absorb(constants)


def study_run(
    inputs: Inputs,
    outcomes: Iterable[Outcome],
    corpus: Path,
    records: Iterable[Record],
    *,
    began: float,
    shards: int | None,
) -> None:
    """Reads the sample again, so that a run in which nothing differs pays nothing for it."""
    # A shard with no difference may still hold the records that another's must be held against.
    grouped = _grouped(outcomes, with_all=shards is not None)
    # Shards are dealt like cards, so this is ample for each one's part of the merged sample.
    most = min(SAMPLE_SIZE, math.ceil(1.5 * SAMPLE_SIZE / (shards or 1)) + 50)
    wanted = {
        path for groups in grouped.values() for paths in groups.values() for path in _first(paths, most)
    }
    if not wanted:
        return
    by_path = {path: record for record in records if (path := record.path) in wanted}
    for function, groups in grouped.items():
        tables: dict[tuple[str, ...], Table] = {}
        for path in sorted(path for paths in groups.values() for path in paths if path in by_path):
            if traits := _read(corpus, by_path[path], began):
                names = (*SITUATIONS, *sorted(traits.keys() - SITUATIONS.keys()))
                tables.setdefault(names, Table(names)).rows[path] = tuple(map(traits.get, names))
        inputs.contrasts += _contrasts(function, groups, _reader(tables.values()))
        if shards is not None:
            inputs.tables += tables.values()


def join_shards(shards: Sequence[Inputs | None], outcomes: Iterable[Outcome]) -> Inputs | None:
    """Return None if a shard is from a release that did not look at inputs."""
    known = [shard for shard in shards if shard is not None]
    if len(known) < len(shards):
        return None
    if not known[1:]:
        return msgspec.structs.replace(known[0], tables=[])
    joined, tables = Inputs(), _reader(table for shard in known for table in shard.tables)
    for shard in known:
        for function, constants in shard.constants.items():
            joined.absorb(function, constants)
    for function, groups in _grouped(outcomes, with_all=False).items():
        joined.contrasts += _contrasts(function, groups, tables)
    return joined


def _group_of(outcome: Outcome) -> Group:
    if outcome.failed:
        return "failed"
    if outcome.dose and outcome.dose.has_changed:
        return "dose"
    return "identical" if not outcome.keys else "accepted" if outcome.accepted else "differing"


def _grouped(outcomes: Iterable[Outcome], *, with_all: bool) -> dict[str, dict[Group, list[str]]]:
    """Paths by function and group. Without `with_all`, only for functions that have a difference."""
    grouped: dict[str, dict[Group, list[str]]] = {}
    for outcome in outcomes:
        grouped.setdefault(outcome.kind, {}).setdefault(_group_of(outcome), []).append(outcome.path)
    return {name: groups for name, groups in sorted(grouped.items()) if with_all or len(groups) > 1}


def _first(paths: Iterable[str], most: int) -> list[str]:
    """A sample that is the same in every run, however the records are ordered or split."""
    return heapq.nsmallest(most, paths, key=lambda path: short_hash(f"apart {path}".encode()))


def _read(corpus: Path, record: Record, began: float) -> Traits | None:
    with suppress(OrefvalError, OSError):
        payload = payload_of(load(corpus, record))
        # One that was written during the run may not be what the sides were given.
        if record.folder or not began < record.place(corpus).stat().st_mtime <= time.time():
            return settings_in(payload) | situations_in(payload, record.timezone)
    return None


_Reader = Callable[[Iterable[str]], list[Traits]]


def _reader(tables: Iterable[Table]) -> _Reader:
    table_of = {path: table for table in tables for path in table.rows}

    def sample(paths: Iterable[str]) -> list[Traits]:
        chosen = _first(filter(table_of.__contains__, paths), SAMPLE_SIZE)
        return [dict(zip(table_of[path].names, table_of[path].rows[path], strict=False)) for path in chosen]

    return sample


def _contrasts(function: str, groups: dict[Group, list[str]], sample: _Reader) -> list[Contrast]:
    def contrast(*sides: list[Group]) -> Contrast:
        paths = [[path for group in side for path in groups[group]] for side in sides]
        marked, others = map(sample, paths)
        counts = Counted(len(paths[0]), len(marked)), Counted(len(paths[1]), len(others))
        return Contrast(function, sides[0], sides[1], *counts, *separate(marked, others))

    present = [group for group in _GROUPS if group in groups]
    found = {group: contrast([group], present[place:]) for place, group in enumerate(present[:-1], 1)}
    # One cause may change a few doses and a few forecasts, each too few to show it.
    if {*_BOTH} <= found.keys() and not all(found[group].patterns for group in _BOTH):
        together = contrast([*_BOTH], found["differing"].other_groups)
        if together.patterns:
            return [*found.values(), together]
    return list(found.values())
