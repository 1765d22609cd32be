"""Reading one record file: its bytes, its zone and its function."""

import os
import stat
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import MAX_DEPTH, as_text, nests_too_deep
from pytest_orefval.base.text import display_path, shorten

MAX_BYTES = 16 * 2**20


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a record belongs, as routing found it."""

    file: bytes
    """Relative to the corpus root. Bytes, because a file name need not be text."""
    timezone: str
    function: str

    @property
    def path(self) -> str:
        return display_path(os.fsdecode(self.file))


class NoRecordError(Exception):
    """The file is something else. The message is the cause, worded the same for all files that share it."""


class _Envelope(msgspec.Struct, gc=False):
    timezone: object = None
    function: object = None


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def read_record(file: Path | str, *, exact_depth: bool = True) -> tuple[bytes, str, str]:
    """A record's JSON as UTF-8, its zone and its function.

    Without `exact_depth`, which takes as long as the rest, only nesting far past the limit is refused.
    """
    saved = _read_within_limit(file)
    try:
        content = as_text(saved).encode()
        envelope = _decode_envelope(content)
    except msgspec.ValidationError:
        is_array = content.lstrip().startswith(b"[")
        raise NoRecordError("an array, not one record" if is_array else "not a JSON object") from None
    except (UnicodeError, msgspec.DecodeError):
        raise NoRecordError("not JSON") from None
    except RecursionError:
        raise _too_deep(file) from None
    if exact_depth and nests_too_deep(content):
        raise _too_deep(file)
    return content, _text_field("timezone", envelope.timezone), _text_field("function", envelope.function)


def is_record_file(file: Path) -> bool:
    """Whether it is an input. An envelope has a zone and a function too, but no payload."""
    try:
        content, _, function = read_record(file) if file.is_file() else (b"", "", "")
        return bool(content) and (f'"{function}Input"'.encode() in content or b'"status"' not in content)
    except (NoRecordError, OrefvalError):
        return False


def load(root: Path, record: Record) -> bytes:
    """A routed record's JSON, provided that it still belongs where routing put it."""
    file = root / os.fsdecode(record.file)
    try:
        content, timezone, function = read_record(file)
    except NoRecordError as cause:
        now = f"no record ({cause})"
    else:
        if (timezone, function) == (record.timezone, record.function):
            return content
        now = shorten(f"{function} in {timezone}", 100)
    raise OrefvalError(
        f"{file} changed after routing: it was {record.function} in {record.timezone} and is now {now}. "
        "Run again when nothing is writing to the corpus."
    )


def _read_within_limit(file: Path | str) -> bytes:
    with explaining_os_errors("read the corpus"):
        status = os.stat(file)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise OrefvalError(f"cannot read the corpus: {file} is not a regular file. Move it elsewhere.")
        if status.st_size > MAX_BYTES:
            raise OrefvalError(
                f"{file} has {status.st_size:,} bytes, over the limit of {MAX_BYTES >> 20} MiB for a record. "
                "Move it out of the corpus."
            )
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.readall()


def _text_field(name: str, value: object) -> str:
    if value is None:
        raise NoRecordError(f'"{name}" is missing')
    if not isinstance(value, str):
        raise NoRecordError(f'"{name}" is not a string')
    return value


def _too_deep(file: Path | str) -> OrefvalError:
    return OrefvalError(
        f"{file} is nested deeper than the limit of {MAX_DEPTH} levels. Move it out of the corpus."
    )
