"""How we know what we, or Trio's oref-validator, wrote."""

import re
from pathlib import Path

OUTPUT_MARK = ".orefval-output"
"""In every folder for reports that we created."""

JOURNAL = ".orefval-unfinished"
"""In an output tree until its manifest is written."""

MANIFEST = "manifest.json"

TOOL_NAME = "pytest-orefval"
VALIDATOR_NAME = "oref-validator"

_MANIFEST = re.compile(rf'"tool"\s*:\s*{{[^}}]*"({TOOL_NAME}|{VALIDATOR_NAME})"'.encode())
_REPORTS = {
    ".xml": re.compile(rb"<testsuites"),
    ".json": re.compile(rb'"format":"orefval-|"durationSeconds":[^,]*,'),
}


def looks_like_output(folder: Path) -> bool:
    """Good enough to leave a folder out of a copy. Deleting one takes more: see report/trees/writer.py."""
    is_marked = (folder / OUTPUT_MARK).exists() or (folder / JOURNAL).exists()
    return is_marked or _starts_with_a_match(folder / MANIFEST, _MANIFEST)


def looks_like_leftover(file: Path) -> bool:
    """A log or report of an earlier run. In a harness, each would cost a build and stop --resume."""
    if file.suffix == ".log" or file.name == "nohup.out":
        return file.is_file()
    return file.suffix in _REPORTS and _starts_with_a_match(file, _REPORTS[file.suffix])


def _starts_with_a_match(file: Path, pattern: re.Pattern[bytes]) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(pattern.search(stream.read(65_536)))
