"""The cache folder: private to the user, with a folder for each kind of thing that we keep."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pytest_orefval.base.files import explaining_os_errors, lock_folder, remove_tree
from pytest_orefval.base.private import FOLDER_MODE, create_private_folder, keep_out_of_git

Kind = Literal["builds", "environments", "index", "packages", "results", "scratch"]

BUILD_STAMP = "finished"

# The user may name a folder that holds other things, so only these names are ours to remove.
_OUR_NAMES: dict[Kind, re.Pattern[str]] = {
    "builds": re.compile(r"[0-9a-f]{32}(-\d+)?"),
    "environments": re.compile(r"[0-9a-f]{32}"),
    "index": re.compile(r"[0-9a-f]{32}\.v\d+\.index"),
    "packages": re.compile(r"npm-[0-9a-f]{32}"),
    "results": re.compile(r"answers\.v\d+\.sqlite(-wal|-shm)?"),
    "scratch": re.compile(r"orefval-[0-9a-f]{32}"),
}
KINDS = tuple(_OUR_NAMES)


def cache_folder(cache: Path, kind: Kind) -> Path:
    with explaining_os_errors("use the cache folder"):
        cache.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
        # Some build tools heed a .gitignore above their folder, and would then pack nothing.
        if kind not in ("builds", "scratch"):
            create_private_folder(cache / kind)
        elif not (cache / kind).is_dir():
            keep_out_of_git(cache / kind).mkdir(FOLDER_MODE, exist_ok=True)
    return (cache / kind).resolve()


def entries(cache: Path, kind: Kind) -> Iterator[Path]:
    folder = cache / kind
    if folder.is_dir():
        for entry in sorted(folder.iterdir()):
            # A build's lock is made before the build, and tells it from a stranger's hashed name.
            signs = (folder / f"{entry.name[:32]}.lock", entry / BUILD_STAMP)
            is_build = kind != "builds" or any(sign.exists() for sign in signs)
            if _OUR_NAMES[kind].fullmatch(entry.name) and is_build:
                yield entry


def size_of(entry: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(entry) for name in names)
    return sum(file.lstat().st_size for file in files) if entry.is_dir() else entry.lstat().st_size


def remove(entry: Path) -> bool:
    """False if it is a folder that a run is using."""
    if entry.is_symlink() or not entry.is_dir():
        entry.unlink(missing_ok=True)
        return True
    with ExitStack() as held, suppress(FileNotFoundError):  # Its run may remove it just now.
        if not lock_folder(entry, held):
            return False
        (entry / BUILD_STAMP).unlink(missing_ok=True)
        remove_tree(entry)
    return True


def scratch_folder(cache: Path, held: ExitStack) -> Path:
    """A private folder, for as long as `held` is open. Those of runs that were killed are cleared first."""
    parent = cache_folder(cache, "scratch")
    with explaining_os_errors("use the cache folder"), FileLock(parent / "scratch.lock"):
        for abandoned in list(entries(cache, "scratch")):
            remove(abandoned)
        (folder := parent / f"orefval-{uuid.uuid4().hex}").mkdir()
        lock_folder(folder, held, shared=True)
    held.callback(remove_tree, folder)
    return folder
