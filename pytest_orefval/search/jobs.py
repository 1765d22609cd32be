"""The processes that make a search's tries, one for each core."""

import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec

from pytest_orefval.base.child import Child, CrashError, GarbledError
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.processes import environment
from pytest_orefval.base.text import log_ending
from pytest_orefval.search.runner import TryRunner
from pytest_orefval.search.tasks import Batch, Reply, SearchSetup, Settle, Task

_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as jobs; jobs.serve()"
_FOR_EVER = 10.0**7  # Each worker has a timeout of its own.


class Jobs:
    """They start when they are first needed, and again after `stop`."""

    def __init__(self, setup: SearchSetup, count: int) -> None:
        self._setup, self._count = setup, count
        self._begin()

    def submit(self, task: Task) -> Future[Reply]:
        return self._threads.submit(self._run, task)

    def stop(self) -> None:
        """At once, whatever they are doing."""
        with self._lock:
            self._is_stopping = True
            for child in self._children.values():
                child.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._children:
            self._children.popitem()[1].close()
        self._begin()

    def _begin(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(self._count), threading.Lock()
        self._children: dict[int, Child] = {}
        self._is_stopping = False

    def _run(self, task: Task) -> Reply:
        with self._lock, explaining_os_errors("start a job of the search"):
            if self._is_stopping:
                return Reply()
            child = self._children.get(threading.get_ident())
            if is_new := child is None:
                child = Child([sys.executable, "-c", _START, *sys.path], Path.cwd(), environment(), None)
                self._children[threading.get_ident()] = child
        assert child is not None
        if is_new:
            _ask(child, self._setup)
        return _ask(child, task)


def _ask(child: Child, task: SearchSetup | Task) -> Reply:
    try:
        reply = msgspec.json.decode(child.exchange(msgspec.json.encode(task) + b"\n", _FOR_EVER), type=Reply)
    except (CrashError, GarbledError) as error:
        raise OrefvalError(
            f"a job of the search failed: {error}. {log_ending(child.last_log_lines())}"
        ) from None
    if reply.error:
        raise OrefvalError(reply.error)
    return reply


def serve() -> None:
    with closing(TryRunner(msgspec.json.decode(sys.stdin.buffer.readline(), type=SearchSetup))) as runner:
        _send(Reply())
        for task in map(msgspec.json.Decoder(Task).decode, sys.stdin.buffer):
            try:
                if isinstance(task, Batch):
                    _send(Reply(runner.run(task)))
                elif isinstance(task, Settle):
                    _send(Reply([runner.settle(task.variation, task.deadline)]))
                else:
                    _send(Reply(confirmed=runner.confirm(task.variation)))
            except OrefvalError as error:
                _send(Reply(error=str(error)))


def _send(reply: Reply) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
    sys.stdout.buffer.flush()
