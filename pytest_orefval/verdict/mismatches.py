"""The mismatch file: every record that is not identical, with both sides in full."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, replacing
from pytest_orefval.verdict.result import Outcome, Result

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
        self._failing: dict[str, tuple[int, int]] = {}
        self._accepted: dict[str, tuple[int, int]] = {}

    def add(self, outcome: Outcome, entry: bytes) -> None:
        places = self._accepted if outcome.accepted else self._failing
        if outcome.path not in places and outcome.path not in self._failing:
            start = self._file.tell()
            self._file.write(entry)
            self._file.flush()
            self._accepted.pop(outcome.path, None)
            places[outcome.path] = (start, len(entry))

    def get(self, path: str) -> Mismatch:
        return msgspec.json.decode(self._read(self._failing.get(path) or self._accepted[path]), type=Mismatch)

    def save(self, path: Path, result: Result) -> None:
        """Write the file, in order of path."""
        a, b = msgspec.to_builtins(result.sides)
        head = {"format": _FORMAT, "version": FORMAT_VERSION, "a": a, "b": b}
        with replacing(path) as stream:
            stream.write(orjson.dumps({**head, "masks": result.masks})[:-1])
            for name, places in ((b"mismatches", self._failing), (b"accepted", self._accepted)):
                stream.write(b',"%b":[' % name)
                for number, (_, place) in enumerate(sorted(places.items())):
                    stream.write((b",\n" if number else b"\n") + self._read(place))
                stream.write(b"\n]")
            stream.write(b"}\n")

    def close(self) -> None:
        self._file.close()

    def _read(self, place: tuple[int, int]) -> bytes:
        start, length = place
        return os.pread(self._file.fileno(), length, start)
