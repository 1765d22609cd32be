"""The cache folder: private to the user, with a folder for each kind of thing that we keep."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from pytest_orefval.base.files import explaining_os_errors, remove_tree

Kind = Literal["builds", "index", "results"]

# The user may name a folder that holds other things, so only these names are ours to remove.
_OUR_NAMES: dict[Kind, re.Pattern[str]] = {
    "builds": re.compile(r"[0-9a-f]{32}"),
    "index": re.compile(r"[0-9a-f]{32}\.v\d+\.index"),
    "results": re.compile(r"answers\.v\d+\.sqlite(-wal|-shm)?"),
}
KINDS = tuple(_OUR_NAMES)


def cache_folder(cache: Path, kind: Kind) -> Path:
    with explaining_os_errors("use the cache folder"):
        for private in (cache, cache / kind):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
    return (cache / kind).resolve()


def entries(cache: Path, kind: Kind) -> Iterator[Path]:
    folder = cache / kind
    if folder.is_dir():
        for entry in sorted(folder.iterdir()):
            # A build's lock is made before the build, and tells it from a stranger's hashed name.
            is_build = (
                kind != "builds" or entry.with_suffix(".lock").exists() or (entry / "finished").exists()
            )
            if _OUR_NAMES[kind].fullmatch(entry.name) and is_build:
                yield entry


def size_of(entry: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(entry) for name in names)
    return sum(file.lstat().st_size for file in files) if entry.is_dir() else entry.lstat().st_size


def remove(entry: Path) -> bool:
    """False if it is a build that is being made just now."""
    if not entry.is_dir():
        entry.unlink(missing_ok=True)
        return True
    try:
        with FileLock(entry.with_suffix(".lock"), timeout=0):
            if not entry.is_symlink():
                (entry / "finished").unlink(missing_ok=True)
            remove_tree(entry)
    except Timeout:
        return False
    return True
