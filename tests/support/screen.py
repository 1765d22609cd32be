"""What a user sees at the end of a run, and pasting its command."""

import os
import re
import sys
from pathlib import Path

from support.project import finish, start


def last_screen(run):
    """As a terminal of 80 columns shows it. pytest's rules of `=` take the terminal's width."""
    lines = [line[:80] if line.startswith("=") else line for line in run.text.splitlines()]
    while sum(max(1, -(-len(line) // 80)) for line in lines) > 40:
        del lines[0]
    return "\n".join(lines)


def rerun(project, run):
    command = re.search(r"^to rerun it:\n(.*)", last_screen(run), re.MULTILINE)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return finish(start(["env", f"PATH={path}", "sh", "-c", f"{command} -n0"], project.root))
