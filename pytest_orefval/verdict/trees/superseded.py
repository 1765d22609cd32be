"""A tree that a run was to replace stays whole for --resume, but `diff` must not take it for that run's."""

from contextlib import suppress
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import hash_file, write_file
from pytest_orefval.base.marks import MANIFEST, SUPERSEDED, TREE_MANIFEST, has_mark
from pytest_orefval.base.settings import Settings
from pytest_orefval.verdict.trees.manifest import Origin, read_manifest


def note_beside(tree: Path) -> Path:
    return (real := tree.resolve()).parent / f".{real.name}{SUPERSEDED}"


def mark_superseded(tree: Path) -> None:
    if has_mark(tree / MANIFEST, TREE_MANIFEST):
        # With the manifest's hash, the note says nothing of a tree that is put there later.
        write_file(note_beside(tree), hash_file(tree / MANIFEST).encode())


def is_superseded(tree: Path) -> bool:
    note = note_beside(tree)
    return note.is_file() and note.read_bytes() == hash_file(tree / MANIFEST).encode()


def earlier_trees(settings: Settings) -> list[Path]:
    """A comparison that writes no trees may still outdate those in its output folder."""
    trees = [settings.output / name for name in settings.names] if settings.saves_result else []
    return [tree for tree in trees if tree not in settings.trees and _origin_of(tree)]


def reinstate(tree: Path, origin: Origin) -> None:
    """Take the note away if the tree comes from the code that is being run."""
    if _code_of(_origin_of(tree)) == _code_of(origin):
        note_beside(tree).unlink(missing_ok=True)


def _code_of(origin: Origin | None) -> tuple[str, ...]:
    return (origin.content, origin.build, origin.worker) if origin else ()


def _origin_of(tree: Path) -> Origin | None:
    with suppress(OrefvalError, OSError):
        return ledger.origin if (ledger := read_manifest(tree).orefval) else None
    return None
