"""This module writes B's coverage in the tracefile format that genhtml, editors and CI services read."""

from pathlib import Path

from pytest_orefval.base.marks import LCOV_MARK, has_mark
from pytest_orefval.base.private import write_private
from pytest_orefval.coverage.measure import Coverage

FILE_NAME = "coverage.lcov"


def void_lcov(folder: Path) -> None:
    if has_mark(folder / FILE_NAME, LCOV_MARK):
        (folder / FILE_NAME).unlink()


def write_lcov(folder: Path, coverage: Coverage | None) -> str | None:
    """Return a warning, if any. The name is a common one, so another tool's file does not stop the run."""
    void_lcov(folder)
    if coverage is None or coverage.why_not:
        return None
    if (file := folder / FILE_NAME).exists() or file.is_symlink():
        return f"{file} is not ours and was left as it is, so B's coverage was not written"
    lines = ["TN:orefval"]
    for path, each in coverage.files.items():
        if each.b:
            hits = [f"DA:{line},{int(not unrun)}" for line, unrun in sorted(each.b.items())]
            run = sum(not unrun for unrun in each.b.values())
            lines += [f"SF:{path}", *hits, f"LF:{len(hits)}", f"LH:{run}", "end_of_record"]
    write_private(file, "\n".join([*lines, ""]).encode())
    return None
