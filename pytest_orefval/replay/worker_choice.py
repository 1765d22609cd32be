"""This module chooses the worker for a built revision."""

import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.marks import VALIDATOR_NAME
from pytest_orefval.base.processes import shell
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.spans import spans_of
from pytest_orefval.revisions.builds import Build

_VALIDATOR = f".build/release/{VALIDATOR_NAME}"
_PYTHON_SIGNS = ("oref.py", "oref/__init__.py")
_NODE_SIGNS = tuple(
    f"lib/{name}{suffix}" for name in ("determine-basal", "iob", "meal", "profile") for suffix in ("", ".js")
)
_BUNDLE_FOLDERS = ("Trio/Resources/javascript/", "FreeAPS/Resources/javascript/", "")
_BUNDLE_PARTS = ("bundle", "prepare", "middleware")
_SWIFT_GENERATORS = tuple(
    f"{name}Generator.swift"
    for name in ("Autosens", "Determination", "DetermineBasal", "Iob", "Meal", "Profile")
)

# For each thing that a revision may hold: how to say so, and how to ask for it.
_WAYS = {
    "swift": (
        "Trio's Swift algorithm",
        "run in the harness with Trio/, build.sh and fixed_bug_inputs/ (--orefval-harness), which builds "
        f'{_VALIDATOR}; or compile "$OREFVAL_WORKERS/main.swift" in your --orefval-build, and name the '
        "program with --orefval-worker",
    ),
    "trio-js": (
        "Trio's JavaScript bundles",
        """give --orefval-worker='node "$OREFVAL_WORKERS/bundle_worker.js"', """
        "or name the javascript folder as dir:PATH",
    ),
    "node": ("oref0's lib/", """give --orefval-worker='node "$OREFVAL_WORKERS/node_worker.js"'"""),
    "python": (
        "a Python module `oref`",
        """give --orefval-worker='python3 "$OREFVAL_WORKERS/python_worker.py"'""",
    ),
}


def choose_side(label: str, build: Build, command: str | None) -> Side:
    cwd, root, redirection = str(build.root), build.revision_root, build.recipe.redirection
    variables = {"OREFVAL_WORKERS": str(WORKERS)}
    if command:
        argv = shell(redirection.for_worker(command, build.root, label))
        return Side(label, command, argv, cwd, variables | redirection.search_paths(build.root))
    if build.recipe.harness and (build.root / _VALIDATOR).exists():
        return Side(label, VALIDATOR_NAME, [str(build.root / _VALIDATOR)], cwd, validator_repo=str(root))

    worker = _only_worker_that_fits(label, build)
    if worker == "python":
        argv = [sys.executable, "-B", "-P", str(WORKERS / "python_worker.py"), str(root)]
        # PYTHONPATH may lead to the user's checkout, and a random hash seed reorders sets.
        return Side(label, worker, argv, cwd, variables | {"PYTHONPATH": "", "PYTHONHASHSEED": "0"})
    script = "node_worker.js" if worker == "node" else "bundle_worker.js"
    return Side(label, worker, [_node(label), str(WORKERS / script), str(root)], cwd, variables)


def loaded_files(side: Side, build: Build) -> Collection[str]:
    """Return the files that a started worker is known to load, or none if we cannot tell."""
    if side.worker == "trio-js":
        folders = tuple(f"{folder}{part}/" for folder in _BUNDLE_FOLDERS for part in _BUNDLE_PARTS)
        return [path for path in build.revision_files if path.startswith(folders)]
    return spans_of(side.declared.coverage) if side.declared else ()


def holds_bundles(paths: Collection[str]) -> bool:
    """The JavaScript that the app ran. `trio-oref/lib` is a reference copy, which it never did."""
    return any(
        all(any(path.startswith(f"{folder}{part}/") for path in paths) for part in ("bundle", "prepare"))
        for folder in _BUNDLE_FOLDERS
    )


def holds_swift_algorithm(paths: Collection[str]) -> bool:
    return any(
        path.endswith(_SWIFT_GENERATORS)
        or not {"OpenAPSSwift", "AlgorithmPackage"}.isdisjoint(path.split("/"))
        for path in paths
    )


def _only_worker_that_fits(label: str, build: Build) -> str:
    root, paths = build.revision_root, build.recipe.revision.files
    signs = {
        "swift": holds_swift_algorithm(paths),
        "trio-js": holds_bundles(paths),
        "node": any((root / sign).exists() for sign in _NODE_SIGNS),
        "python": any((root / sign).exists() for sign in _PYTHON_SIGNS),
    }
    held = [kind for kind, is_held in signs.items() if is_held]
    if len(held) == 1 and held != ["swift"]:
        return held[0]
    unbuilt = f" The harness's build made no {_VALIDATOR}." if build.recipe.harness else ""
    ways = "".join(f"\n  For {_WAYS[kind][0]}: {_WAYS[kind][1]}." for kind in held)
    if len(held) > 1:
        things = " and ".join(_WAYS[kind][0] for kind in held)
        raise OrefvalError(f"{label} holds both {things}, and a guess could miss the change.{unbuilt}{ways}")
    if held:
        raise OrefvalError(f"no worker fits {label} until it is built.{unbuilt}{ways}")
    raise OrefvalError(
        f"no worker fits {label}.{unbuilt} We looked for a Python module (oref.py or oref/__init__.py), "
        "oref0's lib/, Trio's bundles (Trio/Resources/javascript or FreeAPS/Resources/javascript) and a "
        f"harness that builds {_VALIDATOR}. Name a command that speaks the worker protocol with "
        "--orefval-worker and, if it must be compiled, give --orefval-build."
    )


def _node(label: str) -> str:
    if found := shutil.which("node"):
        return str(Path(found).absolute())
    raise OrefvalError(f"{label} is JavaScript, but node is not on PATH. Install Node.js 18 or later.")
