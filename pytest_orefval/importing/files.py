"""The files in a source, and the rows in a file. A file of any size is read a row at a time."""

import codecs
import gzip
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import ijson
import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_litter
from pytest_orefval.base.json_text import MAX_DEPTH, outer_brackets
from pytest_orefval.corpus.imported import FILE_NAME
from pytest_orefval.corpus.records import MAX_BYTES
from pytest_orefval.corpus.walk import walk
from pytest_orefval.importing import tables
from pytest_orefval.importing.values import BadFileError


class BadLine(NamedTuple):
    """This stands in for the row on a line that cannot be read."""

    why: str


_CHUNK = 2**16
_NOT_JSON = "it is not JSON, which has no NaN, no comments, no trailing commas and no text around it"
_ROWS_ON_LINES = re.compile(rb"^\{.*\},?[ \t]*\r?$", re.MULTILINE)
# Nightscout's API v3.
_ROWS_IN_RESULT = re.compile(rb'\{\s*("status"\s*:\s*"?\d+"?\s*,\s*)?"result"\s*:\s*\[')
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_DATA_ENDINGS = {".json", ".jsonl", ".ndjson", ".gz", ".zip"}
_COLLECTIONS = re.compile("(?i)entries|treatments|profile|devicestatus")
# The parser's C code crashes on an integer that Python refuses to convert.
_MOST_DIGITS = 1000
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class SourceFile(NamedTuple):
    path: PurePosixPath
    """A zip counts as a folder."""
    open: Callable[[], IO[bytes]]
    is_named: bool = False
    """The user named this very file."""

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path.name.removesuffix(".gz")).stem

    @property
    def is_named_as_a_collection(self) -> bool:
        return bool(_COLLECTIONS.search(self.path.name))

    @property
    def is_named_as_data(self) -> bool:
        endings = {each.lower() for each in self.path.suffixes}
        return bool(endings & _DATA_ENDINGS) or (
            self.is_named_as_a_collection and endings <= {".csv", ".tsv", ".txt"}
        )


class Source(NamedTuple):
    files: list[SourceFile]
    has: Callable[[PurePosixPath], bool]
    """Say whether there is a file or folder of any kind at a path."""


def open_source(path: Path, held: ExitStack) -> Iterator[Source]:
    """A folder gives one for itself, and one for each zip in it."""
    with explaining_os_errors("read a source"):
        if path.is_dir():
            listing = walk(path)
            names = sorted([*listing.paths, *listing.exports, *listing.others])
            found = [path / name for name in names if not _is_litter(name)]
            zips = [file for file in found if file.suffix.lower() == ".zip"]
            yield Source([_on_disk(file) for file in found if file.suffix.lower() != ".zip"], os.path.exists)
            yield from (_in_zip(file, held) for file in zips)
        elif not path.is_file():
            path.stat()
            raise OrefvalError(f"{path} is neither a file nor a folder. Save it as a file first.")
        elif path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
            yield _in_zip(path, held)
        else:
            yield Source([_on_disk(path)._replace(is_named=True)], os.path.exists)


def _is_litter(name: str) -> bool:
    parts = name.split("/")
    is_ours = parts[-1] in (".gitignore", FILE_NAME)
    return is_ours or is_litter(parts[-1]) or not {"__MACOSX", "node_modules", ".git"}.isdisjoint(parts)


def _on_disk(file: Path) -> SourceFile:
    def opened() -> IO[bytes]:
        if not file.is_file():
            raise BadFileError("it is not a regular file")
        return file.open("rb")

    return SourceFile(PurePosixPath(file), opened)


def _in_zip(file: Path, held: ExitStack) -> Source:
    try:
        archive = held.enter_context(zipfile.ZipFile(file))
    except (*_DAMAGED, ValueError) as error:
        raise OrefvalError(f"{file} is no zip that can be read: {error}. Nothing was imported.") from None
    # Two members may have one name.
    members = [
        (PurePosixPath(file, member.filename.lstrip("/")), member)
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
    ]
    files = [
        SourceFile(path, partial(archive.open, member))
        for path, member in members
        if not (_is_litter(member.filename) or member.is_dir())
    ]
    return Source(files, lambda place: any(path.is_relative_to(place) for path, _ in members))


