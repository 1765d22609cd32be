"""Choosing the worker for a built revision."""

import shutil
import sys
from pathlib import Path

from pytest_orefval.errors import OrefvalError
from pytest_orefval.processes import shell
from pytest_orefval.replay.engine import Side
from pytest_orefval.resources import WORKERS
from pytest_orefval.revisions.builds import Build

_PYTHON_SIGNS = ("oref.py", "oref/__init__.py")
_NODE_SIGNS = tuple(
    f"lib/{name}{suffix}" for name in ("determine-basal", "iob", "meal", "profile") for suffix in ("", ".js")
)


def choose_side(label: str, build: Build, command: str | None) -> Side:
    cwd, root = str(build.root), build.revision_root
    variables = {"OREFVAL_WORKERS": str(WORKERS)}
    if command:
        return Side(label, command, shell(command), cwd, variables)

    is_python, is_node = _holds_any(root, _PYTHON_SIGNS), _holds_any(root, _NODE_SIGNS)
    if is_python and is_node:
        raise OrefvalError(
            f"{label} holds both a Python module `oref` and oref0's lib/, and a guess could miss the change. "
            """Give --orefval-worker='node "$OREFVAL_WORKERS/node_worker.js"' or """
            """--orefval-worker='python3 "$OREFVAL_WORKERS/python_worker.py"'."""
        )
    if is_python:
        argv = [sys.executable, "-B", "-P", str(WORKERS / "python_worker.py"), str(root)]
        # PYTHONPATH may lead to the user's checkout, and a random hash seed reorders sets.
        return Side(label, "python", argv, cwd, variables | {"PYTHONPATH": "", "PYTHONHASHSEED": "0"})
    if is_node:
        return Side(label, "node", [_node(label), str(WORKERS / "node_worker.js"), str(root)], cwd, variables)
    raise OrefvalError(
        f"no worker fits {label}. We looked for a Python module (oref.py or oref/__init__.py) and for "
        "oref0's lib/ (lib/determine-basal, lib/iob, lib/meal or lib/profile). Name a command that speaks "
        "the worker protocol with --orefval-worker and, if it must be compiled, give --orefval-build."
    )


def _holds_any(root: Path, paths: tuple[str, ...]) -> bool:
    return any((root / path).exists() for path in paths)


def _node(label: str) -> str:
    if found := shutil.which("node"):
        return str(Path(found).absolute())
    raise OrefvalError(f"{label} is JavaScript, but node is not on PATH. Install Node.js 18 or later.")
