"""Health data is kept out of git, and only its user may read it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_stream, replacing
from pytest_orefval.base.marks import OUTPUT_MARK, has_mark
from pytest_orefval.base.tools import checkout_around, run_tool

IGNORE_FILE = ".gitignore"
FILE_MODE, FOLDER_MODE = 0o600, 0o700


def create_private_folder(folder: Path) -> None:
    """A folder that exists is the user's, and stays as it is."""
    if not folder.is_dir():
        folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
        (folder / IGNORE_FILE).write_text("*\n")


def open_output_folder(folder: Path) -> None:
    """Create it if need be. A folder that already holds the user's files does not become ours."""
    is_unused = not (folder.is_dir() and any(folder.iterdir()))
    create_private_folder(folder)
    if is_unused:
        write_private(folder / OUTPUT_MARK, b"Reports written by pytest-orefval. They hold health data.\n")


def write_private(file: Path, content: bytes) -> None:
    with explaining_os_errors(f"write {file}"), replacing(keep_out_of_git(file), FILE_MODE) as stream:
        stream.write(content)


def keep_out_of_git(path: Path) -> Path:
    """Have git ignore this one file or folder, and return it. No file that the user commits is edited."""
    root, is_pipe = checkout_around(path.parent), is_stream(path) and not path.is_dir()
    if root is None or is_pipe or has_mark(path.parent / IGNORE_FILE, rb"\A\*\n\0"):
        return path
    place = str(Path(os.path.realpath(path.parent), path.name).relative_to(root))

    def git(*arguments: str) -> str:
        return os.fsdecode(run_tool(["git", *arguments], root, "read the repository", is_brief=True))

    with suppress(OrefvalError):  # It fails for a path that is not ignored.
        git("check-ignore", "--no-index", "--quiet", "--", f"./{place}")
        return path
    with suppress(OrefvalError):  # A git that cannot read the repository cannot add to it either.
        excluded = root / git("rev-parse", "--git-path", "info/exclude").removesuffix("\n")
        pattern = re.sub(r"([\\*?\[ ])", r"\\\1", place).replace("\n", "?")
        excluded.parent.mkdir(exist_ok=True)
        with excluded.open("ab") as lines:
            lines.write(os.fsencode(f"\n# pytest-orefval wrote health data here.\n/{pattern}\n"))
    return path
