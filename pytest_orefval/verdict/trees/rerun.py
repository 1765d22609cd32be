"""pytest's options for replaying a record of two trees, from those of the runs that wrote them."""

from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.settings import RevisionSpec
from pytest_orefval.base.text import printable
from pytest_orefval.verdict.rerun import from_here
from pytest_orefval.verdict.trees.manifest import Manifest

_PREFIX = "--orefval-"
_OF_A_SIDE = ("build", "worker")
_FOLDERS = ("repo", "harness", "cache")
_SHARED = (*_FOLDERS, "known-function", "env", "timeout")


def options_of_side(rerun: Sequence[str], letter: str) -> list[tuple[str, str]]:
    """A tree's manifest keeps these of its run's options."""
    names = {name: name for name in (*_SHARED, *_OF_A_SIDE)} | {f"{n}-{letter}": n for n in _OF_A_SIDE}
    options = (option.removeprefix(_PREFIX).partition("=") for option in rerun)
    return [
        (names[name], str(Path(value).expanduser().resolve()) if name in _FOLDERS else value)
        for name, _, value in options
        if name in names
    ]


def rerun_options(manifests: Sequence[Manifest], accept: Path | None) -> list[str]:
    options: list[tuple[str, object]] = []
    for letter, manifest in zip("ab", manifests, strict=True):
        named = manifest.orefval.revision if manifest.orefval else ""
        commit = manifest.trio.commit if manifest.trio else None
        if folder := RevisionSpec(named, Path.cwd()).folder:
            named = f"dir:{from_here(folder)}"
        options.append((letter, named if named.startswith(("dir:", "npm:")) else commit or "REV"))
        for name, value in (manifest.orefval and manifest.orefval.options) or ():
            option = f"{name}-{letter}" if name in _OF_A_SIDE else name
            options.append((option, from_here(Path(value).absolute()) if name in _FOLDERS else value))
    corpus = from_here(Path.cwd() / (manifests[0].input_root or "DIR"))
    options += [("input", corpus), ("accept", from_here(accept)), ("output", "output/.rerun")]
    return [printable(f"{_PREFIX}{name}={value}") for name, value in dict.fromkeys(options) if value]
