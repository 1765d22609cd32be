"""The first thing that a run does: show the guard what it will write, and void the last verdict."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base import guard
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_stream, write_file
from pytest_orefval.base.guard import FileKind, Output
from pytest_orefval.base.marks import REPORT_MARK, has_mark
from pytest_orefval.base.options import Options
from pytest_orefval.base.output_folder import open_output_folder
from pytest_orefval.base.settings import RevisionCount, Settings, read_settings
from pytest_orefval.corpus.walk import walk
from pytest_orefval.coverage.lcov import void_lcov
from pytest_orefval.search.found_folder import FOUND, FOUND_FOLDER
from pytest_orefval.verdict.mismatches import MISMATCH_FILE
from pytest_orefval.verdict.trees.writer import TREE

RESULT_FILES = "result-*-vs-*.json"

_RESULT_FILE = FileKind("saved result", guard.our_format("orefval-result"), r"result-.*-vs-.*\.json")
_LATEST_RUN = "latest-run.json"
_NO_VERDICT = "No verdict: the run did not finish, or compared nothing. Its log says why."


class _LatestRun(msgspec.Struct, kw_only=True):
    format: str = "orefval-latest-run"
    version: int = 1
    result: str


def claim_outputs(
    options: Options,
    revisions: RevisionCount,
    *more: Output,
    inputs: Iterable[Path | None] = (),
    is_dry_run: bool = False,
    **fixed: Any,
) -> Settings:
    """Read the settings. Whatever is wrong with them, no earlier verdict outlasts the error.

    Only the guard's refusal comes first, and changes nothing.
    """
    try:
        settings, problem = read_settings(options, revisions, **fixed), None
    except OrefvalError as error:
        settings, problem = read_settings(options.naming_files(), None, **fixed), error
    outputs, linked = [*_outputs(settings), *more], set()
    if outputs[1:]:
        with suppress(OrefvalError):  # The run meets it again, and says so.
            linked = walk(settings.corpus).folders
    guard.check_outputs(outputs, settings, inputs, linked)
    if not is_dry_run:
        with explaining_os_errors("void the last verdict"):
            _void(settings, voids_results=settings.saves_result and revisions == 2)
    if problem:
        raise problem
    return settings


def saved_file(folder: Path, kind: str, names: Sequence[str]) -> Path:
    return folder / f"{kind}-{'-vs-'.join(names)}.json"


def saved_files(folder: Path, names: Sequence[str]) -> Iterator[Output]:
    yield Output("--orefval-output", saved_file(folder, "result", names), _RESULT_FILE)
    yield Output("--orefval-output", saved_file(folder, "mismatches", names), MISMATCH_FILE)
    yield Output(
        "--orefval-output",
        folder / _LATEST_RUN,
        FileKind("note of ours", guard.our_format("orefval-latest-run")),
    )


def note_latest_result(file: Path) -> None:
    """The results of other revisions stay in the folder, but `merge` must not take one for this run's."""
    note = file.with_name(_LATEST_RUN)
    if note.exists() or any(other != file for other in file.parent.glob(RESULT_FILES)):
        write_file(note, msgspec.json.encode(_LatestRun(result=file.name)))


def latest_results(folder: Path) -> list[Path]:
    files = sorted(folder.glob(RESULT_FILES))
    if not (folder / _LATEST_RUN).exists():
        return files
    with suppress(msgspec.DecodeError, UnicodeError):
        latest = msgspec.json.decode((folder / _LATEST_RUN).read_bytes(), type=_LatestRun).result
        return [file for file in files if file.name == latest]
    return []


def write_report(file: Path, text: str) -> None:
    write_file(file, text.encode(errors="backslashreplace") + REPORT_MARK)


def _outputs(settings: Settings) -> Iterator[Output]:
    yield Output("--orefval-cache", settings.cache, guard.FOLDER)
    for option, file, kind in (
        ("--junitxml", settings.junit, guard.JUNIT),
        ("--orefval-markdown", settings.markdown, guard.MARKDOWN),
        ("--orefval-html", settings.html, guard.PAGE),
    ):
        if file:
            yield Output(option, file, kind)
    yield from (Output("--orefval-output", tree, TREE) for tree in settings.trees)
    if settings.saves_result:
        yield Output("--orefval-output", settings.output, guard.FOLDER)
        yield from (
            [Output("--orefval-output", settings.output / FOUND, FOUND_FOLDER)]
            if "search" in settings.checks
            else ()
        )
        yield from saved_files(settings.output, settings.names) if settings.revisions else ()


def _void(settings: Settings, *, voids_results: bool) -> None:
    if voids_results:
        (result := saved_file(settings.output, "result", settings.names)).unlink(missing_ok=True)
        note_latest_result(result)
        void_lcov(settings.output)
    if settings.junit and guard.is_of_kind(settings.junit, guard.JUNIT):
        settings.junit.unlink()
    if settings.saves_result and any(file.is_relative_to(settings.output) for file in settings.reports):
        open_output_folder(settings.output)
    for file, kind, text in (
        (settings.markdown, guard.MARKDOWN, f"## {_NO_VERDICT}\n"),
        (settings.html, guard.PAGE, f"<!doctype html>\n<title>No verdict</title>\n<h1>{_NO_VERDICT}</h1>\n"),
    ):
        # A pipe must get one report only, and only a real report is worth another file's place.
        if (
            file
            and not is_stream(file)
            and (not file.exists() or not file.stat().st_size or has_mark(file, kind.ours))
        ):
            write_report(file, text)
