"""This module locates the files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent

WORKERS = _PACKAGE / "workers"

# The wheel carries the repository's top-level fixtures/ inside the package.
FIXTURES = _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent / "fixtures"

SAMPLE_MARK = ".orefval-sample"
"""Every revision of the sample algorithm has this file, so that a verdict on it can say what it is."""