class _Text:
    """A file as UTF-8, which refuses a row that would not fit in memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        first = stream.read(_CHUNK)
        if first.startswith(b"PK\x03\x04"):
            raise BadFileError("it is a zip inside a zip: unpack the outer one")
        self._stream, encoding = stream, json.detect_encoding(first)
        self.is_json = first.decode(encoding, "ignore").lstrip().startswith(("[", "{"))
        # A spreadsheet may save a note in a code page, and nothing that we keep of a table is text.
        self._decoder = codecs.getincrementaldecoder(encoding)("strict" if self.is_json else "replace")
        self.head = self._waiting = self._decoder.decode(first).encode().lstrip()
        self._in_row, self._brackets, self._digits = 0, b"", b""

    def read(self, size: int = _CHUNK) -> bytes:
        if not size:
            return b""
        text, self._waiting = self._waiting, b""
        if not text:
            saved = self._stream.read(_CHUNK)
            text = self._decoder.decode(saved, final=not saved).encode()
        self._in_row += len(text)
        self._brackets = outer_brackets(self._brackets + text)
        self._digits = self._digits[-_MOST_DIGITS:] + text.translate(_DIGITS_AS_ZEROS)
        if b"0" * (_MOST_DIGITS + 1) in self._digits:
            raise BadFileError(f"it has a number over the limit of {_MOST_DIGITS:,} digits")
        if self._in_row > MAX_BYTES + 2 * _CHUNK:
            raise BadFileError(f"it has a row over the limit of {MAX_BYTES >> 20} MiB")
        # The parser takes time with the square of the depth. The exact limit is left to each record.
        if self._brackets.count(b"[") > 20 * MAX_DEPTH:
            raise _too_deep()
        return text

    def row_ends(self) -> None:
        self._in_row, self._brackets = 0, b""

    def lines(self) -> Iterator[bytes]:
        begun: list[bytes] = []
        while text := self.read():
            *ends, rest = text.replace(b"\r", b"\n").split(b"\n")
            for end in ends:
                yield b"".join([*begun, end])
                begun.clear()
            begun.append(rest)
        yield b"".join(begun)


def rows_of(file: SourceFile) -> Iterator[Any]:
    """An array's elements, each of the values that follow one another, or a table's rows.

    Raises BadFileError.
    """
    with _reading(file) as text:
        is_array, is_wrapped = text.head.startswith(b"["), _ROWS_IN_RESULT.match(text.head)
        rows: Iterator[Any]
        if not text.is_json:
            table = tables.rows_in(f"{line.decode()}\n" for line in text.lines())
            rows = (BadLine("a row with more cells than columns") if row is None else row for row in table)
        elif not (is_array or is_wrapped) and len(_ROWS_ON_LINES.findall(text.head)) > 1:
            rows = (_row_on(line) for line in text.lines() if line.strip())
        else:
            prefix = "item" if is_array else "result.item" if is_wrapped else ""
            rows = ijson.items(text, prefix, multiple_values=True, buf_size=4 * _CHUNK)
        for row in rows:
            text.row_ends()
            yield row


def whole(file: SourceFile) -> Any:
    """Read a small file that is one value, or raise BadFileError."""
    with _reading(file) as text:
        return _decode(b"".join(iter(text.read, b"")))


def _row_on(line: bytes) -> Any:
    try:
        return _decode(line.strip().removesuffix(b","))
    except (msgspec.DecodeError, RecursionError, ArithmeticError):
        return BadLine("a line that is not JSON")


@contextmanager
def _reading(file: SourceFile) -> Iterator[_Text]:
    try:
        with file.open() as stream:
            is_gzip = stream.peek(2).startswith(b"\x1f\x8b")  # type: ignore[attr-defined]
            text = _Text(gzip.GzipFile(fileobj=stream) if is_gzip else stream)  # type: ignore[arg-type]
            if not text.head:
                raise BadFileError("it is empty")
            yield text
    except UnicodeError:
        raise BadFileError("it is not UTF-8 or UTF-16 text") from None
    except RecursionError:
        raise _too_deep() from None
    # The parsers' own messages quote the text around the fault, which is health data.
    except ijson.IncompleteJSONError as error:
        is_cut = "premature EOF" in str(error) or "Incomplete" in str(error)
        raise BadFileError("it is cut short" if is_cut else _NOT_JSON) from None
    except (ijson.JSONError, msgspec.DecodeError, ArithmeticError, ValueError):
        raise BadFileError(_NOT_JSON) from None
    except (*_DAMAGED, OSError) as error:
        raise BadFileError(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _too_deep() -> BadFileError:
    return BadFileError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
