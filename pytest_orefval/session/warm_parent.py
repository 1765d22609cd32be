"""A process that imports what a lane needs once, and forks an xdist worker for each lane, in its zone.

The controller cannot fork itself: it has threads, and the whole plan in its memory.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import msgspec

from pytest_orefval.base.child import Loan
from pytest_orefval.base.helpers import command_to_call

loans: dict[int, Loan] = {}
"""The controller lends a forked worker these replay workers, by side."""

_IMPORTED_AHEAD = (
    "execnet.gateway_base",
    "pdb",
    "tzdata",
    "xdist.looponfail",
    "xdist.newhooks",
    "xdist.plugin",
    "pytest_orefval.plugin",
    "pytest_orefval.session.lane_worker",
)
_MOST_DESCRIPTORS, _NUMBER_BYTES, _SECONDS_TO_EXIT = 16, 4, 1


class _Order(msgspec.Struct):
    variables: dict[bytes, bytes]
    folder: bytes
    lent: dict[int, int]
    """The process of each lent worker, by side."""


class Forked:
    """This is as much of a `Popen` as execnet uses. Only the parent could learn the exit code."""

    def __init__(self, pid: int, requests: int, replies: int, lifeline: int) -> None:
        self.pid, self._lifeline = pid, os.fdopen(lifeline, "rb", buffering=0)
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def wait(self, timeout: float | None = None) -> int:
        # The worker holds the other end, and never writes to it.
        with suppress(ValueError, OSError):  # Another thread has seen it end.
            if not select.select([self._lifeline], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(str(self.pid), timeout or 0)
        self._lifeline.close()
        return 0

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)


class WarmParent:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._has_forked = False
        with theirs:
            argv = command_to_call(serve, theirs.fileno())
            streams = {
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.DEVNULL,
                "stderr": subprocess.DEVNULL,
            }
            self._process = subprocess.Popen(argv, pass_fds=[theirs.fileno()], **streams)  # type: ignore[call-overload]

    def fork(self, zone: str, lent: Mapping[int, Loan]) -> Forked:
        """Raises OSError if the parent is gone."""
        (their_requests, requests), (replies, their_replies), (lifeline, their_lifeline) = (
            os.pipe() for _ in range(3)
        )
        theirs = [their_requests, their_replies, their_lifeline]
        variables = {**os.environb, b"TZ": os.fsencode(zone)}
        order = msgspec.msgpack.encode(
            _Order(variables, bytes(Path.cwd()), {n: each.pid for n, each in lent.items()})
        )
        try:
            descriptors = [*theirs, 2, *(each for loan in lent.values() for each in loan[1:])]
            socket.send_fds(self._socket, [len(order).to_bytes(_NUMBER_BYTES)], descriptors)
            self._socket.sendall(order)
            # Until then a Mac may drop descriptors that only the socket holds.
            if not (pid := int.from_bytes(self._socket.recv(_NUMBER_BYTES, socket.MSG_WAITALL))):
                raise ConnectionResetError
        except BaseException:
            theirs += (requests, replies, lifeline)
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        self._has_forked = True
        return Forked(pid, requests, replies, lifeline)

    def close(self) -> None:
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_EXIT if self._has_forked else 0)
        self._process.kill()
        self._process.wait()


def serve(descriptor: int) -> None:
    # Ctrl-C is for the controller and the workers. This process ends with its socket.
    on_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in _IMPORTED_AHEAD:
        import_module(name)
    for name in getattr(import_module("_pytest.config"), "default_plugins", ()):
        import_module(f"_pytest.{name}")
    gc.freeze()
    with socket.socket(fileno=descriptor) as orders:
        while (received := socket.recv_fds(orders, _NUMBER_BYTES, _MOST_DESCRIPTORS))[0]:
            length, descriptors = int.from_bytes(received[0]), received[1]
            order = msgspec.msgpack.decode(orders.recv(length, socket.MSG_WAITALL), type=_Order)
            if not (pid := os.fork()):
                orders.close()
                signal.signal(signal.SIGINT, on_ctrl_c)
                _become_a_worker(order, descriptors)
            for each in descriptors:
                os.close(each)
            orders.sendall(pid.to_bytes(_NUMBER_BYTES))
            _reap(os.WNOHANG)
    _reap(0)
    os._exit(0)


def _reap(options: int) -> None:
    """So that `time` counts the workers too."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _become_a_worker(order: _Order, descriptors: list[int]) -> NoReturn:
    requests, replies, _, errors, *lent = descriptors
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    for standard, descriptor in enumerate((requests, replies, errors)):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    loans.update(
        {side: Loan(pid, *lent[3 * n : 3 * n + 3]) for n, (side, pid) in enumerate(order.lent.items())}
    )
    os.environb.clear()
    os.environb.update(order.variables)
    os.chdir(order.folder)
    time.tzset()
    # The old one may hold that the null device is seekable.
    sys.stdin, sys.stdout, sys.stderr = (open(n, mode, closefd=False) for n, mode in enumerate("rww"))  # noqa: SIM115
    sys.stderr.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    # What execnet has a new interpreter run.
    exec(import_module("execnet.gateway_io").popen_bootstrapline, {"__name__": "__main__"})
    # Plugins' exit handlers run, as in any worker. Taking the interpreter apart would only cost time.
    import_module("atexit")._run_exitfuncs()
    sys.stderr.flush()
    os._exit(0)
