"""Two folders in an output folder hold records that we made: a search's findings, and a review's inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pytest_orefval.base.files import explaining_os_errors, is_litter
from pytest_orefval.base.guard import FolderKind
from pytest_orefval.base.marks import OUTPUT_MARK
from pytest_orefval.base.private import IGNORE_FILE, create_private_folder, write_private
from pytest_orefval.search.results import Finding, doses_first

FOUND = "found"


@dataclass(frozen=True)
class RecordFolder:
    name: str
    prefix: str
    writer: str

    @property
    def kind(self) -> FolderKind:
        return FolderKind(is_emptied=True, objection=self._objection)

    def clear(self, output: Path) -> None:
        """The guard must have seen it."""
        with explaining_os_errors("use the output folder"):
            create_private_folder(folder := output / self.name)
            write_private(folder / OUTPUT_MARK, f"The next {self.writer} replaces these records.\n".encode())
            for file in folder.iterdir():
                if self._is_ours(file.name):
                    file.unlink()

    def _is_ours(self, name: str) -> bool:
        return bool(re.fullmatch(rf"{self.prefix}-\d+\.json", name))

    def _objection(self, folder: Path) -> str | None:
        if folder.is_symlink():
            return "is a link"
        is_marked = (folder / OUTPUT_MARK).exists()
        for name in sorted(file.name for file in folder.iterdir()):
            if not (
                is_litter(name) or (is_marked and (name in (OUTPUT_MARK, IGNORE_FILE) or self._is_ours(name)))
            ):
                return f"holds {name}, which no {self.writer} wrote"
        return None


FINDINGS = RecordFolder(FOUND, "finding", "search of a comparison")
SYNTHETIC = RecordFolder("synthetic", "synthetic", "review")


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
