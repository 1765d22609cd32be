"""A comparison that the user asked pytest for: its options, terminal output and JUnit file."""

from __future__ import annotations  # pytest 8.3 does not export TerminalReporter.

from collections.abc import Generator

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in
from pytest_orefval.base.given import report_paths
from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.corpus.records import is_record_file
from pytest_orefval.report.junit import passed_groups
from pytest_orefval.report.progress import Progress
from pytest_orefval.report.report_files import ReportFiles
from pytest_orefval.report.review.verdict import verdict_line
from pytest_orefval.report.terminal import side_lines, warning_lines
from pytest_orefval.session import summary
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.at_scale import ProgressInPlaceOfDots
from pytest_orefval.session.controller import Controller
from pytest_orefval.session.junit import JUnit
from pytest_orefval.session.off_limits import OffLimits, folders_off_limits
from pytest_orefval.session.startup import given_options, settings_from
from pytest_orefval.verdict.run import Job, OutputInCorpusError


class PluginController(Controller):
    _junit: JUnit | None = None
    _progress: Progress | None = None
    _is_summarised = False

    def pytest_report_header(self) -> list[str]:
        if self.job is None:
            return []
        lines = (*side_lines(self.job.result.sides), *warning_lines(self.job.result.warnings))
        return [f"orefval: {line}" for line in lines]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, object, object]:
        """Around pytest's own summary, so that the verdict comes last."""
        with summary.listing_few_failures(terminalreporter, self.review):
            outcome = yield
        self._write_summary()
        return outcome

    def pytest_unconfigure(self) -> None:
        # pytest skips its summary after an internal error, and before version 9 also for --no-summary.
        if not self._is_summarised:
            self._write_summary()
        if self.job is not None:
            self.job.close()

    def _open(self) -> None:
        config = self._config
        if not self._is_dry_run:
            ReportFiles(*report_paths(given_options(config))).withdraw()
        self._junit = junit = JUnit.of(config)
        if junit and is_record_file(junit.file):
            junit.discard()
            raise OrefvalError("--junitxml names a record, and would overwrite it. Name another file.")
        settings = settings_from(config, junit.file if junit else None)
        if junit and settings.accept and lies_in(junit.file, settings.accept):
            junit.discard()
            raise OrefvalError("--junitxml names the accept file, and would overwrite it. Name another file.")
        self._arguments = Arguments.of(config, settings)
        OffLimits(config, folders_off_limits(settings))
        try:
            self.job = Job(settings, is_dry_run=self._is_dry_run)
        except OutputInCorpusError as error:
            if junit and error.output == junit.file:
                junit.discard()
            raise

    def _replay_begins(self, total: int) -> None:
        assert self.job is not None
        sides = zip("AB", self.job.result.sides, strict=True)
        self._announce("workers: " + ", ".join(f"{letter}: {side.worker}" for letter, side in sides))
        self._progress = ProgressInPlaceOfDots(self._config, total).progress
        if self._junit and self.job.settings.compact_junit:
            self._config.pluginmanager.register(self._junit.without_passed_records(), "orefval-compact-junit")

    def _judged(self, judgement: Judgement) -> None:
        if self._progress is not None:
            self._progress.advance(failed=not judgement.outcome.passed)

    def _conclude(self) -> None:
        if (junit := self._junit) is None:
            return
        if self.job is not None:
            junit.describe(self.job.result)
        if self.error:
            junit.add_error("error", self.error)
        if self.job is not None and self.review is not None:
            tally = self.review.tally
            for zone, name in passed_groups(tally) if self.job.settings.compact_junit else ():
                junit.add_passed(f"{zone}::{name}")
            line = verdict_line(self.review)
            junit.add_property("verdict", line)
            if tally.missing or (tally.verdict.exit_code and not junit.is_red):
                junit.add_error("verdict", line)
        elif not junit.is_red:
            add = junit.add_skipped if self._session.exitstatus == pytest.ExitCode.OK else junit.add_error
            add("verdict", "Nothing was compared, so there is no verdict.")

    def _write_summary(self) -> None:
        job, self._is_summarised = self.job, True
        lines = [summary.Line(f"ERROR: {self.error}", "red")] if self.error else []
        if job is not None and self.review is not None:
            lines += summary.with_verdict(job, self.review)
        elif job is not None and self._is_collected and not (job.result.planned or self.error):
            lines += summary.without_verdict(job, corpus_was_named=self._arguments.name_records)
        summary.write_section(self._terminal, lines)
