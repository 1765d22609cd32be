"""Everything that we use of xdist and execnet beyond their documented hooks."""

import copy
import shlex
import subprocess
import sys
from typing import Any

import pytest
import xdist

from pytest_orefval.errors import OrefvalError

_SECONDS_TO_EXIT = 10


class Workers:
    """Starts and retires xdist workers in the middle of a run, which xdist itself does only after a crash."""

    def __init__(self, config: pytest.Config) -> None:
        self._session: Any = config.pluginmanager.getplugin("dsession")
        self._specs: list[Any] = []
        self._retired: list[Any] = []
        # Its status lines count a fixed set of workers, and would overwrite the progress line.
        if reporter := getattr(self._session, "trdist", None):
            reporter.setstatus = reporter.ensure_show_status = lambda *_, **__: None

    def hold_back(self, specs: list[Any]) -> None:
        """Keep xdist from starting its workers before there is a plan."""
        self._specs = specs[:]
        specs.clear()

    @property
    def jobs(self) -> int:
        return len(self._specs)

    def open(self) -> None:
        manager = getattr(self._session, "nodemanager", None)
        needed = [(self._session, "_active_nodes"), (self._session, "queue"), (manager, "setup_node")]
        if not all(hasattr(holder, name) for holder, name in needed):
            raise OrefvalError(
                f"pytest-xdist {xdist.__version__} lacks internals that our scheduler needs. "
                "Install a version that pytest-orefval lists as supported, or run with -n0."
            )
        if not all(spec.popen and not spec.via and not spec.chdir for spec in self._specs):
            raise OrefvalError("a comparison runs on this machine only. Use -n in place of --tx.")
        self._session.nodemanager.specs[:] = self._specs

    @property
    def is_stopping(self) -> bool:
        return bool(self._session.shuttingdown or getattr(self._session, "shouldstop", False))

    def stop(self, reason: str) -> None:
        self._session.shouldstop = reason

    def start(self, lane_number: int, zone: str | None) -> None:
        spec = copy.copy(self._specs[0])
        # On the spec, because that is what a crashed worker's replacement inherits.
        spec.orefval_lane = lane_number
        if zone is not None:
            # execnet's own env: is applied after the interpreter has read its zone.
            spec.python = f"env {shlex.quote(f'TZ={zone}')} {spec.python or shlex.quote(sys.executable)}"
        spec.id = None
        manager = self._session.nodemanager
        manager.group.allocate_id(spec)
        self._session._active_nodes.add(manager.setup_node(spec, self._session.queue.put))

    @staticmethod
    def lane_number(node: Any) -> int:
        return int(node.gateway.spec.orefval_lane)

    def retire(self, node: Any) -> None:
        """Let a finished worker's process end. xdist would keep it until the run is over."""
        node.gateway.exit()
        self._retired = [gateway for gateway in self._retired if gateway._io.popen.poll() is None]
        self._retired.append(node.gateway)

    def wait_for_retired(self) -> None:
        """execnet waits for them only if some other worker is still there to be ended."""
        for gateway in self._retired:
            try:
                gateway._io.popen.wait(_SECONDS_TO_EXIT)
            except subprocess.TimeoutExpired:
                gateway._io.popen.kill()


def is_stop_signal(error: BaseException) -> bool:
    """Whether xdist raised it to end the run in order, as for -x. It is a KeyboardInterrupt."""
    return type(error).__module__ == "xdist.dsession"
