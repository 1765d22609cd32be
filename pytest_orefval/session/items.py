"""Records as pytest items: orefval::<zone>::<function>[<relative path>]."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import printable, printable_lines, shorten
from pytest_orefval.checks.evidence import ItemResult
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Record
from pytest_orefval.verdict.judging import LaneJudge
from pytest_orefval.verdict.pair import Pair
from pytest_orefval.verdict.recorder import Observation

ROOT_ID = "orefval"

_REPORT_ATTRIBUTE = "orefval_observation"
PAIR_WAS_USED = "orefval_pair_was_used"

_Sent = Observation | str
"""A record's report carries its observation, or the message of the safety rail that it broke."""

Others = Callable[[pytest.Collector], Sequence[pytest.Collector]]
"""Makes what stands beside the zones, under the given root."""

_decode = msgspec.msgpack.Decoder(_Sent).decode


def zone_name(record: Record) -> str:
    # An unknown zone is refused only after -k has had its say, so until then it may be any text.
    return shorten(printable(record.timezone), 100)


def item_id(record: Record) -> str:
    return f"{ROOT_ID}::{zone_name(record)}::{record.kind}[{record.path}]"


class ItemFailedError(Exception):
    """The message is the whole report."""


class PlainItem(pytest.Item):
    """An item that has no source file."""

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # A traceback says nothing here, and takes a hundred times as long to make.
        if isinstance(excinfo.value, ItemFailedError | pytest.xfail.Exception):
            return str(excinfo.value)
        # pytest's own would show arguments and locals, which hold the record.
        return "".join(traceback.format_exception(excinfo.value))

    def end_as(self, result: ItemResult) -> None:
        if result.state == "failed":
            raise ItemFailedError(result.message)
        if result.state != "passed":
            (pytest.xfail if result.state == "xfailed" else pytest.skip)(result.message)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path / ROOT_ID, 0, self.name


class RecordItem(PlainItem):
    def __init__(self, *, record: Record, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.record = record
        self.observation: _Sent | None = None

    def runtest(self) -> None:
        judge = self.config.stash[_JUDGE]
        try:
            with explaining_os_errors(f"replay {self.record.path}"):
                self.observation = observation = judge.judge(self.record)
        except OrefvalError as broken_rail:
            self.observation = printable_lines(str(broken_rail))
            self.session.shouldstop = "orefval stopped the run"
            raise ItemFailedError("not compared: the run was stopped") from None
        self.end_as(judge.result_of(observation))


class ZoneCollector(pytest.Collector):
    def __init__(self, *, records: Sequence[Record], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._records = records

    def collect(self) -> Iterator[RecordItem]:
        for record in self._records:
            # An id that pytest derives from a name with brackets would not match its own --lf cache.
            nodeid = item_id(record)
            name = nodeid.removeprefix(f"{self.nodeid}::")
            yield RecordItem.from_parent(self, name=name, nodeid=nodeid, record=record)


class CorpusCollector(pytest.Collector):
    def __init__(self, *, records: Sequence[Record], others: Others, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._records, self._others = records, others

    def collect(self) -> Iterator[pytest.Collector]:
        yield from self._others(self)
        by_zone: dict[str, list[Record]] = {}
        for record in self._records:
            by_zone.setdefault(zone_name(record), []).append(record)
        for zone, records in sorted(by_zone.items()):
            yield ZoneCollector.from_parent(self, name=zone, nodeid=f"{ROOT_ID}::{zone}", records=records)


class AddedItems(ABC):
    """The hook that puts items with no file into a process's collection."""

    def __init__(self, config: pytest.Config) -> None:
        config.pluginmanager.register(self, "orefval-items")

    @abstractmethod
    def root(self, session: pytest.Session) -> pytest.Collector: ...

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.append(self.root(collector))
        return report


class RecordItems(AddedItems):
    def __init__(self, config: pytest.Config, records: Sequence[Record], others: Others) -> None:
        super().__init__(config)
        self._records, self._others = records, others

    def root(self, session: pytest.Session) -> pytest.Collector:
        return CorpusCollector.from_parent(
            session, name=ROOT_ID, nodeid=ROOT_ID, records=self._records, others=self._others
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, RecordItem) and item.observation is not None:
            setattr(report, _REPORT_ATTRIBUTE, msgspec.msgpack.encode(item.observation))
            item.observation = None
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if judge := session.config.stash.get(_JUDGE, None):
            judge.close()


class PairOfRun:
    """The `orefval_pair` fixture gives this. Its use shows on reports, since it too compares records."""

    def __init__(self, config: pytest.Config, setup: PairSetup) -> None:
        self.pair = Pair._of_run(setup)
        config.pluginmanager.register(self, "orefval-pair")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.pair.replayed:
            setattr(report, PAIR_WAS_USED, True)
        return report


_JUDGE = pytest.StashKey[LaneJudge]()


def replay_items_with(config: pytest.Config, judge: LaneJudge) -> None:
    config.stash[_JUDGE] = judge


def take_observation(report: pytest.TestReport) -> _Sent | None:
    """Remove it from the report, which pytest keeps until the end."""
    packed = vars(report).pop(_REPORT_ATTRIBUTE, None)
    return None if packed is None else _decode(packed)


def is_ours(nodeid: str) -> bool:
    return nodeid.startswith(f"{ROOT_ID}::")
