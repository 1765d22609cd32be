"""The xdist hooks of a comparison. Registered only when there are workers."""

from collections.abc import Callable, Generator
from typing import Any

import msgspec
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import WORKER_INPUT_KEY
from pytest_orefval.replay.lender import WorkerLender
from pytest_orefval.session.lanes import Assignment, Lane, Place
from pytest_orefval.session.scheduler import ZoneScheduler
from pytest_orefval.session.startup import JOBS_WERE_DEFAULTED
from pytest_orefval.session.warm_parent import WarmParent
from pytest_orefval.session.xdist_private import Workers, is_stop_signal


class Distribution:
    def __init__(self, session: pytest.Session, fail: Callable[[str], None]) -> None:
        self._session, self._config, self._fail = session, session.config, fail
        self._workers = Workers(session.config)
        self._lanes: list[Lane] = []
        self._scheduler = ZoneScheduler(self._lanes, self, fail)
        self._is_stopped = False
        self._parent: WarmParent | None = None

    def open(self) -> None:
        if self._config.getoption("dist") == "each":
            raise OrefvalError("--dist=each would replay every record in every worker. Leave it out.")
        self._workers.open()

    def warm_up(self) -> None:
        """Early, since its imports take as long as the controller's own start."""
        self._parent = WarmParent()
        self._config.add_cleanup(self._parent.close)

    def hand_over(
        self,
        lanes: list[Lane],
        assignment_for: Callable[[Lane, Place], Assignment],
        lender: WorkerLender | None = None,
    ) -> None:
        if parent := self._parent:
            self._workers.fork = lambda job, zone: parent.fork(zone, lender.lend(job, zone) if lender else {})
        self._assignment_for = assignment_for
        self._lanes += lanes
        config = self._config
        # Ordinary tests run side by side only if the user asked for that, and for no grouping of them.
        asked = JOBS_WERE_DEFAULTED not in config.stash and config.getoption("dist") in ("load", "worksteal")
        for lane in lanes:
            lane.can_be_shared = asked or not lane.is_ordinary

    @property
    def jobs(self) -> int:
        return self._workers.jobs

    @property
    def has_hosts(self) -> bool:
        return self._workers.has_hosts

    @property
    def has_work(self) -> bool:
        return any(lane.pending for lane in self._lanes)

    @property
    def is_stopping(self) -> bool:
        return self._is_stopped or self._workers.is_stopping

    def start(self, lane: Lane) -> None:
        try:
            # Only records can be checked against the controller's, so all else runs here.
            self._workers.start(self._lanes.index(lane), lane.zone, here=not lane.records)
        except OrefvalError as error:
            self._fail(str(error))

    def stop(self, reason: str) -> None:
        self._is_stopped = True
        self._workers.stop(reason)

    @pytest.hookimpl(trylast=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self._workers.hold_back(specs)

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> ZoneScheduler:
        self._scheduler.fill_jobs()
        return self._scheduler

    def pytest_configure_node(self, node: Any) -> None:
        lane = self._lanes[self._workers.lane_number(node)]
        assignment = self._assignment_for(lane, self._workers.place(node))
        assignment.is_watched = bool(node.gateway.spec.ssh)
        node.workerinput[WORKER_INPUT_KEY] = msgspec.msgpack.encode(assignment)
        self._workers.listen_to(node)
        self._scheduler.assign(node, lane)

    def pytest_testnodeready(self, node: Any) -> None:
        # xdist keeps each node until the end, and with it the list of a whole lane.
        node.workerinput.pop(WORKER_INPUT_KEY, None)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._scheduler.note_crash(node)
        else:
            self._workers.retire(node)

    def pytest_sessionfinish(self) -> None:
        self._workers.wait_for_retired()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        # xdist sets it to each new worker's own count, which would throw the percentages off.
        self._session.testscollected = len(self._session.items)

    pytest_runtest_logreport = pytest_runtest_logstart

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        except KeyboardInterrupt as interruption:
            # To xdist, -x is an interruption with exit code 2. To pytest, it is a failed test.
            if not (is_stop_signal(interruption) and (session.shouldfail or self._is_stopped)):
                raise
            return True
        except OrefvalError as error:  # From a crashed worker's replacement.
            self._fail(str(error))
            return True
        except RuntimeError:  # xdist, finding that no worker could be started.
            if not self._is_stopped:
                raise
            return True
        finally:
            session.testscollected = len(session.items)
