"""The first thing that a run does: show the guard what it will write, and void the last verdict."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base import guard
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_stream, write_file
from pytest_orefval.base.guard import FileKind, FolderKind, Output
from pytest_orefval.base.marks import REPORT_MARK, has_mark
from pytest_orefval.base.options import Options
from pytest_orefval.base.private import open_output_folder, write_private
from pytest_orefval.base.settings import REVIEW, TRIAL, RevisionCount, Settings, read_settings
from pytest_orefval.base.text import printable_lines, shorten
from pytest_orefval.checks.trial_files import TRACES_FILE, trial_outputs
from pytest_orefval.corpus.walk import walk
from pytest_orefval.coverage.lcov import void_lcov
from pytest_orefval.revisions.extent import CODE_SUFFIXES
from pytest_orefval.search.found_folder import FINDINGS, SYNTHETIC
from pytest_orefval.verdict.mismatches import MISMATCH_FILE
from pytest_orefval.verdict.trees.superseded import earlier_trees, mark_superseded
from pytest_orefval.verdict.trees.writer import TREE

RESULT_FILES = "result-*-vs-*.json"

_RESULT_FILE = FileKind("saved result", guard.our_format("orefval-result"), r"result-.*-vs-.*\.json")
_NOTE = FileKind("note of ours", guard.our_format("orefval-latest-run"))
_LATEST_RUN = "latest-run.json"
_REPORT_START = b"\n<!-- pytest-orefval report follows -->\n"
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
    """Read the settings. Whatever is wrong with them, no earlier verdict outlasts the error."""
    try:
        settings, problem = read_settings(options, revisions, **fixed), None
    except OrefvalError as error:
        settings, problem = read_settings(options.naming_files(), None, **fixed), error
    outputs, linked, inputs = (
        [*_outputs(settings, revisions), *more],
        set(),
        [*inputs, *settings.scenario_files, *settings.lenders],
    )
    if outputs[1:]:
        with suppress(OrefvalError):  # The run meets it again, and says so.
            linked = walk(settings.corpus).folders
    refused = guard.refusals(outputs, settings, inputs, linked)
    if not is_dry_run:
        # What is ours is voided whatever else is in its way, unless this very run would read it.
        verdicts = [*outputs, *(Output("", tree, TREE) for tree in earlier_trees(settings))]
        unread = [each for each in verdicts if not guard.is_read(each.path, settings, inputs, linked)]
        with explaining_os_errors("void the last verdict"):
            _void(unread, settings, refused)
    if problem and not (refused or is_dry_run):
        tell_cause(settings, problem)
    if cause := next(iter(refused.values()), problem):
        raise cause
    return settings


def tell_cause(settings: Settings, error: object) -> None:
    """Put the error that kept a run from replaying anything into the comment, without the user's paths."""
    names = {spec.text for spec in settings.revisions if not spec.folder}

    def public(word: re.Match[str]) -> str:
        text = word[0].rstrip(".,:;")
        is_source = text.endswith(CODE_SUFFIXES) and not text.startswith(("/", "~", "dir:", ".."))
        return (
            word[0] if text in names or is_source or text == "package.json" else "..." + word[0][len(text) :]
        )

    if settings.markdown and not is_stream(settings.markdown):
        cause = re.sub(r"""[^\s'"()]*(/|\.json)[^\s'"()]*""", public, printable_lines(str(error)))
        lines = "".join(f"    {shorten(line, 300)}\n" for line in cause.splitlines()[:40])
        with suppress(OrefvalError):  # The error itself matters more.
            write_markdown(
                settings.markdown,
                f"## No verdict: the run could not start\n\n{lines}\nMend that, and run it again.\n",
            )


def saved_file(folder: Path, kind: str, names: Sequence[str]) -> Path:
    return folder / f"{kind}-{'-vs-'.join(names)}.json"


def saved_files(folder: Path, names: Sequence[str]) -> Iterator[Output]:
    yield Output("--orefval-output", saved_file(folder, "result", names), _RESULT_FILE)
    yield Output("--orefval-output", saved_file(folder, "mismatches", names), MISMATCH_FILE)
    yield Output("--orefval-output", folder / _LATEST_RUN, _NOTE)


def note_latest_result(file: Path) -> None:
    """The results of other revisions stay in the folder, but `merge` must not take one for this run's."""
    note = file.with_name(_LATEST_RUN)
    if note.exists() or any(other != file for other in file.parent.glob(RESULT_FILES)):
        write_private(note, msgspec.json.encode(_LatestRun(result=file.name)))


def latest_results(folder: Path) -> list[Path]:
    files = sorted(folder.glob(RESULT_FILES))
    if not (folder / _LATEST_RUN).exists():
        return files
    with suppress(msgspec.DecodeError, UnicodeError):
        latest = msgspec.json.decode((folder / _LATEST_RUN).read_bytes(), type=_LatestRun).result
        return [file for file in files if file.name == latest]
    return []


def write_markdown(file: Path, text: str) -> None:
    others = b""
    if guard.is_step_summary(file) and file.is_file() and not is_stream(file):
        with explaining_os_errors(f"read {file}"):
            others = file.read_bytes()
        if _REPORT_START in others or not others.endswith(REPORT_MARK):
            others = re.sub(b"(?s)%b.*?%b" % (_REPORT_START, REPORT_MARK), b"", others)
        else:
            others = b""
    write_file(file, (others and others + _REPORT_START) + _marked(text))


def write_page(file: Path, text: str) -> None:
    write_private(file, _marked(text))


def _marked(text: str) -> bytes:
    return text.encode(errors="backslashreplace") + REPORT_MARK


def _outputs(settings: Settings, revisions: RevisionCount) -> Iterator[Output]:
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
        for check, folder in (("search", FINDINGS), (REVIEW, SYNTHETIC)):
            if check in settings.checks:
                yield Output("--orefval-output", settings.output / folder.name, folder.kind)
        yield from trial_outputs(settings.output) if TRIAL in settings.checks else ()
        yield from saved_files(settings.output, settings.names) if revisions else ()


def _void(outputs: Sequence[Output], settings: Settings, refused: Collection[Output]) -> None:
    """After a refusal, nothing is created, and nothing is touched that we did not write."""
    is_in_output = any(file.is_relative_to(settings.output) for file in (*settings.reports, *settings.trees))
    if settings.saves_result and is_in_output and not refused:
        open_output_folder(settings.output)
    for _, path, kind in outputs:
        if kind == TREE:
            mark_superseded(path)
        # A pipe must get one report only.
        if isinstance(kind, FolderKind) or is_stream(path) or (refused and not has_mark(path, kind.ours)):
            continue
        if kind in (guard.JUNIT, _RESULT_FILE, TRACES_FILE):
            path.unlink(missing_ok=True)
        elif kind == guard.MARKDOWN:
            write_markdown(path, f"## {_NO_VERDICT}\n")
        elif kind == guard.PAGE:
            write_file(path, _marked(f"<!doctype html>\n<title>No verdict</title>\n<h1>{_NO_VERDICT}</h1>\n"))
    results = [each.path for each in outputs if each.kind == _RESULT_FILE]
    if results and not any(each.kind == _NOTE for each in refused):
        note_latest_result(results[0])
        void_lcov(results[0].parent)
