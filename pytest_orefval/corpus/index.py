"""The index has what routing found in each file last time, so that an unchanged file is not read again."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from pytest_orefval.base.files import replacing


class Entry(msgspec.Struct, array_like=True, frozen=True, gc=False):
    stamp: tuple[int, int, int, int]
    timezone: str
    function: str
    cause: str = ""
    """This says why it is no record."""
    is_broken: bool = False
    digest: str = ""
    moment: str = ""


Index = dict[bytes, Entry]


def index_file(folder: Path, corpus: Path) -> Path:
    return folder / f"{hashlib.sha256(os.fsencode(corpus.resolve())).hexdigest()[:32]}.v4.index"


def load_index(file: Path) -> Index:
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        saved = memoryview(file.read_bytes())
        if saved[:4] == zlib.crc32(saved[4:]).to_bytes(4):
            return msgspec.msgpack.decode(saved[4:], type=Index)
    return {}


def save_index(file: Path, index: Index, read_from_ns: int) -> None:
    """Leaves out files so new that a second edit could fall in the same tick of their disk's clock."""

    def is_settled(changed_ns: int) -> bool:
        tick_ns = 2 * 10**9 if changed_ns % 10**7 == 0 else 50 * 10**6
        return changed_ns + tick_ns < read_from_ns

    with suppress(OSError, OverflowError), replacing(file) as stream:
        packed = msgspec.msgpack.encode({path: e for path, e in index.items() if is_settled(e.stamp[2])})
        stream.write(zlib.crc32(packed).to_bytes(4) + packed)
