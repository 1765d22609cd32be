"""This module turns what the user typed into a planner that any process can start."""

import os
import platform
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.base.tools import run_tool
from pytest_orefval.jetlag.planners import dawnward, provenance

_REFERENCE = "pytest_orefval.jetlag.planners.reference:plan"
_FUNCTION = re.compile(r"(?P<module>[\w.]+|\S+\.py):[\w.]+")
# Programs that run a project's code without being it. The second kind find it by the current folder.
_INTERPRETERS = re.compile(
    r"(python|pypy|node|ruby|perl|php|lua|java|deno|bun|(ba|z|da)?sh|Rscript|env)[\d.]*"
)
_PROJECT_TOOLS = ("cargo", "dotnet", "go", "make", "npm", "swift", "uv")


class PlannerSpec(msgspec.Struct, frozen=True):
    text: str
    kind: Literal["function", "dawnward", "command"]
    folder: str
    """The planner runs in this folder."""
    about: dict[str, Any]
    """It is the planner's provenance, as far as we can see it."""
    target: str = ""
    """It is written as MODULE:FUNCTION."""
    import_root: str = ""
    own_package: str = ""
    """If set, it must come from `import_root` and from nowhere else."""
    is_confined: bool = False
    system: str | None = None
    """The first plan gives this and `version`."""
    version: str | None = None


def planner_spec(
    text: str,
    folder: Path,
    *,
    commit: str | None = None,
    is_modified: bool = False,
    checkouts: Sequence[Path] = (),
) -> PlannerSpec:
    """With `commit`, `folder` is that revision's private checkout, and the planner must be found in it.

    `checkouts` are then the user's own, which it must not reach.
    """
    is_confined = commit is not None

    def inside(path: Path) -> Path:
        if is_confined and not (path.exists() and lies_in(path, folder)):
            raise _outside(text, f"{path} is not in it")
        return path

    def about_code(places: Iterable[Path]) -> dict[str, Any]:
        return provenance.of_checkout(folder, commit, is_modified) if commit else provenance.of_code(places)

    def function(target: str, root: Path, package: str, about: dict[str, Any]) -> PlannerSpec:
        about = about | {"runtime": f"python {platform.python_version()}"}
        own_package = package if is_confined else ""
        return PlannerSpec(text, "function", str(folder), about, target, str(root), own_package, is_confined)

    if text.startswith("dawnward:"):
        checkout = inside(folder / os.path.expanduser(text.removeprefix("dawnward:")))  # noqa: PTH111
        root = dawnward.import_root(checkout)
        about = dawnward.describe(checkout) | ({"commit": commit, "modified": is_modified} if commit else {})
        target = f"{WORKERS / 'dawnward_call.py'}:raw_plan"
        return PlannerSpec(text, "dawnward", str(folder), about, target, str(root), "circadian", is_confined)
    if text == "reference":
        root = folder if is_confined else WORKERS.parent.parent
        inside(root / "pytest_orefval" / "jetlag" / "planners" / "reference")
        about = about_code(()) if commit else {"commit": f"pytest-orefval {__version__}"}
        return function(_REFERENCE, root, "pytest_orefval", about)
    if found := _FUNCTION.fullmatch(text):
        module = found["module"]
        root = inside(folder / module).parent if module.endswith(".py") else folder
        return function(
            text, root, module.partition(".")[0], about_code(provenance.places_of_module(module, folder))
        )
    _check_command(text, folder, checkouts if is_confined else None)
    about = about_code(_code_of_command(text, folder)) | {"runtime": text}
    return PlannerSpec(text, "command", str(folder), about, is_confined=is_confined)


def _code_of_command(text: str, folder: Path) -> Iterator[Path]:
    words = [os.path.expanduser(os.path.expandvars(word)) for word in shlex.split(text)]  # noqa: PTH111
    for word in (word for word in words if not re.match(r"\w+=", word)):
        if Path(word).name in _PROJECT_TOOLS:
            yield folder
        elif not _INTERPRETERS.fullmatch(Path(word).name):
            forms = filter(None, (word, _as_path(word) and f"{_as_path(word)}.py", _as_path(word)))
            yield from (folder / form for form in forms if os.path.exists(folder / form))  # noqa: PTH110


def _check_command(text: str, folder: Path, checkouts: Sequence[Path] | None) -> None:
    try:
        words = [os.path.expanduser(os.path.expandvars(word)) for word in shlex.split(text)]  # noqa: PTH111
    except ValueError as error:
        raise OrefvalError(f"the planner {text!r} is not a whole shell command: {error}.") from None
    program, *arguments = [word for word in words if not re.match(r"\w+=", word)] or [""]
    is_shell_syntax = program in ("cd", "exec") or bool(set(program) & set("({"))
    if not (is_shell_syntax or shutil.which(folder / program if "/" in program else program)):
        raise OrefvalError(
            f"the planner {text!r} is not `reference`, dawnward:PATH, MODULE:FUNCTION or a command that can "
            f"be run in {folder}."
        )
    if checkouts is None:
        return
    forms = (
        form
        for word in arguments
        for form in (word.rpartition("=")[2], _as_path(word), f"{_as_path(word)}.py")
    )
    named = [folder / form for form in forms if form and os.path.exists(folder / form)]  # noqa: PTH110
    if stray := next((path for path in named if not (lies_in(path, folder) or path.is_char_device())), None):
        raise _outside(text, f"{stray} is not in it")
    name = Path(program).name
    if re.fullmatch(r"(python|pypy)[\d.]*", name):
        _check_import_path(text, program, folder, checkouts)
    is_own_program = "/" in program and lies_in(folder / program, folder)
    runs_own_file = (is_shell_syntax or _INTERPRETERS.fullmatch(name)) and named
    if not (is_own_program or runs_own_file or name in _PROJECT_TOOLS):
        raise _outside(text, "the command runs none of its files")


def _as_path(word: str) -> str:
    return word.replace(".", "/") if re.fullmatch(r"\w+(\.\w+)*", word) else ""


def _check_import_path(text: str, python: str, folder: Path, checkouts: Sequence[Path]) -> None:
    """An editable install would hand both sides the code in the user's own checkout."""
    probe = "import sys; print(*(p for p in sys.path if p and 'site-packages' not in p), sep='\\n')"
    argv = [str(folder / python) if "/" in python else python, "-c", probe]
    for entry in os.fsdecode(run_tool(argv, folder, f"run {python}", PYTHONPATH="")).splitlines():
        if not lies_in(Path(entry), folder) and any(lies_in(Path(entry), checkout) for checkout in checkouts):
            raise _outside(text, f"{python} imports from {entry}, as after an editable install")


def _outside(text: str, why: str) -> OrefvalError:
    return OrefvalError(
        f"the planner {text!r} must come from each revision's own checkout, and {why}: both sides would run "
        "the same code. Name it by a path relative to the repository's root."
    )
