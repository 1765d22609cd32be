"""A worker process that answers each line with a line."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.processes import ProcessGroup, describe_exit, kill_session
from pytest_orefval.base.text import last_lines

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

LogSink = Callable[[bytes], None]

# A short timeout is about answers, and must not fail a runtime that is slow to start.
LEAST_SECONDS_TO_START = 15.0

MAX_REPLY_BYTES = 16 * 2**20
_LOG_BYTES_KEPT = 16_384
_READ_SIZE = 65_536
_POLL_SECONDS = 0.25
_SECONDS_UNDISTURBED, _BYTES_OF_A_QUIET_LOG = 0.005, 4096
_SECONDS_TO_EXIT = 1.0


class GarbledError(Exception):
    """The line is not what the protocol allows at this point."""


class CrashError(Exception):
    """The worker went away without answering."""


class Loan(NamedTuple):
    """Another process needs this to talk to a child of ours: its id, and our ends of its three pipes."""

    pid: int
    input: int
    replies: int
    log: int


class Child:
    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], sink: LogSink | None) -> None:
        pipe = subprocess.PIPE
        self._group = ProcessGroup(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
        self._process = process = self._group.process
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._listen(
            Loan(process.pid, process.stdin.fileno(), process.stdout.fileno(), process.stderr.fileno()), sink
        )

    def _listen(self, loan: Loan, sink: LogSink | None) -> None:
        self.loan, self._sink = loan, sink
        _, self._input, self._replies, self._log_pipe = loan
        for descriptor in (self._input, self._replies, self._log_pipe):
            os.set_blocking(descriptor, False)
        self._ready = selectors.DefaultSelector()
        self._ready.register(self._replies, selectors.EVENT_READ)
        self._ready.register(self._log_pipe, selectors.EVENT_READ)
        self._replied = selectors.DefaultSelector()
        self._replied.register(self._replies, selectors.EVENT_READ)
        self._log = b""

    @property
    def has_exited(self) -> bool:
        return self._process.poll() is not None

    @property
    def pid(self) -> int:
        return self.loan.pid

    def exchange(self, line: bytes, timeout: float) -> bytes:
        """Send a line and return the reply. After TimeoutError, CrashError or GarbledError, close it."""
        deadline = time.monotonic() + timeout
        unsent, reply = memoryview(line), bytearray()
        # Writing has the same deadline as reading: a record is bigger than a pipe.
        if unsent := self._send(unsent):
            self._ready.register(self._input, selectors.EVENT_WRITE)
        logged: bytes | None = None
        while (left := deadline - time.monotonic()) > 0:
            # We need not wake for each line that is logged, unless they come fast enough to fill the pipe.
            if not unsent and len(logged or b"") < _BYTES_OF_A_QUIET_LOG:
                self._replied.select(min(left, _SECONDS_UNDISTURBED))
            has_exited = self.has_exited
            ready = {key.fd for key, _ in self._ready.select(0 if has_exited else min(left, _POLL_SECONDS))}
            if self._log_pipe in ready and (logged := self._read_log()) == b"":
                self._ready.unregister(self._log_pipe)
            if self._input in ready and not (unsent := self._send(unsent)):
                self._ready.unregister(self._input)
            if self._replies in ready:
                chunk = os.read(self._replies, _READ_SIZE)
                if not chunk:
                    raise self._crash()
                reply += chunk
                if len(reply) > MAX_REPLY_BYTES:
                    raise GarbledError(f"it is longer than the limit of {MAX_REPLY_BYTES >> 20} MiB")
                if b"\n" in chunk:
                    return _only_line(bytes(reply), request_sent=not unsent)
            elif has_exited:
                # Something that it started still holds the pipe open.
                raise self._crash()
        raise TimeoutError

    def last_log_lines(self) -> str:
        for _ in range(4):  # A pipe's worth and more, but a child that never stops logging cannot hold us.
            self._read_log()
        return last_lines(self._log)

    def kill(self) -> None:
        """Any thread may call this. An exchange that is under way raises CrashError."""
        self._process.kill()

    def close(self, *, gently: bool = False) -> None:
        try:
            if gently:
                assert self._process.stdin
                self._process.stdin.close()
                self._ready.select(_SECONDS_TO_EXIT)  # Its pipes close as it exits. `wait` alone would poll.
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_SECONDS_TO_EXIT)
                self.last_log_lines()
        finally:
            self._ready.close()
            self._replied.close()
            self._group.close()

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._input, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            raise self._crash() from None

    def _read_log(self) -> bytes | None:
        try:
            chunk = os.read(self._log_pipe, _READ_SIZE)
        except BlockingIOError:
            return None
        if self._sink and chunk:
            self._sink(chunk)
        self._log = (self._log + chunk)[-_LOG_BYTES_KEPT:]
        return chunk

    def _crash(self) -> CrashError:
        try:
            return CrashError(describe_exit(self._process.wait(_SECONDS_TO_EXIT)))
        except subprocess.TimeoutExpired:
            return CrashError("closed its standard input or output")


class BorrowedChild(Child):
    """Another process's, which alone can learn how it ended."""

    def __init__(self, loan: Loan) -> None:
        self._listen(loan, None)

    @property
    def has_exited(self) -> bool:
        return False

    def kill(self) -> None:
        kill_session(self.loan.pid)

    def close(self, *, gently: bool = False) -> None:
        """Gently, it goes back to its owner."""
        if not gently:
            self.kill()
        self._ready.close()
        self._replied.close()
        for descriptor in self.loan[1:]:
            os.close(descriptor)

    def _crash(self) -> CrashError:
        return CrashError("went away")


def _only_line(reply: bytes, *, request_sent: bool) -> bytes:
    line, _, rest = reply.partition(b"\n")
    if rest.strip() or not request_sent:
        problem = "wrote more than one line" if request_sent else "wrote before it had read the request"
        start = line[:80].decode(errors="replace")
        raise GarbledError(f"it {problem}, starting with {start!r}. Logs belong on standard error")
    return line.strip()
