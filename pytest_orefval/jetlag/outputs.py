"""Writing a jet-lag report without overwriting what it was made from."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, identity, replacing
from pytest_orefval.base.resources import FIXTURES
from pytest_orefval.jetlag.plan_files import holds_plans


def planner_files(planner: str, folder: Path) -> list[Path]:
    """The files that a planner's name or command may stand for."""
    words = re.split(r"[\s:'\"]+", planner)
    candidates = (folder / form for word in words for form in (word, f"{word.replace('.', '/')}.py"))
    return list(filter(os.path.isfile, candidates))


def require_apart(
    outputs: Sequence[Path | None], inputs: Iterable[Path | None], *, of_plans: bool = False
) -> None:
    read = {identity(file) for file in (*inputs, FIXTURES / "journeys.json") if file and file.exists()}
    named = [output for output in outputs if output]
    for output in named:
        if output.exists() and identity(output) in read:
            raise OrefvalError(f"{output} is an input, and would be overwritten. Name another file.")
        if not of_plans and holds_plans(output):
            raise OrefvalError(f"{output} holds plans, which may be an input of yours. Name another file.")
    if len({output.resolve() for output in named}) < len(named):
        raise OrefvalError(f"two reports would both be written to {named[0]}. Name a file for each.")


def write_output(file: Path, content: bytes) -> None:
    with explaining_os_errors(f"write {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as stream:
            stream.write(content)
