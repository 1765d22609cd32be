"""A plan is cut into lanes. A worker process serves one lane, and so one zone."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

import msgspec
import pytest

from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Record
from pytest_orefval.session.check_items import OwnResults
from pytest_orefval.session.items import RecordItem, is_ours
from pytest_orefval.verdict.judging import LanePlan

# A worker collects its whole lane, so this bounds its memory and the time it takes to start.
MOST_RECORDS_IN_A_LANE = 20_000
# With more, reading and comparing on all cores repays starting the lanes.
MOST_KEPT_ITEMS_WITHOUT_LANES = 3_000

_BIGGEST_BATCH, _SMALLEST_BATCH, _BATCH_WHEN_STOPPING_EARLY = 400, 40, 16


class Assignment(msgspec.Struct):
    """A worker is told to collect this."""

    off_limits: list[bytes]
    arguments: list[bytes] = []
    """The paths of ordinary tests."""
    pair: PairSetup | None = None
    """Their `orefval_pair` needs this."""
    records: list[Record] = []
    plan: LanePlan | None = None
    """There is none if nothing is replayed, as with --setup-only."""
    is_watched: bool = False
    """The controller gives the worker up if it falls silent."""
    jetlag: bytes = b""
    own_results: OwnResults = {}


class Place(NamedTuple):
    """A worker runs here."""

    is_other_host: bool = False
    has_own_folder: bool = False


@dataclass(eq=False)
class Lane:
    zone: str | None
    """There is none where TZ is left alone, as for ordinary tests."""
    is_ordinary: bool
    can_be_shared: bool = True
    ids: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    pending: deque[int] = field(default_factory=deque)
    """Positions in `ids` that no worker has yet."""
    batch_ends: list[int] = field(default_factory=list)
    """Its batches end here, if its records are replayed in batches."""
    finished: int = 0
    seconds: float = 0.0

    @property
    def batches(self) -> list[list[Record]]:
        return [self.records[start:end] for start, end in pairwise([0, *self.batch_ends])]

    @property
    def seconds_each(self) -> float | None:
        return self.seconds / self.finished if self.finished else None


def cut_into_lanes(items: Sequence[pytest.Item], *, by_zone: bool = True) -> list[Lane]:
    """They come in the order of their first items, which --ff and the like have chosen."""
    lanes: list[Lane] = []
    filling: dict[tuple[bool, bool, str | None], Lane] = {}
    for item in items:
        record = item.record if isinstance(item, RecordItem) else None
        zone = record.timezone if record and by_zone else None
        is_ordinary = not is_ours(item.nodeid)
        lane = filling.get(kind := (is_ordinary, record is None, zone))
        if lane is None or len(lane.records) == MOST_RECORDS_IN_A_LANE:
            lane = filling[kind] = Lane(zone, is_ordinary)
            lanes.append(lane)
        lane.pending.append(len(lane.ids))
        lane.ids.append(item.nodeid)
        if record:
            lane.records.append(record)
    return lanes


def cut_into_batches(lanes: Sequence[Lane], jobs: int, *, stops_early: bool) -> None:
    """Big batches spread a program's start over many records. Small last ones let all jobs end together."""
    most = _BATCH_WHEN_STOPPING_EARLY if stops_early else _BIGGEST_BATCH
    least = min(_SMALLEST_BATCH, most, 1 + sum(len(lane.records) for lane in lanes) // (2 * jobs))
    if jobs == 1:
        least = most
    for lane in lanes:
        end = 0
        for _, of_one_zone in groupby(record.timezone for record in lane.records):
            zone_end = end + len(list(of_one_zone))
            while left := zone_end - end:
                size = min(max((len(lane.records) - end) // (jobs + 1), least), most)
                end += left if left < size + least // 2 else size
                lane.batch_ends.append(end)
