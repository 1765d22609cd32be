"""Cutting a plan into lanes. A worker process serves one lane, and so one zone."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import pytest

from pytest_orefval.corpus.records import Record
from pytest_orefval.session.items import RecordItem
from pytest_orefval.session.judging import Setup

# A worker collects its whole lane, so this bounds its memory and the time it takes to start.
MOST_RECORDS_IN_A_LANE = 20_000


class Assignment(msgspec.Struct):
    """What a worker is told to collect."""

    setup: Setup | None
    records: list[Record]
    arguments: list[bytes]
    """The paths of ordinary tests."""
    off_limits: list[bytes]


@dataclass(eq=False)
class Lane:
    zone: str | None
    """None for ordinary tests, whose TZ is left alone."""
    can_be_shared: bool = True
    ids: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    pending: deque[int] = field(default_factory=deque)
    """Positions in `ids` that no worker has yet."""
    finished: int = 0
    seconds: float = 0.0

    @property
    def seconds_each(self) -> float | None:
        return self.seconds / self.finished if self.finished else None


def cut_into_lanes(items: Sequence[pytest.Item], *, share_ordinary_tests: bool) -> list[Lane]:
    """In the order of their first items, which --ff and the like have chosen."""
    lanes: list[Lane] = []
    filling: dict[str | None, Lane] = {}
    for item in items:
        zone = item.record.timezone if isinstance(item, RecordItem) else None
        lane = filling.get(zone)
        if lane is None or len(lane.records) == MOST_RECORDS_IN_A_LANE:
            lane = filling[zone] = Lane(zone, can_be_shared=zone is not None or share_ordinary_tests)
            lanes.append(lane)
        lane.pending.append(len(lane.ids))
        lane.ids.append(item.nodeid)
        if isinstance(item, RecordItem):
            lane.records.append(item.record)
    return lanes
