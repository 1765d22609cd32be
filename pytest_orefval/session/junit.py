"""What the JUnit file says beyond a case for each item. Some CI systems read nothing else."""

import os
from pathlib import Path
from typing import Any, Literal

import pytest

from pytest_orefval.base.text import counted, first_of
from pytest_orefval.session.items import ROOT_ID, is_ours
from pytest_orefval.verdict.result import Result


class JUnit:
    """pytest's own writer, given cases that are no items and so stay out of pytest's counts."""

    def __init__(self, writer: Any) -> None:
        self._writer = writer

    @classmethod
    def of(cls, config: pytest.Config) -> "JUnit | None":
        plugins = config.pluginmanager.get_plugins()
        return next((cls(plugin) for plugin in plugins if type(plugin).__name__ == "LogXML"), None)

    @property
    def file(self) -> Path:
        return Path(self._writer.logfile)

    @property
    def is_red(self) -> bool:
        return bool(self._writer.stats["failure"] or self._writer.stats["error"])

    def discard(self) -> None:
        self._writer.logfile = os.devnull

    def describe(self, result: Result) -> None:
        for letter, side in zip("ab", result.sides, strict=False):
            self.add_property(letter, side.revision)
            self.add_property(f"{letter}_commit", side.commit)
        for cause, paths in sorted(result.skipped.items()):
            reason = f"{counted(len(paths), 'file')} skipped, {cause}: {first_of(paths, 100)}"
            self.add_skipped(f"skipped[{cause}]", reason)

    def add_property(self, name: str, value: str) -> None:
        self._writer.add_global_property(f"orefval_{name}", value)

    def without_passed_records(self) -> object:
        """A plugin that takes each passed record's case back out."""
        return _DropPassedRecords(self._writer)

    def add_passed(self, name: str) -> None:
        self._add_case(name, "passed", None)

    def add_skipped(self, name: str, reason: str) -> None:
        self._add_case(name, "skipped", (ROOT_ID, 0, reason))

    def add_error(self, name: str, message: str) -> None:
        self._add_case(name, "failed", message)

    def _add_case(self, name: str, outcome: Literal["passed", "skipped", "failed"], detail: Any) -> None:
        nodeid, location = f"{ROOT_ID}::{name}", (ROOT_ID, 0, name)
        self._writer.pytest_runtest_logreport(
            pytest.TestReport(
                nodeid, location, {}, outcome, detail, "call" if outcome == "passed" else "setup"
            )
        )
        self._writer.pytest_runtest_logreport(
            pytest.TestReport(nodeid, location, {}, "passed", None, "teardown")
        )


class _DropPassedRecords:
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed and is_ours(report.nodeid):
            cases, case = self._writer.node_reporters_ordered, self._writer.node_reporter(report)
            # It is among the last few, of thousands.
            del cases[next(n for n in reversed(range(len(cases))) if cases[n] is case)]
            self._writer.stats["passed"] -= 1
