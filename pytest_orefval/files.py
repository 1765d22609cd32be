"""Writing and deleting files without losing any of the user's."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pytest_orefval.errors import OrefvalError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. A link in its place is replaced, not followed."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_empty_folder(folder: Path) -> None:
    """Create `folder`, or make sure that there is nothing in it to overwrite."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise OrefvalError(f"{folder} exists and is not an empty folder. Name a new or empty one.")
    folder.mkdir(parents=True, exist_ok=True)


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
