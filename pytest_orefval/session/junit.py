"""--junitxml: pytest's writer describes its items, and ours completes the file and puts it in place."""

import os
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_orefval.report.junit import JUnit
from pytest_orefval.session.items import is_ours


class JUnitOfItems:
    def __init__(self, writer: Any, finish: Callable[[JUnit, Path], None]) -> None:
        self._writer, self._finish = writer, finish
        self.is_refused = False
        self.drops_passed_records = False
        # Held by pytest's writer, passed cases would take a third of a large run's memory.
        self._passed = tempfile.TemporaryFile()  # noqa: SIM115
        self._unfinished: dict[str, Any] = {}

    @classmethod
    def of(cls, config: pytest.Config, finish: Callable[[JUnit, Path], None]) -> "JUnitOfItems | None":
        for plugin in config.pluginmanager.get_plugins():
            if type(plugin).__name__ == "LogXML":
                config.pluginmanager.register(junit := cls(plugin, finish), "orefval-junit")
                config.add_cleanup(junit._passed.close)
                return junit
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._spool(report.nodeid)
        elif report.when == "call" and report.passed and is_ours(report.nodeid):
            cases, case = self._writer.node_reporters_ordered, self._writer.node_reporter(report)
            # It is among the last few, of thousands.
            del cases[next(n for n in reversed(range(len(cases))) if cases[n] is case)]
            if self.drops_passed_records:
                self._writer.stats["passed"] -= 1
            else:
                self._spool(report.nodeid)  # A plugin may run an item again.
                self._unfinished[report.nodeid] = case

    def _spool(self, nodeid: str) -> None:
        if case := self._unfinished.pop(nodeid, None):
            self._passed.write(ET.tostring(case.to_xml(), encoding="unicode").encode())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None, object, object]:
        named = self._writer.logfile
        with tempfile.NamedTemporaryFile() as items:
            self._writer.logfile = items.name
            outcome = yield
            self._writer.logfile = os.devnull if self.is_refused else named
            self._writer.node_reporters_ordered.clear()  # Or a large run would hold each case twice.
            for nodeid in list(self._unfinished):
                self._spool(nodeid)
            if not self.is_refused:
                self._finish(JUnit(ET.parse(items.name).getroot(), self._passed), Path(named))
        return outcome
