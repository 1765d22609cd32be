"""These marks tell us what we, or Trio's oref-validator, wrote."""

import re
from pathlib import Path

from pytest_orefval.base.files import read_end

OUTPUT_MARK = ".orefval-output"
"""This is in every folder for reports that we created."""

JOURNAL = ".orefval-unfinished"
"""This is in an output tree until its manifest is written."""

SUPERSEDED = ".orefval-superseded"
"""A file with this suffix lies beside an output tree that a later run has set out to replace."""

MANIFEST = "manifest.json"

REPORT_MARK = b"\n<!-- pytest-orefval report, version 1 -->\n"
"""At the end of the Markdown and the page."""

LCOV_MARK = rb"\ATN:orefval\n"

TOOL_NAME = "pytest-orefval"
VALIDATOR_NAME = "oref-validator"

TREE_MANIFEST = rf'"tool"\s*:\s*{{[^}}]*"({TOOL_NAME}|{VALIDATOR_NAME})"'.encode()
_REPORTS = {
    ".lcov": LCOV_MARK,
    ".xml": rb"<testsuites",
    ".json": rb'"format":"orefval-|"durationSeconds":[^,]*,',
}
_OWN_REPORTS = {
    SUPERSEDED: b"",
    ".lcov": LCOV_MARK,
    ".xml": rb'\A(<\?xml[^>]*>\s*)?<testsuites(?s:.*)name="orefval',
    ".json": rb'\A\{\s*"format":\s*"orefval-(result|mismatches|latest-run)"',
    **dict.fromkeys((".md", ".markdown", ".htm", ".html"), re.escape(REPORT_MARK) + rb"\Z"),
}


def has_mark(file: Path, pattern: bytes) -> bool:
    """Say whether the pattern is found near the file's start or its end."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(re.search(pattern, stream.read(65_536) + b"\0" + read_end(stream, 4096)))


def looks_like_output(folder: Path) -> bool:
    """Good enough to leave a folder out of a copy. Emptying one takes more: see verdict/trees/writer.py."""
    is_marked = (folder / OUTPUT_MARK).exists() or (folder / JOURNAL).exists()
    return is_marked or has_mark(folder / MANIFEST, TREE_MANIFEST)


def is_our_report(file: Path) -> bool:
    """Tell by marks that no source or data of an algorithm has, so that it is safe anywhere in a revision."""
    return file.suffix in _OWN_REPORTS and has_mark(file, _OWN_REPORTS[file.suffix])


def looks_like_leftover(file: Path) -> bool:
    """A log or report of an earlier run. In a harness, each would cost a build and stop --resume."""
    if file.suffix == ".log" or file.name == "nohup.out":
        return file.is_file()
    return file.suffix in _REPORTS and has_mark(file, _REPORTS[file.suffix])
