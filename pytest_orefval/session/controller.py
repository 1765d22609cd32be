"""The plugin in the process that the user started: it plans, gathers findings and gives the verdict."""

from __future__ import annotations  # pytest 8.3 does not export TerminalReporter.

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import pytest

from pytest_orefval.corpus.records import is_record_file
from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import explaining_os_errors
from pytest_orefval.report.result import Tally, Verdict
from pytest_orefval.report.terminal import side_lines, verdict_line, warning_lines
from pytest_orefval.session import summary
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.items import RecordItem, RecordItems, take_finding
from pytest_orefval.session.job import Job, OutputInCorpusError
from pytest_orefval.session.junit import JUnit
from pytest_orefval.session.off_limits import OffLimits, folders_off_limits
from pytest_orefval.session.startup import settings_from
from pytest_orefval.text import counted, printable, printable_lines

if TYPE_CHECKING:
    from pytest_orefval.session.distribution import Distribution


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._items = RecordItems(config)
        self._arguments = Arguments()
        self._job: Job | None = None
        self._junit: JUnit | None = None
        self._distribution: Distribution | None = None
        self._error: str | None = None
        self._is_collected = self._is_summarised = False
        self._is_dry_run = config.getoption("collectonly") or config.getoption("setuponly", False)
        self._tally: Tally | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = self._config
        self._session = session
        self._junit = JUnit.of(config)
        if config.pluginmanager.hasplugin("dsession"):
            from pytest_orefval.session.distribution import Distribution  # xdist may be switched off.

            self._distribution = Distribution(session, self._fail)
            config.pluginmanager.register(self._distribution, "orefval-distribution")
        with self._failing_cleanly():
            if self._junit and is_record_file(self._junit.file):
                self._junit.discard()
                raise OrefvalError("--junitxml names a record, and would overwrite it. Name another file.")
            settings = settings_from(config, self._junit.file if self._junit else None)
            self._arguments = Arguments.of(config, settings)
            config.args = self._arguments.for_pytest
            off_limits = folders_off_limits(settings)
            OffLimits(config, off_limits)
            if self._distribution:
                self._distribution.off_limits = off_limits
            if not self._is_dry_run and settings.result_file.exists():
                settings.result_file.unlink()  # It would outlast a set-up error, and pass for this run's.
            self._job = Job(settings)

    def pytest_report_header(self) -> list[str]:
        if self._job is None:
            return []
        lines = (*side_lines(self._job.result.sides), *warning_lines(self._job.result.warnings))
        return [f"orefval: {line}" for line in lines]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect here, as xdist would not: what -k, --lf and other plugins leave is the plan."""
        if self._job is not None:
            with self._failing_cleanly():
                if self._arguments.name_records:
                    self._items.records = self._arguments.narrow(self._job.route(), self._job.result.skipped)
                session.perform_collect()
                self._is_collected = True
                self._job.plan([item.record for item in session.items if isinstance(item, RecordItem)])
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Get ready for pytest's or xdist's loop, or return True to skip it."""
        if self._job is None or self._error:
            return True
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            raise session.Interrupted(f"{counted(session.testsfailed, 'error')} during collection")
        if self._config.option.collectonly or not session.items:
            return True
        with self._failing_cleanly():
            if self._distribution:
                self._distribution.open()
            if self._job.result.planned and not self._is_dry_run:
                setup = self._job.prepare(self._announce)
                self._items.replay_with(setup)
                if self._distribution:
                    self._distribution.setup = setup
                sides = zip("AB", self._job.result.sides, strict=False)
                self._announce("workers: " + ", ".join(f"{letter}: {side.worker}" for letter, side in sides))
        return True if self._error else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        finding = take_finding(report)
        if isinstance(finding, str):
            self._fail(finding)
        elif finding is not None:
            assert self._job is not None
            with self._failing_cleanly():
                self._job.record(finding)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Ahead of pytest's JUnit writer."""
        job = self._job
        if job is not None and job.result.planned and not self._is_dry_run:
            has_begun = job.mismatches is not None
            job.result.error = self._error
            with self._failing_cleanly():
                job.finish()
            job.result.error = self._error
            if has_begun or not self._error:
                self._tally = Tally.of(job.result)
        session.exitstatus = self._exit_code(session.exitstatus)
        if self._junit:
            self._finish_junit(self._junit)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, object, object]:
        """Around pytest's own summary, so that the verdict comes last."""
        with summary.listing_few_failures(terminalreporter):
            outcome = yield
        self._write_summary()
        return outcome

    def pytest_unconfigure(self) -> None:
        # pytest skips its summary after an internal error, and before version 9 also for --no-summary.
        if not self._is_summarised:
            self._write_summary()
        if self._job is not None:
            self._job.close()

    def _exit_code(self, pytests: int) -> int:
        """The verdict can make pytest's exit code worse, but never better."""
        if pytests not in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            return pytests
        if self._error:
            return pytest.ExitCode.INTERRUPTED
        if self._tally is not None:
            return pytest.ExitCode(max(self._tally.verdict.exit_code, pytests))
        if self._arguments.name_records and not self._items.records and pytests == pytest.ExitCode.OK:
            # Our own filters matched nothing, and passing ordinary tests must not hide that.
            return pytest.ExitCode.NO_TESTS_COLLECTED
        return pytests

    def _finish_junit(self, junit: JUnit) -> None:
        if self._job is not None:
            junit.describe(self._job.result)
        if self._error:
            junit.add_error("error", self._error)
        if self._job is not None and self._tally is not None:
            line = verdict_line(self._job.result, self._tally)
            junit.add_property("verdict", line)
            if self._tally.missing or (self._tally.verdict is not Verdict.EQUIVALENT and not junit.is_red):
                junit.add_error("verdict", line)
        elif not junit.is_red:
            add = junit.add_skipped if self._session.exitstatus == pytest.ExitCode.OK else junit.add_error
            add("verdict", "Nothing was compared, so there is no verdict.")

    def _write_summary(self) -> None:
        job, self._is_summarised = self._job, True
        lines = [summary.Line(f"ERROR: {self._error}", "red")] if self._error else []
        if job is not None and self._tally is not None:
            lines += summary.with_verdict(job, self._tally)
        elif job is not None and self._is_collected and not (job.result.planned or self._error):
            lines += summary.without_verdict(job, corpus_was_named=self._arguments.name_records)
        summary.write_section(self._terminal, lines)

    @property
    def _terminal(self) -> pytest.TerminalReporter | None:
        return cast(
            "pytest.TerminalReporter | None", self._config.pluginmanager.getplugin("terminalreporter")
        )

    def _announce(self, message: str) -> None:
        if (terminal := self._terminal) and self._config.get_verbosity() >= 0:
            terminal.write_line(f"orefval: {printable(message)}")
            terminal.flush()

    def _fail(self, message: str) -> None:
        """Stop the run with exit code 2. The first error is the cause, and the one to show."""
        self._error = self._error or printable_lines(message)
        if self._distribution:
            self._distribution.stop("orefval stopped the run")
        elif self._items.judge is not None:
            self._session.shouldstop = "orefval stopped the run"

    @contextmanager
    def _failing_cleanly(self) -> Iterator[None]:
        try:
            with explaining_os_errors("go on"):
                yield
        except OrefvalError as error:
            if self._junit and isinstance(error, OutputInCorpusError) and error.output == self._junit.file:
                self._junit.discard()
            self._fail(str(error))
