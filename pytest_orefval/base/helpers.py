"""Helpers are Python processes of our own, which share work among the cores."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from pytest_orefval.base.child import Child, CrashError, GarbledError
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.processes import environment
from pytest_orefval.base.text import log_ending

Reply = TypeVar("Reply")

_FOR_EVER = 10.0**7  # A task that can hang has a timeout of its own.


def command_to_call(function: Callable[..., object], *numbers: int) -> list[str]:
    """Return the command for a Python that finds modules where this one does, and calls `function`."""
    call = f"from {function.__module__} import {function.__name__} as main; main(*{numbers})"
    return [sys.executable, "-c", f"import sys; sys.path[:] = sys.argv[1:]; {call}", *sys.path]


class Helpers(Generic[Reply]):
    """They start when they are first needed, and again after `stop`.

    Each runs `main`, which reads its setup with `read_setup` and then calls `serve`.
    """

    def __init__(self, main: Callable[[], None], setup: object, reply: type[Reply], count: int) -> None:
        self._argv, self._setup, self._count = command_to_call(main), setup, count
        self._decode: Any = msgspec.json.Decoder(tuple[str, reply | None]).decode  # type: ignore[valid-type]
        self._begin()

    def submit(self, task: object) -> Future[Reply]:
        return self._threads.submit(self._run, task)

    def stop(self) -> None:
        """Stop them at once, whatever they are doing."""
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

    def _run(self, task: object) -> Reply:
        request = msgspec.json.encode(task) + b"\n"
        with self._lock, explaining_os_errors("start a helper process"):
            if self._is_stopping:
                raise OrefvalError("the helper processes were stopped.")
            if (child := self._children.get(threading.get_ident())) is None:
                child = Child(self._argv, Path.cwd(), environment(), None)
                self._children[threading.get_ident()] = child
                request = msgspec.json.encode(self._setup) + b"\n" + request
        try:
            reply: Reply
            error, reply = self._decode(child.exchange(request, _FOR_EVER))
        except (CrashError, GarbledError) as crash:
            raise OrefvalError(
                f"a helper process failed: {crash}. {log_ending(child.last_log_lines())}"
            ) from None
        if error:
            raise OrefvalError(error)
        return reply


def read_setup(kind: type[Reply]) -> Reply:
    return msgspec.json.decode(sys.stdin.buffer.readline(), type=kind)


def serve(task_type: Any, answer: Callable[[Any], object]) -> None:
    """In a helper, answer each task. The process that waits for it raises any OrefvalError."""
    for task in map(msgspec.json.Decoder(task_type).decode, sys.stdin.buffer):
        try:
            reply = "", answer(task)
        except OrefvalError as error:
            reply = str(error), None
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.buffer.flush()
