"""This module reads one record file: its bytes, its zone and its function."""

import os
import re
import stat
from collections.abc import Collection
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, short_hash
from pytest_orefval.base.json_text import MAX_DEPTH, as_text, nests_too_deep
from pytest_orefval.base.text import shorten
from pytest_orefval.oref.record import Input, Record

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

MAX_BYTES = 16 * 2**20
SEE_IMPORT = " (see `orefval import`)"

_OBJECTS_ON_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
_OF_ANOTHER_APP = re.compile(
    rb'"(algorithm|glucoseStatus|current_basal|mealCOB|eventualBG|store|carbratio|sgv|eventType|result)"\s*:'
)


class NoRecordError(Exception):
    """The file is something else. The message is the cause, worded the same for all files that share it."""

    def __init__(self, cause: str, *, is_broken: bool = False) -> None:
        super().__init__(cause)
        self.is_broken = is_broken
        """It may once have been a record."""


class _Envelope(msgspec.Struct, gc=False):
    timezone: object = None
    function: object = None


class _Origin(msgspec.Struct, gc=False, rename="camel"):
    imported_from: object = None
    created_at: object = None


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def read_record(file: Path | str, *, exact_depth: bool = True) -> tuple[bytes, str, str]:
    """A record's JSON as UTF-8, its zone and its function.

    Without `exact_depth`, which takes as long as the rest, only nesting far past the limit is refused.
    """
    return _decode(_read_within_limit(file), file, exact_depth)


def moment_of(content: bytes) -> str:
    """Name the source and the time of an imported record. Any other record has none."""
    if b'"importedFrom"' not in content:
        return ""
    try:
        origin = msgspec.json.decode(content, type=_Origin)
    except (msgspec.DecodeError, RecursionError):
        return ""
    return ascii((origin.imported_from, origin.created_at))[:80] if origin.created_at else ""


def read_input(source: Path | bytes, known_functions: Collection[str]) -> Input:
    """One record outside any corpus."""
    name = "the record" if isinstance(source, bytes) else source
    saved = source if isinstance(source, bytes) else _read_within_limit(source)
    if len(saved) > MAX_BYTES:
        raise OrefvalError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB.")
    try:
        content, timezone, function = _decode(saved, name, exact_depth=True)
    except NoRecordError as cause:
        raise OrefvalError(f"{name} is no record: {cause}.") from None
    if function not in known_functions:
        raise OrefvalError(f"{name} has the unknown function {function!r}. See --orefval-known-function.")
    return Input(Record(os.fsencode(name), timezone, function), content)


def load(root: Path, record: Record, *, exact_depth: bool = True) -> Input:
    """A routed record, provided that it is still what routing found."""
    if not record.function:
        return Input(record, b"")
    file = record.place(root)
    try:
        content, timezone, function = read_record(file, exact_depth=exact_depth)
    except NoRecordError as cause:
        now = f"no record ({cause})"
    else:
        if record.digest and record.digest != short_hash(content):
            raise OrefvalError(
                f"{record.path} is not the same as on the controller when it made the plan. "
                "Bring the corpus up to date, and run again when nothing is writing to it."
            )
        if (timezone, function) == (record.timezone, record.function):
            return Input(record, content)
        now = shorten(f"{function} in {timezone}", 100)
    raise OrefvalError(
        f"{file} changed after routing: it was {record.function} in {record.timezone} and is now {now}. "
        "Run again when nothing is writing to the corpus."
    )


def _decode(saved: bytes, file: Path | str, exact_depth: bool) -> tuple[bytes, str, str]:
    try:
        content = as_text(saved).encode()
        envelope = _decode_envelope(content)
    except msgspec.ValidationError:
        is_array = content.lstrip().startswith(b"[")
        raise NoRecordError(
            f"an array, not one record{SEE_IMPORT}" if is_array else "not a JSON object"
        ) from None
    except msgspec.DecodeError:
        if _OBJECTS_ON_LINES.match(content):
            raise NoRecordError(f"JSON lines, not one record{SEE_IMPORT}", is_broken=True) from None
        raise NoRecordError("not JSON", is_broken=True) from None
    except UnicodeError:
        raise NoRecordError("not JSON", is_broken=True) from None
    except RecursionError:
        raise _too_deep(file) from None
    if exact_depth and nests_too_deep(content):
        raise _too_deep(file)
    if isinstance(envelope.timezone, str) and isinstance(envelope.function, str):
        return content, envelope.timezone, envelope.function
    if envelope.function is None and b'Input"' not in content and _OF_ANOTHER_APP.search(content):
        raise NoRecordError(f"a file of AndroidAPS, OpenAPS or Nightscout{SEE_IMPORT}")
    name = "function" if isinstance(envelope.timezone, str) else "timezone"
    fault = "missing" if getattr(envelope, name) is None else "not a string"
    raise NoRecordError(
        f'"{name}" is {fault}', is_broken=envelope.function is not None or b'Input"' in content
    )


def _read_within_limit(file: Path | str) -> bytes:
    with explaining_os_errors("read the corpus"):
        status = os.stat(file)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise OrefvalError(f"cannot read the corpus: {file} is not a regular file. Move it elsewhere.")
        if status.st_size > MAX_BYTES:
            raise OrefvalError(
                f"{file} has {status.st_size:,} bytes, over the limit of {MAX_BYTES >> 20} MiB for a record. "
                "Move it out of the corpus. If it is a batch or an export, see `orefval import`."
            )
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.readall()


def _too_deep(file: Path | str) -> OrefvalError:
    return OrefvalError(
        f"{file} is nested deeper than the limit of {MAX_DEPTH} levels. Move it out of the corpus."
    )
