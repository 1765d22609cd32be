"""This is everything that we use of xdist and execnet beyond their documented hooks."""

import copy
import marshal
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import execnet
import execnet.gateway_base
import execnet.gateway_io
import pytest
import xdist

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import last_lines
from pytest_orefval.session.lanes import Place
from pytest_orefval.session.warm_parent import Forked

Fork = Callable[[int, str], Forked]
"""It takes a job's number and a zone, and gives a new process that waits for execnet."""

_SECONDS_TO_EXIT = 10
SECONDS_OF_SILENCE = 30
"""After which a host is given up. Its worker sends a heartbeat each second, however long a build takes."""
_HEARTBEAT = "orefval-heartbeat"
_XDISTS_OWN_FOLDER = "pyexecnetcache"
_BUNDLE = "orefval-bundle"
_EVENTS_WITHIN_AN_ITEM = frozenset({"logstart", "testreport", "logfinish"})
# It takes the same plain types as execnet's own, far slower format. Every Python 3 host reads this version.
_MARSHAL_VERSION = 4
_HOST_ARGUMENTS = (
    "-porefval",
    "-pno:cacheprovider",
    "--noconftest",
    "--config-file=/dev/null",
    "--rootdir=.",
)


class Workers:
    """Starts and retires xdist workers in the middle of a run, which xdist itself does only after a crash."""

    def __init__(self, config: pytest.Config) -> None:
        self._session: Any = config.pluginmanager.getplugin("dsession")
        self._specs: list[Any] = []
        self._retired: list[Any] = []
        self._busy_slots: set[int] = set()
        self._watchdog = _Watchdog(config)
        self.fork: Fork | None = None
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

    @property
    def has_hosts(self) -> bool:
        return any(spec.ssh or spec.chdir for spec in self._specs)

    def open(self) -> None:
        manager = getattr(self._session, "nodemanager", None)
        needed = [(self._session, "_active_nodes"), (self._session, "queue"), (manager, "setup_node")]
        if not all(hasattr(holder, name) for holder, name in needed):
            raise OrefvalError(
                f"pytest-xdist {xdist.__version__} lacks internals that our scheduler needs. "
                "Install a version that pytest-orefval lists as supported, or run with -n0."
            )
        for spec in self._specs:
            if spec.via or not (spec.popen or spec.ssh):
                raise OrefvalError(
                    f"--tx {spec} cannot start a process for each timezone. Use popen or ssh gateways."
                )
            if spec.chdir == _XDISTS_OWN_FOLDER:
                spec.chdir = None
        manager = self._session.nodemanager
        manager.specs[:] = self._specs
        manager.roots = []  # Each host has its own pytest, so nothing is copied to it.
        manager.setup_node = partial(self._set_up_node, manager.setup_node)
        if self._session._max_worker_restart is None:
            self._session._max_worker_restart = 4 * self.jobs

    @property
    def is_stopping(self) -> bool:
        return bool(self._session.shuttingdown or getattr(self._session, "shouldstop", False))

    def stop(self, reason: str) -> None:
        self._session.shouldstop = reason

    def start(self, lane_number: int, zone: str | None, *, here: bool) -> None:
        slot = min(set(range(self.jobs)) - self._busy_slots)
        self._busy_slots.add(slot)
        spec: Any = copy.copy(self._specs[slot])
        if here and (spec.ssh or spec.chdir):
            spec = execnet.XSpec("popen//execmodel=main_thread_only")
        # On the spec, because that is what a crashed worker's replacement inherits.
        spec.orefval_lane, spec.orefval_slot = lane_number, slot
        is_plain = not (
            spec.ssh or spec.chdir or spec.python or spec.env or spec.nice or spec.dont_write_bytecode
        )
        if zone is not None and is_plain and self.fork:
            spec.orefval_forked_in = zone
        elif zone is not None:
            spec.python = _in_zone(zone, spec)
        spec.id = None
        manager = self._session.nodemanager
        manager.group.allocate_id(spec)
        self._session._active_nodes.add(manager.setup_node(spec, self._session.queue.put))

    @staticmethod
    def lane_number(node: Any) -> int:
        return int(node.gateway.spec.orefval_lane)

    @staticmethod
    def place(node: Any) -> Place:
        spec = node.gateway.spec
        return Place(bool(spec.ssh or spec.chdir), bool(spec.chdir))

    def _set_up_node(self, set_up: Callable[..., Any], spec: Any, *more: Any) -> Any:
        """Another host gets none of the user's arguments, which name this machine's files and plugins."""
        config = self._session.config
        ours = config.invocation_params
        if spec.ssh or spec.chdir:
            config.invocation_params = type(ours)(args=_HOST_ARGUMENTS, plugins=None, dir=ours.dir)
        elif spec.orefval_forked_in:
            # Its modules are imported already, and its items have no assert to rewrite.
            config.invocation_params = type(ours)(
                args=("--assert=plain", *ours.args), plugins=None, dir=ours.dir
            )
        try:
            self._watchdog.require_no_silence()  # xdist would start the worker again.
            with pytest.MonkeyPatch.context() as patch:
                # Starting one waits for the host too, so it is watched from the moment that ssh runs.
                patch.setattr(
                    execnet.gateway_io,
                    "create_io",
                    partial(self._connect, execnet.gateway_io.create_io),
                )
                return set_up(spec, *more)
        except (execnet.HostNotFound, execnet.RemoteError, EOFError, OSError) as error:
            self._watchdog.require_no_silence()
            raise OrefvalError(
                f"cannot start a worker with --tx {spec}. Check that ssh logs in with no prompt, and that "
                f"python= and chdir= exist there.\n{last_lines(str(error).encode(), 3)}"
            ) from None
        finally:
            config.invocation_params = ours

    def _connect(self, create_io: Callable[..., Any], spec: Any, execmodel: Any) -> Any:
        if (zone := spec.orefval_forked_in) and self.fork:
            with suppress(OSError):
                return _ForkedIO(self.fork(spec.orefval_slot, zone), execmodel)
            # The parent is gone. A new interpreter does the same, more slowly.
            spec.python, spec.orefval_forked_in = _in_zone(zone, spec), None
        return self._watchdog.connect(create_io, spec, execmodel=execmodel)

    def listen_to(self, node: Any) -> None:
        """The controller's hooks then see each event of a bundle as ever."""
        process = node.process_from_remote

        def unpack(event: Any) -> None:
            self._watchdog.heard(node.gateway._io)
            name = event[0] if isinstance(event, tuple) else None
            for each in (
                marshal.loads(event[1]["events"])
                if name == _BUNDLE
                else []
                if name == _HEARTBEAT
                else [event]
            ):
                process(each)

        node.process_from_remote = unpack

    def retire(self, node: Any) -> None:
        """Let a finished worker's process end. xdist would keep it until the run is over."""
        self._busy_slots.discard(node.gateway.spec.orefval_slot)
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


