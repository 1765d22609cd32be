"""An output folder holds health data, and so stays out of git."""

from pathlib import Path

from pytest_orefval.base.marks import OUTPUT_MARK


def open_output_folder(folder: Path) -> None:
    """Create it if need be. A folder that already holds the user's files does not become ours."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / OUTPUT_MARK).write_text("Reports written by pytest-orefval. They hold health data.\n")
        (folder / ".gitignore").write_text("*\n")
