"""This module runs git and npm."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.processes import ProcessGroup, environment
from pytest_orefval.base.text import last_lines


class ToolError(OrefvalError):
    """git or npm ran and failed."""


def run_tool(
    argv: Sequence[str], cwd: Path, doing: str, *, is_brief: bool = False, **variables: str
) -> bytes:
    """The command's standard output. `doing` completes the sentence "cannot ...".

    A brief one ends by itself if we are killed, so it is spared the cost of a process group.
    """
    if shutil.which(argv[0]) is None:
        raise OrefvalError(f"cannot {doing}: {argv[0]} is not on PATH. Install it.")
    env, pipe = environment(**variables), subprocess.PIPE
    if is_brief:
        done = subprocess.run(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        code, output, log = done.returncode, done.stdout, done.stderr
    else:
        with ProcessGroup(argv, cwd=cwd, env=env, stdout=pipe, stderr=pipe) as group:
            output, log = group.process.communicate()
        code = group.process.returncode
    if code:
        raise ToolError(f"cannot {doing}. {argv[0]} said:\n{last_lines(log or output)}")
    return output


def checkout_around(path: Path) -> Path | None:
    """Told without git, so that git's own reason is shown if it then refuses the folder."""
    real = Path(os.path.realpath(path))
    return next((folder for folder in (real, *real.parents) if os.path.lexists(folder / ".git")), None)


def is_tracked(path: Path) -> bool:
    """Say whether git tracks the file, or for `folder/*` any file in it. If git cannot say, it may."""
    root = checkout_around(path.parent)
    if root is None:
        return False
    place = Path(os.path.realpath(path.parent), path.name).relative_to(root)
    # A Mac's disk takes `readme.md` for `README.md`.
    pattern = str(place) if path.name == "*" else f":(literal,icase){place}"
    try:
        return bool(run_tool(["git", "ls-files", "--", pattern], root, "read the index", is_brief=True))
    except OrefvalError:
        return True
