"""Replay through Trio's own `oref-validator`, a batch at a time, by its documented commands only."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.base.child import LEAST_SECONDS_TO_START, MAX_REPLY_BYTES, LogSink
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, read_end
from pytest_orefval.base.marks import MANIFEST
from pytest_orefval.base.processes import ProcessGroup, describe_exit, environment
from pytest_orefval.base.text import last_lines, log_ending
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer, AnswerJson
from pytest_orefval.replay.engine import Declaration, Side

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# It exits 1 when it has been through every record and some of them failed.
_COMPLETED = (0, 1)


class _Envelope(AnswerJson, rename="camel"):
    timezone: str | None = None
    function: str | None = None
    duration_seconds: float | None = None


class _Manifest(msgspec.Struct, rename="camel"):
    nondeterministic_keys: dict[str, list[str]] = {}
    swift_version: str | None = None
    build_configuration: str | None = None


@dataclass(frozen=True)
class _Ending:
    code: int | None
    """It has none if it was stopped for making no progress."""
    log: str

    def describe(self, timeout: float) -> str:
        if self.code is None:
            return f"timed out: no answer within {timeout:g} s, the timeout. {log_ending(self.log)}"
        return f"{describe_exit(self.code)}, with no result. {log_ending(self.log)}"


class ValidatorEngine:
    def __init__(self, side: Side, zone: str, timeout: float, log: LogSink | None) -> None:
        self.side, self._zone, self._timeout, self._log = side, zone, timeout, log
        self._who = f"the oref-validator of {side.label}"

    def launch(self) -> None:
        """It is started anew for each batch."""

    def declaration(self) -> Declaration:
        """Run one record with no payload, which tests the zone but cannot trap the algorithm."""
        probe = {"id": "00000000-0000-0000-0000-000000000000", "createdAt": 0, "resultType": "matching"}
        content = orjson.dumps({**probe, "timezone": self._zone, "function": "iob"})
        timeout = max(self._timeout, LEAST_SECONDS_TO_START)
        with self._scratch([content]) as (inputs, outputs):
            ending = self._run(inputs, outputs, timeout)
            if ending.code not in _COMPLETED:
                raise OrefvalError(f"{self._who} does not run in {self._zone}. It {ending.describe(timeout)}")
            return self._read_manifest(outputs, ending)

    def replay(self, batch: Sequence[Input]) -> list[Answer]:
        if self._log or batch[0].record.timezone != self._zone:
            return list(map(self._run_one, batch))  # Only that command shows a log, or forces a zone.
        with self._scratch([entry.content for entry in batch]) as (inputs, outputs):
            ending = self._run(inputs, outputs, self._timeout)
            found = [self._read_answer(outputs / _name(n), entry) for n, entry in enumerate(batch)]
            if ending.code in _COMPLETED and any(found):
                self.side.require_same_keys(self._zone, self._read_manifest(outputs, ending))
        process = random.SystemRandom().getrandbits(48)  # Each batch has its own.
        found = [answer and msgspec.structs.replace(answer, process=process) for answer in found]
        missing = [entry for entry, answer in zip(batch, found, strict=True) if answer is None]
        if not missing and ending.code not in _COMPLETED:
            raise OrefvalError(f"{self._who} did not finish in {self._zone}. {log_ending(ending.log)}")
        if len(missing) == len(batch) and ending.code not in (*_COMPLETED, None):
            self.declaration()  # Raises if the zone is at fault, and not a record.
        if missing and len(batch) == 1:
            return [self._failure(ending)]
        # One record took the rest down with it. It is likely the first without a result; if not, halve.
        cut = 1 if len(missing) < len(batch) else len(missing) // 2
        again = (answer for part in (missing[:cut], missing[cut:]) if part for answer in self.replay(part))
        return [answer or next(again) for answer in found]

    def _run_one(self, entry: Input) -> Answer:
        log = self._log
        forced = ("--force-timezone", self._zone) if self._zone != entry.record.timezone else ()
        with self._scratch([entry.content]) as (inputs, outputs):
            files = ("--input", str(inputs / _name(0)), "--output", str(outputs / _name(0)))
            outputs.mkdir()
            arguments = ("run-one", *files, *forced, *(("--log",) if log else ()))
            ending = self._execute(arguments, outputs, self._timeout, log)
            return self._read_answer(outputs / _name(0), None) or self._failure(ending)

    def close(self) -> None:
        """Nothing runs between batches."""

    @contextmanager
    def _scratch(self, contents: Sequence[bytes]) -> Iterator[tuple[Path, Path]]:
        # Copies, so that both sides get the very bytes that we routed, in an encoding that it reads.
        with (
            explaining_os_errors(f"run {self._who}"),
            tempfile.TemporaryDirectory(dir=self.side.scratch) as folder,
        ):
            inputs = Path(folder, "input")
            inputs.mkdir()
            for number, content in enumerate(contents):
                (inputs / _name(number)).write_bytes(content)
            yield inputs, Path(folder, "output")

    def _run(self, inputs: Path, outputs: Path, timeout: float) -> _Ending:
        assert self.side.validator_repo is not None
        folders = ("--input", str(inputs), "--output", str(outputs), "--trio", self.side.validator_repo)
        return self._execute(("run", *folders, "--jobs", "1", "--quiet"), outputs, timeout, None)

    def _execute(
        self, arguments: Sequence[str], outputs: Path, timeout: float, sink: LogSink | None
    ) -> _Ending:
        with tempfile.TemporaryFile() as log:
            with ProcessGroup(
                [*self.side.argv, *arguments],
                cwd=Path(self.side.cwd),
                env=environment(TZ=self._zone, TMPDIR=str(outputs.parent)),
                stdout=log,
                stderr=subprocess.STDOUT,
            ) as group:
                code = _wait_while_it_writes(group.process, outputs, timeout)
            if sink:
                log.seek(0)
                sink(log.read())
            return _Ending(code, last_lines(read_end(log)))

    def _read_manifest(self, outputs: Path, ending: _Ending) -> Declaration:
        try:
            manifest = msgspec.json.decode((outputs / MANIFEST).read_bytes(), type=_Manifest)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeError) as error:
            problem = "no" if isinstance(error, FileNotFoundError) else f"a bad ({error})"
            raise OrefvalError(f"{self._who} wrote {problem} {MANIFEST}. {log_ending(ending.log)}") from None
        runtime = (manifest.swift_version or "").partition("\n")[0]
        return Declaration(runtime, manifest.nondeterministic_keys, manifest.build_configuration)

    def _read_answer(self, file: Path, entry: Input | None) -> Answer | None:
        """Return None if it is not there, or is not whole."""
        try:
            if file.stat().st_size > MAX_REPLY_BYTES:
                return Answer.failure(
                    "garbled", f"its envelope is over the limit of {MAX_REPLY_BYTES >> 20} MiB"
                )
            envelope = msgspec.json.decode(file.read_bytes().decode(), type=_Envelope)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        # A record that did not decode may have an envelope without these.
        if entry and envelope.status == "ok":
            record = entry.record
            if (envelope.timezone, envelope.function) != (record.timezone, record.function):
                raise OrefvalError(
                    f"{self._who} replayed {record.path} as {envelope.function} in {envelope.timezone}, "
                    f"but we routed it as {record.function} in {record.timezone}. Does it repeat those keys?"
                )
        if objection := envelope.objection():
            return Answer.failure(
                "garbled", f"oref-validator wrote an envelope that is no answer: {objection}"
            )
        return Answer(envelope.status, envelope.body, envelope.duration_seconds or 0.0)

    def _failure(self, ending: _Ending) -> Answer:
        message = f"oref-validator {ending.describe(self._timeout)}"
        return Answer.failure("timeout" if ending.code is None else "crash", message, 0)


def _name(number: int) -> str:
    return f"{number:05}.json"


def _wait_while_it_writes(process: "subprocess.Popen[bytes]", outputs: Path, timeout: float) -> int | None:
    written, deadline = 0, time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            return process.wait(min(1.0, timeout / 4))
        except subprocess.TimeoutExpired:
            if outputs.exists() and (count := len(os.listdir(outputs))) > written:  # noqa: PTH208
                written, deadline = count, time.monotonic() + timeout
    return None
