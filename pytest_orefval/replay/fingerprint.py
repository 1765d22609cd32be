"""A fingerprint tells whether a side's worker is still the same program."""

import hashlib
import os
import platform
import sys
from pathlib import Path

import msgspec

from pytest_orefval.base.commands import expand, named_files, named_programs
from pytest_orefval.base.files import hash_file, hash_of, is_text, lies_in
from pytest_orefval.base.processes import environment
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.replay.engine import Side
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.snapshot import Snapshot


def worker_fingerprint(side: Side) -> str:
    """Changes with the command, the variables and files that it names, and our own worker sources."""
    variables = environment(**side.variables, PWD="")
    files = [*files_named_by(side), *named_programs(side.worker, variables)]
    files += [Path(side.argv[0])] if side.validator_repo else []
    return hash_of(expand(side.worker, variables), list(map(hash_file, files)), Snapshot.take(WORKERS).digest)


def sources_fingerprint(side: Side, build: Build) -> str:
    """The same on two machines that run the same sources. Compiled programs may differ, and are left out."""
    scripts = [
        hash_file(file) for file in files_named_by(side) if is_text(file) and not lies_in(file, build.root)
    ]
    return hash_of(build.recipe.sources, scripts, Snapshot.take(WORKERS).digest)


def side_key(side: Side, build: Build) -> bytes:
    """Cover everything but the zone and the record that we know to bear on a side's answers."""
    declared = side.declared and msgspec.structs.replace(side.declared, coverage=b"")
    runtime = (declared, os.path.realpath(side.argv[0]), platform.platform(), sys.version)
    ingredients = (build.recipe.key, build.attempt, worker_fingerprint(side), runtime, build.environment.id)
    return hashlib.sha256(ascii(ingredients).encode()).digest()


def files_named_by(side: Side) -> list[Path]:
    command = side.argv[-1] if side.argv[1:2] == ["-c"] else ""
    return named_files(command, Path(side.cwd), environment(**side.variables))
