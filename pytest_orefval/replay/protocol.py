"""This module replays records through a child process, by the protocol of docs/reference/workers.md."""

import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import orjson

from pytest_orefval.base.child import (
    LEAST_SECONDS_TO_START,
    BorrowedChild,
    Child,
    CrashError,
    GarbledError,
    LogSink,
)
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import has_more_values
from pytest_orefval.base.processes import environment
from pytest_orefval.base.text import log_ending, printable, shorten
from pytest_orefval.corpus.zones import utc_offsets
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import MAX_VALUES, Answer, AnswerJson
from pytest_orefval.replay.engine import Declaration, Side
from pytest_orefval.replay.spans import spans_of
from pytest_orefval.replay.swift.counters import Counters, UnusableCountersError, split_counts

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

VERSION = 1

# Mid-January and mid-July, to catch daylight saving in either hemisphere.
PROBES = (1736942400, 1752580800)

GREETING = orjson.dumps({"protocol": VERSION, "probe": PROBES}) + b"\n"

_Message = TypeVar("_Message")


class Handshake(msgspec.Struct, rename="camel"):
    protocol: int
    offsets: list[float]
    runtime: str = ""
    nondeterministic_keys: dict[str, list[str]] = {}
    moves_zones: bool = False
    coverage: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    llvm_profile: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class _Reply(AnswerJson):
    seq: int
    coverage: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def request(seq: int, record: bytes) -> bytes:
    # JSON allows a raw line break only between tokens, so no value changes.
    return b'{"seq":%d,"record":%b}\n' % (seq, record.replace(b"\n", b" ").replace(b"\r", b" "))


def read_handshake(line: bytes) -> Handshake:
    handshake = _decode(line, Handshake)
    if handshake.protocol != VERSION:
        raise GarbledError(f"it speaks protocol {handshake.protocol}, and we speak {VERSION}")
    return handshake


def read_reply(line: bytes, seq: int, seconds: float) -> Answer:
    reply = _decode(line, _Reply)
    if reply.seq != seq:
        raise GarbledError(f"it answered seq {reply.seq} when asked for {seq}")
    if objection := reply.objection():
        raise GarbledError(objection)
    body, coverage = reply.body, bytes(reply.coverage)
    # The decoder keeps the last of two equal keys. A line in the usual form has no room for a second one.
    if line != b'{"seq":%d,"status":"ok","output":%b%b}' % (
        seq,
        body,
        coverage and b',"coverage":' + coverage,
    ):
        _refuse_repeated_keys(line)
    return Answer(reply.status, body, seconds, coverage=coverage if reply.status == "ok" else b"")


def _decode(line: bytes, kind: type[_Message]) -> _Message:
    try:
        return msgspec.json.decode(line.decode(), type=kind)
    except (UnicodeError, msgspec.DecodeError, RecursionError) as error:
        start = shorten(printable(line[:400].decode(errors="replace")), 80)
        raise GarbledError(f"{error}, in the line `{start}`") from None


