"""Records as pytest items: orefval::<zone>::<function>[<relative path>]."""

from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable, printable_lines, shorten
from pytest_orefval.corpus.records import Record
from pytest_orefval.verdict.judging import Judge, Replayed, Setup, Share

ROOT_ID = "orefval"

_REPORT_ATTRIBUTE = "orefval_finding"

Finding = Replayed | str
"""A record's judgement, or the message of the safety rail that it broke."""

_decode_finding = msgspec.msgpack.Decoder(Finding).decode


def zone_name(record: Record) -> str:
    # An unknown zone is refused only after -k has had its say, so until then it may be any text.
    return shorten(printable(record.timezone), 100)


def item_id(record: Record) -> str:
    return f"{ROOT_ID}::{zone_name(record)}::{record.function}[{record.path}]"


class ItemFailedError(Exception):
    """The message is the whole report."""


class PlainItem(pytest.Item):
    """An item that has no source file."""

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # A traceback says nothing here, and takes a hundred times as long to make.
        if isinstance(excinfo.value, ItemFailedError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path / ROOT_ID, 0, self.name


class RecordItem(PlainItem):
    def __init__(self, *, record: Record, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.record = record
        self.finding: Finding | None = None

    def runtest(self) -> None:
        try:
            self.finding = replayed = self.config.stash[_RECORD_ITEMS].judge(self.record)
        except OrefvalError as broken_rail:
            self.finding = printable_lines(str(broken_rail))
            self.session.shouldstop = "orefval stopped the run"
            raise ItemFailedError("not compared: the run was stopped") from None
        if not replayed.judgement.outcome.passed:
            raise ItemFailedError(replayed.judgement.message)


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
    def __init__(self, *, records: Sequence[Record], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._records = records

    def collect(self) -> Iterator[ZoneCollector]:
        by_zone: dict[str, list[Record]] = {}
        for record in self._records:
            by_zone.setdefault(zone_name(record), []).append(record)
        for zone, records in sorted(by_zone.items()):
            yield ZoneCollector.from_parent(self, name=zone, nodeid=f"{ROOT_ID}::{zone}", records=records)


class RecordItems:
    """The hooks that put records into a process's collection, and their findings onto its reports."""

    def __init__(self) -> None:
        self.records: Sequence[Record] = ()
        self._make_judge: Callable[[], Judge] | None = None
        self._judge: Judge | None = None

    def register(self, config: pytest.Config) -> None:
        config.stash[_RECORD_ITEMS] = self
        config.pluginmanager.register(self, "orefval-items")

    def replay_with(self, set_up: Callable[[], Setup], share: Share) -> None:
        """`set_up` is called in the first item, whose report can carry its error to the controller."""
        self._make_judge = lambda: Judge(set_up(), share)

    def judge(self, record: Record) -> Replayed:
        assert self._make_judge is not None
        self._judge = self._judge or self._make_judge()
        return self._judge.judge(record)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self.records:
            corpus = CorpusCollector.from_parent(
                collector, name=ROOT_ID, nodeid=ROOT_ID, records=self.records
            )
            report.result.append(corpus)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, RecordItem) and item.finding is not None:
            setattr(report, _REPORT_ATTRIBUTE, msgspec.msgpack.encode(item.finding))
            item.finding = None
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self._judge is not None:
            self._judge.close()


_RECORD_ITEMS = pytest.StashKey[RecordItems]()


def take_finding(report: pytest.TestReport) -> Finding | None:
    """Remove it from the report, which pytest keeps until the end."""
    packed = vars(report).pop(_REPORT_ATTRIBUTE, None)
    return None if packed is None else _decode_finding(packed)


def is_ours(nodeid: str) -> bool:
    return nodeid.startswith(f"{ROOT_ID}::")
