"""These write and delete files without losing any of the user's."""

import fcntl
import hashlib
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from pytest_orefval.base.errors import OrefvalError

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a pipe, which must be neither replaced nor cut short."""
    return path.exists() and (not path.is_file() or path.parent in _DEVICE_FOLDERS)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. A link in its place is replaced, not followed."""
    if is_stream(path):
        with path.open("ab") as special:
            yield special
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_litter(name: str) -> bool:
    """The Finder leaves such files behind, and so does `replacing` when it is killed."""
    return bool(re.fullmatch(r"\.DS_Store|\._.*", name)) or is_partial(name)


def is_partial(name: str) -> bool:
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.partial", name))


def write_file(path: Path, content: bytes) -> None:
    with explaining_os_errors(f"write {path}"), replacing(path) as stream:
        stream.write(content)


def lock_folder(folder: Path, held: ExitStack, *, shared: bool = False) -> bool:
    """Until `held` is closed or we die. False if somebody else has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def remove_tree(folder: Path) -> None:
    """Delete a folder of ours, following no link."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        # Some build tools leave read-only folders behind.
        for parent, names, _ in os.walk(folder):
            for child in (Path(parent, name) for name in names):
                if not child.is_symlink():
                    child.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


@contextmanager
def explaining_os_errors(doing: str) -> Iterator[None]:
    """Turn a full disk or a denied permission into a message."""
    try:
        yield
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes | Path) else ""
        raise OrefvalError(f"cannot {doing}: {where}{error.strerror or error}.") from error
    except MemoryError:
        raise OrefvalError(f"cannot {doing}: out of memory.") from None


def identity(path: Path) -> tuple[int, int]:
    """The result is the same for every name of a file, through links and on a disk that ignores case."""
    status = path.stat()
    return status.st_dev, status.st_ino


def identity_of_each_parent(path: Path) -> set[tuple[int, int]]:
    """The identities of `path` and of the folders around it, as far as they exist."""
    real = Path(os.path.realpath(path))
    return {identity(place) for place in (real, *real.parents) if place.exists()}


def lies_in(path: Path, folder: Path) -> bool:
    return folder.exists() and identity(folder) in identity_of_each_parent(path)


def read_end(log: IO[bytes], size: int = 16_384) -> bytes:
    length = os.fstat(log.fileno()).st_size
    return os.pread(log.fileno(), size, max(0, length - size))


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def hash_of(*ingredients: object) -> str:
    return short_hash(ascii(ingredients).encode())


def stamp_of(status: os.stat_result) -> tuple[int, int, int, int]:
    """A user can put back the modification time, but not the time of the last change."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_text(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"\0" not in stream.read(1024)
