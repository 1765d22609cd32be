"""Telling whether a side's worker is still the same program."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from string import Template

from pytest_orefval.base.files import lies_in
from pytest_orefval.base.processes import environment
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.replay.engine import Side
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.snapshot import Snapshot, hash_file


def worker_fingerprint(side: Side) -> str:
    """Changes with the command, the variables and files that it names, and our own worker sources."""
    files = [hash_file(file) for file in _named_files(side)]
    if side.validator_repo:
        files.append(hash_file(Path(side.argv[0])))
    return hashlib.sha256(ascii((_command(side), files, Snapshot.take(WORKERS).digest)).encode()).hexdigest()


def sources_fingerprint(side: Side, build: Build) -> str:
    """The same on two machines that run the same sources. Compiled programs may differ, and are left out."""
    outside = (file for file in _named_files(side, on_path=False) if not lies_in(file, build.root))
    scripts = [hash_file(file) for file in outside if _is_text(file)]
    return hashlib.sha256(ascii((build.key, scripts, Snapshot.take(WORKERS).digest)).encode()).hexdigest()[
        :32
    ]


def _is_text(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"\0" not in stream.read(1024)


def _command(side: Side) -> str:
    return Template(side.worker).safe_substitute(environment(**side.variables))


def _named_files(side: Side, *, on_path: bool = True) -> list[Path]:
    """Generous, since a file too many costs a replay, and one too few gives a stale answer."""
    command = _command(side)
    words = re.split(r"""[\s'"`;|&<>(){}=]+|:-""", command)
    with suppress(ValueError):
        words += shlex.split(command)
    names = [os.path.expanduser(word) for word in dict.fromkeys(words) if word]  # noqa: PTH111
    # After `cd`, a name starts from that folder. os.path, because Path would raise for a long word.
    folders = filter(os.path.isdir, (Path(side.cwd, name) for name in (".", *names)))
    files = filter(os.path.isfile, (folder / name for folder in folders for name in names))
    programs = (
        Path(program) for name in names if (program := on_path and "/" not in name and shutil.which(name))
    )
    return list(dict.fromkeys((*files, *programs)))


def side_key(side: Side, build: Build) -> bytes:
    """Everything but the zone and the record that we know to bear on a side's answers."""
    runtime = (side.declared, os.path.realpath(side.argv[0]), platform.platform(), sys.version)
    variables = [os.environ.get(name) for name in ("LANG", "LC_ALL", "NODE_OPTIONS")]
    ingredients = (build.key, build.stamp.read_bytes(), worker_fingerprint(side), runtime, variables)
    return hashlib.sha256(ascii(ingredients).encode()).digest()