def _refuse_repeated_keys(line: bytes) -> None:
    if has_more_values(line, 2 * MAX_VALUES):
        raise GarbledError(f"it has more than the limit of {MAX_VALUES:,} values")
    try:
        members = json.loads(line, object_pairs_hook=list, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise GarbledError(str(error)) from None
    key, times = Counter(key for key, _ in members).most_common(1)[0]
    if times > 1:
        raise GarbledError(f"it has the key {json.dumps(key)} more than once")


def start_child(side: Side, zone: str, log: LogSink | None = None) -> Child:
    with explaining_os_errors(f"start the worker of {side.label}"):
        variables = environment(**side.variables, TZ=zone, OREFVAL_PYTHON=sys.executable)
        return Child(side.argv, Path(side.cwd), variables, log)


class ProtocolEngine:
    def __init__(
        self, side: Side, zone: str, timeout: float, log: LogSink | None, warm: Child | None = None
    ) -> None:
        """`warm` is a running worker of this side that has offered to move to another zone."""
        self.side, self._zone, self._timeout, self._log = side, zone, timeout, log
        self._warm = warm
        self._launched: Child | None = None
        self._child: Child | None = None
        self._declaration: Declaration | None = None
        self._counters: Counters | None = None
        self._seq = 0

    def launch(self) -> None:
        if not (self._child or self._warm or self._launched):
            self._launched = start_child(self.side, self._zone, self._log)

    def declaration(self) -> Declaration:
        if self._declaration is None:
            self._running_child()
        assert self._declaration is not None
        return self._declaration

    def replay(self, batch: Sequence[Input]) -> list[Answer]:
        return [self._signed(self._ask(entry.content)) for entry in batch]

    def release(self) -> Child | None:
        """Give its worker up, if that can move to another zone."""
        if not self.side.moves_zones:
            return None
        child, self._child, self._warm = self._child or self._warm, None, None
        return child

    def close(self) -> None:
        self._child, self._warm, self._launched = self._child or self._warm or self._launched, None, None
        self._end_child(gently=True)

    def _signed(self, answer: Answer) -> Answer:
        return msgspec.structs.replace(answer, process=self._child.pid) if self._child else answer

    def _ask(self, record: bytes) -> Answer:
        child = self._running_child()
        self._seq += 1
        started = time.perf_counter()
        try:
            line = child.exchange(request(self._seq, record), self._timeout)
            seconds = time.perf_counter() - started
            if self._counters is None:
                return read_reply(line, self._seq, seconds)
            line, counts = split_counts(line)
            answer, coverage = read_reply(line, self._seq, seconds), self._counters.since_last(counts)
            return msgspec.structs.replace(answer, coverage=coverage) if answer.is_ok else answer
        except (TimeoutError, CrashError, GarbledError) as error:
            status, message = _describe(error, child, self._timeout)
            self._end_child()
            if isinstance(child, BorrowedChild) and status != "timeout":
                return self._ask(record)  # Only a worker of our own tells how it ended.
            return Answer.failure(status, f"the worker {message}", time.perf_counter() - started)
        except BaseException:
            self._end_child()
            raise

    def _running_child(self) -> Child:
        warm, self._warm = self._warm, None
        if warm is not None:
            move = orjson.dumps({"protocol": VERSION, "probe": PROBES, "timezone": self._zone}) + b"\n"
            # If it does not pass every check in the new zone, one that is started there must.
            with suppress(OrefvalError):
                self._take_on(warm, move)
        if self._child:
            return self._child
        self.launch()
        launched, self._launched = self._launched, None
        assert launched is not None
        return self._take_on(launched, GREETING)

    def _take_on(self, child: Child, greeting: bytes) -> Child:
        self._child, self._seq = child, 0
        try:
            self._shake_hands(child, greeting)
        except BaseException:
            self._end_child()
            raise
        return child

    def _shake_hands(self, child: Child, greeting: bytes) -> None:
        who = f"the worker of {self.side.label}"
        timeout = max(self._timeout, LEAST_SECONDS_TO_START)
        try:
            line, counts = split_counts(child.exchange(greeting, timeout))
            handshake = read_handshake(line)
        except (TimeoutError, CrashError, GarbledError) as error:
            raise OrefvalError(
                f"{who} did not start in {self._zone}. It is `{self.side.worker}`, run in {self.side.cwd}, "
                f"and must answer the first line of its input with one flushed line.\n"
                f"It {_describe(error, child, timeout)[1]}"
            ) from None
        expected = utc_offsets(self._zone, PROBES)
        if handshake.offsets != expected:
            raise OrefvalError(
                f"the timezone {self._zone} did not take effect in {who}: its UTC offsets in January and "
                f"July are [{', '.join(f'{offset:g}' for offset in handshake.offsets[:4])}] seconds, not "
                f"{expected}. Its command must pass TZ on, and its runtime needs zone data with that name."
            )
        coverage = bytes(handshake.coverage) if self.side.is_asked_for_coverage else b""
        self._counters, why_no_coverage = None, ""
        if counts and self.side.swift and self.side.scratch:
            profile, scratch = bytes(handshake.llvm_profile), Path(self.side.scratch)
            try:
                self._counters = Counters.open(profile, counts, self.side.swift, scratch)
                coverage = self._counters.on_loading()
            except UnusableCountersError as error:
                why_no_coverage = str(error)
        declaration = Declaration(
            handshake.runtime,
            handshake.nondeterministic_keys,
            coverage=coverage if spans_of(coverage) else b"",
            why_no_coverage=why_no_coverage,
            moves_zones=handshake.moves_zones,
        )
        self.side.require_same_keys(self._zone, declaration)
        self._declaration = declaration

    def _end_child(self, *, gently: bool = False) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close(gently=gently)


def _describe(error: Exception, child: Child, timeout: float) -> tuple[str, str]:
    ending = log_ending(child.last_log_lines())
    if isinstance(error, TimeoutError):
        return "timeout", f"timed out: no answer within {timeout:g} s, the timeout. {ending}"
    if isinstance(error, CrashError):
        return "crash", f"crashed: it {error}. {ending}"
    return "garbled", f"sent a garbled reply: {error}. {ending}"
