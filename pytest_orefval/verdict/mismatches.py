"""The mismatch file: every record that is not identical, with both sides in full."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, replacing
from pytest_orefval.base.guard import FileKind, our_format
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.private import FILE_MODE, keep_out_of_git
from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.oref.record import item_key
from pytest_orefval.replay.answer import Answer, AnswerJson
from pytest_orefval.verdict.result import Result

_FORMAT, _VERSION = "orefval-mismatches", 2

MISMATCH_FILE = FileKind("mismatch file", our_format(_FORMAT), r"mismatches-.*-vs-.*\.json")


class _Entry(msgspec.Struct):
    path: str
    a: AnswerJson
    b: AnswerJson
    check: str = ""

    @property
    def answers(self) -> tuple[Answer, ...]:
        return tuple(Answer(side.status, side.body) for side in (self.a, self.b))


def read_mismatches(file: Path) -> Iterator[tuple[str, tuple[Answer, ...]]]:
    """The key and answers of each mismatch in a file that we wrote, which has one to a line."""
    with explaining_os_errors("read the mismatches"), file.open("rb") as lines:
        for line in lines:
            if line.startswith(b'{"path"'):
                try:
                    entry = msgspec.json.decode(line.rstrip().removesuffix(b","), type=_Entry)
                except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                    raise OrefvalError(f"{file} is damaged: {error}.") from None
                yield item_key(entry.path, entry.check), entry.answers


class Mismatch(_Entry, kw_only=True):
    function: str


class MismatchFile(msgspec.Struct):
    format: Literal["orefval-mismatches"]
    version: Literal[1, 2]
    """Version 2 only adds the findings of a search."""
    mismatches: list[Mismatch]
    accepted: list[Mismatch] = []
    masks: dict[str, list[str]] = {}

    @classmethod
    def load(cls, file: Path) -> "MismatchFile":
        """However it has been laid out since."""
        with explaining_os_errors("read the mismatches"):
            try:
                return msgspec.json.decode(as_text(file.read_bytes()), type=cls)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise OrefvalError(
                    f"{file} is no mismatch file that this version can read: {error}. "
                    "A comparison writes one as output/mismatches-A-vs-B.json."
                ) from None


def _encode(judgement: Judgement) -> bytes:
    """Each side's output or error goes in byte for byte."""
    a, b = (
        {
            "status": each.status,
            "output" if each.is_ok else "error": orjson.Fragment(each.body.replace(b"\n", b" ")),
        }
        for each in judgement.answers
    )
    outcome = judgement.outcome
    place = {"path": outcome.path, "function": outcome.function, "timezone": outcome.timezone}
    place |= {"check": outcome.origin} if outcome.origin else {}
    return orjson.dumps({**place, "keys": outcome.keys, "a": a, "b": b})


class MismatchSpool:
    """Entries wait on disk as they arrive, so that memory holds only their places."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._failing: dict[str, tuple[int, int]] = {}
        self._accepted: dict[str, tuple[int, int]] = {}

    def add(self, judgement: Judgement) -> None:
        outcome = judgement.outcome
        places = self._accepted if outcome.accepted else self._failing
        if outcome.key not in places and outcome.key not in self._failing:
            start, entry = self._file.tell(), _encode(judgement)
            self._file.write(entry)
            self._file.flush()
            self._accepted.pop(outcome.key, None)
            places[outcome.key] = (start, len(entry))

    def answers(self, key: str) -> tuple[Answer, ...]:
        place = self._failing.get(key) or self._accepted.get(key)
        return msgspec.json.decode(self._read(place), type=_Entry).answers if place else ()

    def save(self, path: Path, result: Result) -> None:
        """Write the file, in order of path."""
        a, b = msgspec.to_builtins(result.sides)
        head = {"format": _FORMAT, "version": _VERSION, "a": a, "b": b}
        with replacing(keep_out_of_git(path), FILE_MODE) as stream:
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
