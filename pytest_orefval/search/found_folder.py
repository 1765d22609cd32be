"""`found/` in an output folder holds the records that the latest search found."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pytest_orefval.base.files import explaining_os_errors, is_litter
from pytest_orefval.base.guard import FolderKind
from pytest_orefval.base.marks import OUTPUT_MARK
from pytest_orefval.base.private import IGNORE_FILE, create_private_folder, write_private
from pytest_orefval.search.results import Finding, doses_first

FOUND = "found"

_FINDING = re.compile(r"finding-\d+\.json")


def _objection(folder: Path) -> str | None:
    if folder.is_symlink():
        return "is a link"
    is_marked = (folder / OUTPUT_MARK).exists()
    for name in sorted(file.name for file in folder.iterdir()):
        if not (
            is_litter(name)
            or (is_marked and (name in (OUTPUT_MARK, IGNORE_FILE) or _FINDING.fullmatch(name)))
        ):
            return f"holds {name}, which no search of a comparison wrote"
    return None


FOUND_FOLDER = FolderKind(is_emptied=True, objection=_objection)


def clear_found(output: Path) -> None:
    """The guard must have seen it."""
    with explaining_os_errors("use the output folder"):
        create_private_folder(output / FOUND)
    write_private(output / FOUND / OUTPUT_MARK, b"The next search replaces the findings in this folder.\n")
    with explaining_os_errors("remove the last search's findings"):
        for file in (output / FOUND).iterdir():
            if _FINDING.fullmatch(file.name):
                file.unlink()


def write_found(folder: Path, found: Sequence[tuple[Finding, bytes]]) -> list[Finding]:
    """Name each finding by its rank, write its record, and return them in order."""
    contents = {id(finding): content for finding, content in found}
    ordered = doses_first([finding for finding, _ in found])
    for number, finding in enumerate(ordered, 1):
        name = f"finding-{number:02}.json"
        finding.outcome = msgspec.structs.replace(finding.outcome, path=name)
        finding.followed = finding.followed and msgspec.structs.replace(finding.followed, path=name)
        write_private(folder / name, contents[id(finding)])
    return ordered


def read_found(output: Path, finding: Finding) -> bytes:
    with explaining_os_errors("read a finding of a shard's search"):
        return (output / FOUND / Path(finding.outcome.path).name).read_bytes()
