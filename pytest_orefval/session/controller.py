"""A replay in the process that the user started: it plans, gathers findings and settles the verdict."""

import os
from abc import abstractmethod
from functools import partial

import msgspec
import pytest

from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.report.review import Review
from pytest_orefval.session.arguments import names_of_record
from pytest_orefval.session.at_scale import LeanReports, collecting_quickly, forget_item_ids
from pytest_orefval.session.base_controller import BaseController
from pytest_orefval.session.items import RecordItem, RecordItems, take_finding
from pytest_orefval.session.lanes import Assignment, Lane, Place, cut_into_batches, cut_into_lanes
from pytest_orefval.session.off_limits import folders_off_limits
from pytest_orefval.verdict.judging import Setup
from pytest_orefval.verdict.run import Job


class Controller(BaseController):
    """What `pytest --orefval-a …` and the `orefval` commands share. Each says things its own way."""

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        """Set by `_open`."""
        self.review: Review | None = None
        """Once the run has a verdict."""
        self._items = RecordItems()
        self._is_collected = False

    @abstractmethod
    def _replay_begins(self, total: int) -> None: ...

    @abstractmethod
    def _judged(self, judgement: Judgement) -> None: ...

    @abstractmethod
    def _conclude(self) -> None:
        """Called once the verdict and the exit code are settled."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """After every other selection, so that the shards of one command add up to its plan."""
        if self.job is None or self.job.settings.shard is None:
            return
        items = [item for item in session.items if isinstance(item, RecordItem)]
        mine = set(self.job.shard_of([item.record for item in items]))
        others = {item for item in items if item.record not in mine}
        session.items[:] = [item for item in session.items if item not in others]
        self._config.hook.pytest_deselected(items=list(others))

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
        if job is not None and (job.result.planned or job.result.shard) and not self._is_dry_run:
            if not self.error and session.exitstatus == pytest.ExitCode.TESTS_FAILED:
                job.look_for_noise()
            job.result.error = self.error
            with self._failing_cleanly():
                job.finish(self._jobs)
            job.result.error = self.error
            if job.result.planned and (job.findings is not None or not self.error):
                self.review = Review(job.result)
                with self._failing_cleanly():
                    job.reports.write(self.review, job.findings)
        session.exitstatus = self._exit_code(session.exitstatus)
        self._conclude()

    @property
    def _jobs(self) -> int:
        return self._distribution.jobs if self._distribution else 1

    def _collect(self) -> None:
        job = self.job
        assert job is not None
        if self._arguments.name_records:
            self._items.records = self._arguments.narrow(
                job.route(self._jobs), names_of_record, job.result.skipped
            )
            self._items.register(self._config)
        forget_item_ids(self._config)
        LeanReports(self._config)
        with collecting_quickly(self._config):
            self._session.perform_collect()
        self._is_collected = True
        job.plan([item.record for item in self._session.items if isinstance(item, RecordItem)])

    def _get_ready(self) -> None:
        job, setup = self.job, None
        assert job is not None
        if job.result.planned and not self._is_dry_run:
            setup = job.prepare(self._announce)
            self._replay_begins(len(job.result.planned))
        batching = [side.wants_batches for side in setup.sides] if setup else [False]
        # oref-validator starts a process for each zone itself, and ours on top would only add time.
        lanes = cut_into_lanes(self._session.items, by_zone=not all(batching))
        if any(batching):
            cut_into_batches(lanes, self._jobs, stops_early=bool(self._config.getoption("maxfail")))
        if self._distribution:
            self._distribution.hand_over(lanes, partial(self._assignment, job, setup))
        elif setup is not None:
            records = [record for lane in lanes for record in lane.records]
            self._items.replay_with(
                lambda: setup, job.share_of(records, [b for lane in lanes for b in lane.batches])
            )

    def _assignment(self, job: Job, setup: Setup | None, lane: Lane, place: Place) -> Assignment:
        off_limits = folders_off_limits(job.settings)
        if lane.is_ordinary:
            return Assignment(off_limits, list(map(os.fsencode, self._config.args)))
        share, host = job.share_of(lane.records, lane.batches), None
        if setup and place.is_other_host:
            host, hashes = job.for_host(
                lane.records, self._config.invocation_params.dir if place.has_own_folder else None
            )
            share = msgspec.structs.replace(share, hashes=hashes)
        return Assignment(off_limits, [], setup, lane.records, share, host)

    def _exit_code(self, pytests: int) -> int:
        """The verdict can make pytest's exit code worse, but never better."""
        codes = pytest.ExitCode
        if pytests not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
            return pytests
        if self.error:
            return codes.INTERRUPTED
        if self.review is not None:
            return codes(max(self.review.tally.verdict.exit_code, pytests))
        if self._arguments.name_records and not self._items.records and pytests == codes.OK:
            # Our own filters matched nothing, and passing ordinary tests must not hide that.
            return codes.NO_TESTS_COLLECTED
        return pytests
