"""Running git and npm."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.processes import ProcessGroup, environment
from pytest_orefval.base.text import last_lines


class ToolError(OrefvalError):
    """git or npm ran and failed."""


def run_tool(argv: Sequence[str], cwd: Path, doing: str, **variables: str) -> bytes:
    """The command's standard output. `doing` completes the sentence "cannot ..."."""
    if shutil.which(argv[0]) is None:
        raise OrefvalError(f"cannot {doing}: {argv[0]} is not on PATH. Install it.")
    pipe = subprocess.PIPE
    with ProcessGroup(argv, cwd=cwd, env=environment(**variables), stdout=pipe, stderr=pipe) as group:
        output, log = group.process.communicate()
    if group.process.returncode:
        raise ToolError(f"cannot {doing}. {argv[0]} said:\n{last_lines(log or output)}")
    return output
