"""Telling whether a side's worker is still the same program."""

import hashlib
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template

from pytest_orefval.processes import environment
from pytest_orefval.replay.engine import Side
from pytest_orefval.resources import WORKERS
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.snapshot import Snapshot, hash_file


def worker_fingerprint(side: Side) -> str:
    """Changes with the command, the variables and files that it names, and our own worker sources."""
    command = Template(side.worker).safe_substitute(environment(**side.variables))
    files = [hash_file(file) for file in _named_files(command, Path(side.cwd))]
    if side.validator_repo:
        files.append(hash_file(Path(side.argv[0])))
    return hashlib.sha256(ascii((command, files, Snapshot.take(WORKERS).digest)).encode()).hexdigest()


def _named_files(command: str, cwd: Path) -> Iterator[Path]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    for word in words:
        name = os.path.expanduser(word.rpartition("=")[2])  # noqa: PTH111
        # os.path, because a word may be too long for a name, and Path would raise.
        if os.path.isfile(cwd / name):  # noqa: PTH113
            yield cwd / name
        elif program := shutil.which(name):
            yield Path(program)


def side_key(side: Side, build: Build) -> bytes:
    """Everything but the zone and the record that we know to bear on a side's answers."""
    runtime = (side.declared, os.path.realpath(side.argv[0]), platform.platform(), sys.version)
    variables = [os.environ.get(name) for name in ("LANG", "LC_ALL", "NODE_OPTIONS")]
    ingredients = (build.key, build.stamp.read_bytes(), worker_fingerprint(side), runtime, variables)
    return hashlib.sha256(ascii(ingredients).encode()).digest()
