"""Measures and properties become pytest items, named orefval::jetlag::<system>::<measure>[<journey>]."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import msgspec
import pytest

from pytest_orefval.jetlag.checks import JETLAG_ID, Check, Checker, CheckPlan
from pytest_orefval.jetlag.rulings import Ruling
from pytest_orefval.session.items import ROOT_ID, AddedItems, ItemFailedError, PlainItem

_REPORT_ATTRIBUTE = "orefval_ruling"


class CheckItem(PlainItem):
    def __init__(self, *, check: Check, checker: Checker, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check, self._checker = check, checker
        self.ruling: Ruling | None = None

    def runtest(self) -> None:
        self.ruling = ruling = self._checker.ruling(self.check)
        if ruling.status == "unassessable":
            pytest.skip(f"unassessable: {ruling.message}")
        if ruling.status == "known":
            pytest.xfail(ruling.message)
        if ruling.status == "fail":
            raise ItemFailedError(ruling.message)
        if ruling.message:
            self.add_report_section("call", ruling.status, ruling.message)
            self.user_properties.append((ruling.status, ruling.message))


def ruling_of(report: pytest.TestReport) -> Ruling:
    """pytest's outcome has the last word, as it has in the exit code: a worker may crash, or a mark apply."""
    packed = vars(report).pop(_REPORT_ATTRIBUTE, None)
    ruling = msgspec.json.decode(packed, type=Ruling) if packed else Ruling("unassessable")
    status = "fail" if report.failed else "known" if ruling.status == "fail" else ruling.status
    return msgspec.structs.replace(ruling, status=status)


class _Branch(pytest.Collector):
    """A branch is one step of the ids of its checks."""

    def __init__(self, *, checks: Sequence[Check], checker: Checker, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._checks, self._checker = checks, checker

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if self.nodeid not in (ROOT_ID, JETLAG_ID):
            for check in self._checks:
                name = f"{check.measure}[{check.journey}]"
                yield CheckItem.from_parent(
                    self, name=name, nodeid=check.nodeid, check=check, checker=self._checker
                )
            return
        groups: dict[str, list[Check]] = {}
        for check in self._checks:
            groups.setdefault("jetlag" if self.nodeid == ROOT_ID else check.system, []).append(check)
        for name, checks in groups.items():
            yield _Branch.from_parent(
                self, name=name, nodeid=f"{self.nodeid}::{name}", checks=checks, checker=self._checker
            )


class JetlagItems(AddedItems):
    def __init__(self, config: pytest.Config, plan: CheckPlan) -> None:
        super().__init__(config)
        self._plan, self._checker = plan, Checker(plan)

    def root(self, session: pytest.Session) -> pytest.Collector:
        checks, checker = self._plan.checks, self._checker
        return _Branch.from_parent(session, name=ROOT_ID, nodeid=ROOT_ID, checks=checks, checker=checker)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CheckItem) and item.ruling is not None:
            setattr(report, _REPORT_ATTRIBUTE, msgspec.json.encode(item.ruling))
            item.ruling = None
        return report

    def pytest_sessionfinish(self) -> None:
        self._checker.close()