def _in_zone(zone: str, spec: Any) -> str:
    """execnet's own env: is applied after the interpreter has read its zone."""
    python = spec.python or ("python" if spec.ssh else shlex.quote(sys.executable))
    return f"env {shlex.quote(f'TZ={zone}')} {python}"


class _ForkedIO(execnet.gateway_io.Popen2IOMaster):
    def __init__(self, forked: Forked, execmodel: Any) -> None:
        self.popen = forked
        execnet.gateway_base.Popen2IO.__init__(self, forked.stdin, forked.stdout, execmodel)


class _Watchdog:
    """Ends the ssh of a host that falls silent, for which xdist would wait for ever."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._seconds_silent: dict[Any, int] = {}
        self._silent_host: str | None = None

    def connect(self, create_io: Callable[..., Any], spec: Any, **more: Any) -> Any:
        io = create_io(spec, **more)
        if spec.ssh:
            self._seconds_silent[io] = 0
            is_over = threading.Event()
            self._config.add_cleanup(is_over.set)
            threading.Thread(target=self._watch, args=(io, spec.ssh, is_over), daemon=True).start()
        return io

    def heard(self, io: Any) -> None:
        if io in self._seconds_silent:
            self._seconds_silent[io] = 0

    def require_no_silence(self) -> None:
        if self._silent_host:
            raise OrefvalError(
                f"the host {self._silent_host} was silent for {SECONDS_OF_SILENCE} s. "
                "Check that it is up and can be reached, or leave its --tx out."
            )

    def _watch(self, io: Any, host: str, is_over: threading.Event) -> None:
        # Counted, not read off a clock, so that a laptop's sleep is no silence.
        while not is_over.wait(1) and io.popen.poll() is None:
            self._seconds_silent[io] += 1
            if self._seconds_silent[io] > SECONDS_OF_SILENCE:
                self._silent_host = host
                io.popen.kill()


def send_in_bundles(config: pytest.Config) -> None:
    """In a worker: send an item's six events as one message. Apart, they cost more than the item."""
    interactor = _interactor(config)
    send = getattr(interactor, "sendevent", None)
    if send is None:
        return
    held: list[tuple[str, dict[str, object]]] = []

    def hold_or_send(name: str, **details: object) -> None:
        held.append((name, details))
        if name not in _EVENTS_WITHIN_AN_ITEM:
            events, held[:] = held[:], []
            send(_BUNDLE, events=marshal.dumps(events, _MARSHAL_VERSION))

    interactor.sendevent = hold_or_send


def send_heartbeats(config: pytest.Config) -> None:
    """A worker on another host calls this."""
    is_over = threading.Event()
    config.add_cleanup(is_over.set)

    def beat() -> None:
        with suppress(OSError):
            while not is_over.wait(1):
                _interactor(config).channel.send((_HEARTBEAT, {}))

    threading.Thread(target=beat, daemon=True).start()


def _interactor(config: pytest.Config) -> Any:
    plugins = config.pluginmanager.get_plugins()
    return next((each for each in plugins if type(each).__name__ == "WorkerInteractor"), None)


def is_stop_signal(error: BaseException) -> bool:
    """Say whether xdist raised it to end the run in order, as for -x. It is a KeyboardInterrupt."""
    return type(error).__module__ == "xdist.dsession"
