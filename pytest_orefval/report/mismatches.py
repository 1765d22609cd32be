"""The mismatch file: every record that did not pass, with both sides in full."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import explaining_os_errors, replacing
from pytest_orefval.report.result import Outcome, Result

_FORMAT = "orefval-mismatches"
FORMAT_VERSION = 1


class SideAnswer(msgspec.Struct):
    status: str
    output: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    error: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)

    @property
    def body(self) -> bytes:
        return bytes(self.output if self.status == "ok" else self.error)


class Mismatch(msgspec.Struct):
    path: str
    function: str
    keys: list[str]
    a: SideAnswer
    b: SideAnswer


def encode_mismatch(outcome: Outcome, bodies: list[bytes]) -> bytes:
    """One entry of the file. `bodies` are each side's output or error, and go in byte for byte."""
    a, b = (
        {
            "status": status,
            "output" if status == "ok" else "error": orjson.Fragment(body.replace(b"\n", b" ")),
        }
        for status, body in zip(outcome.statuses, bodies, strict=True)
    )
    place = {"path": outcome.path, "function": outcome.function, "timezone": outcome.timezone}
    return orjson.dumps({**place, "keys": outcome.keys, "a": a, "b": b})


def is_mismatch_file(file: Path) -> bool:
    """Whether it has the name or the start of one, and so is ours to delete."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return file.match("mismatches-*-vs-*.json") or _FORMAT.encode() in stream.read(100)


def read_entries(file: Path) -> Iterator[tuple[str, bytes]]:
    """The path and entry of each mismatch in a file that we wrote, which has one to a line."""
    with explaining_os_errors("read the mismatches"), file.open("rb") as lines:
        for line in lines:
            if line.startswith(b'{"path"'):
                entry = line.rstrip().removesuffix(b",")
                try:
                    yield msgspec.json.decode(entry, type=Mismatch).path, entry
                except (msgspec.DecodeError, UnicodeError) as error:
                    raise OrefvalError(f"{file} is damaged: {error}.") from None


class MismatchSpool:
    """Entries wait on disk as they arrive, so that memory holds only their places."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}

    def add(self, path: str, entry: bytes) -> None:
        if path not in self._places:
            start = self._file.tell()
            self._file.write(entry)
            self._file.flush()
            self._places[path] = (start, len(entry))

    def __iter__(self) -> Iterator[Mismatch]:
        return (msgspec.json.decode(entry, type=Mismatch) for entry in self._entries())

    def save(self, path: Path, result: Result) -> None:
        """Write the file, in order of path."""
        a, b = msgspec.to_builtins(result.sides)
        head = {"format": _FORMAT, "version": FORMAT_VERSION, "a": a, "b": b}
        with replacing(path) as stream:
            stream.write(orjson.dumps({**head, "masks": result.masks})[:-1] + b',"mismatches":[')
            for number, entry in enumerate(self._entries()):
                stream.write((b",\n" if number else b"\n") + entry)
            stream.write(b"\n]}\n")

    def close(self) -> None:
        self._file.close()

    def _entries(self) -> Iterator[bytes]:
        for _, (start, length) in sorted(self._places.items()):
            yield os.pread(self._file.fileno(), length, start)
