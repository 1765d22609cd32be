"""The process that the user started: it plans, gathers findings and settles the verdict."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import explaining_os_errors
from pytest_orefval.report.judgement import Judgement
from pytest_orefval.report.result import Tally
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.items import RecordItem, RecordItems, take_finding
from pytest_orefval.session.job import Job
from pytest_orefval.session.judging import Setup
from pytest_orefval.session.lanes import cut_into_batches, cut_into_lanes
from pytest_orefval.text import counted, printable_lines

if TYPE_CHECKING:
    from pytest_orefval.session.distribution import Distribution


class Controller(ABC):
    """What `pytest --orefval-a …` and the `orefval` commands share. Each says things its own way."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self.error: str | None = None
        self.tally: Tally | None = None
        self._arguments = Arguments()
        self._distribution: Distribution | None = None
        self._is_collected = False

    @abstractmethod
    def _open(self) -> None:
        """Set `job` and `_arguments`."""

    @abstractmethod
    def _announce(self, message: str) -> None: ...

    @abstractmethod
    def _replay_begins(self, total: int) -> None: ...

    @abstractmethod
    def _judged(self, judgement: Judgement) -> None: ...

    @abstractmethod
    def _conclude(self) -> None:
        """Called once the verdict and the exit code are settled."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session, self._config = session, session.config
        self._is_dry_run = self._config.getoption("collectonly") or self._config.getoption("setuponly", False)
        self._items = RecordItems(self._config)
        if self._config.pluginmanager.hasplugin("dsession"):
            from pytest_orefval.session.distribution import Distribution  # xdist may be switched off.

            self._distribution = Distribution(session, self._fail)
            self._config.pluginmanager.register(self._distribution, "orefval-distribution")
        with self._failing_cleanly():
            self._open()
        self._config.args = self._arguments.for_pytest

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect here, as xdist would not: what -k, --lf and other plugins leave is the plan."""
        if self.job is not None:
            with self._failing_cleanly():
                if self._arguments.name_records:
                    self._items.records = self._arguments.narrow(self.job.route(), self.job.result.skipped)
                session.perform_collect()
                self._is_collected = True
                self.job.plan([item.record for item in session.items if isinstance(item, RecordItem)])
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Get ready for pytest's or xdist's loop, or return True to skip it."""
        if self.job is None or self.error:
            return True
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            raise session.Interrupted(f"{counted(session.testsfailed, 'error')} during collection")
        if self._config.option.collectonly or not session.items:
            return True
        with self._failing_cleanly():
            self._get_ready(self.job)
        return True if self.error else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        finding = take_finding(report)
        if isinstance(finding, str):
            self._fail(finding)
        elif finding is not None:
            assert self.job is not None
            with self._failing_cleanly():
                self.job.record(finding)
                self._judged(finding.judgement)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Ahead of pytest's JUnit writer."""
        job = self.job
        if job is not None and job.result.planned and not self._is_dry_run:
            job.result.error = self.error
            with self._failing_cleanly():
                job.finish(self._jobs)
            job.result.error = self.error
            if job.findings is not None or not self.error:
                self.tally = Tally.of(job.result)
        session.exitstatus = self._exit_code(session.exitstatus)
        self._conclude()

    @property
    def _jobs(self) -> int:
        return self._distribution.jobs if self._distribution else 1

    def _get_ready(self, job: Job) -> None:
        if self._distribution:
            self._distribution.open()
        setup: Setup | None = None
        if job.result.planned and not self._is_dry_run:
            setup = job.prepare(self._announce)
            self._replay_begins(len(job.result.planned))
        batching = [side.wants_batches for side in setup.sides] if setup else [False]
        # oref-validator starts a process for each zone itself, and ours on top would only add time.
        lanes = cut_into_lanes(self._session.items, by_zone=not all(batching))
        if any(batching):
            cut_into_batches(lanes, self._jobs, stops_early=bool(self._config.getoption("maxfail")))
        if self._distribution:
            self._distribution.hand_over(job, setup, lanes)
        elif setup is not None:
            records = [record for lane in lanes for record in lane.records]
            self._items.replay_with(setup, job.share_of(records, [b for lane in lanes for b in lane.batches]))

    def _exit_code(self, pytests: int) -> int:
        """The verdict can make pytest's exit code worse, but never better."""
        codes = pytest.ExitCode
        if pytests not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
            return pytests
        if self.error:
            return codes.INTERRUPTED
        if self.tally is not None:
            return codes(max(self.tally.verdict.exit_code, pytests))
        if self._arguments.name_records and not self._items.records and pytests == codes.OK:
            # Our own filters matched nothing, and passing ordinary tests must not hide that.
            return codes.NO_TESTS_COLLECTED
        return pytests

    def _fail(self, message: str) -> None:
        """Stop the run with exit code 2. The first error is the cause, and the one to show."""
        self.error = self.error or printable_lines(message)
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
            self._fail(str(error))
