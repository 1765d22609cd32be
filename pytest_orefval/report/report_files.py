"""The Markdown and HTML files that the user asked for. At no time may one show another run's verdict."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_stream, lies_in, read_end, replacing
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.findings import Findings
from pytest_orefval.verdict.outputs import open_output_folder

_MARK = b"\n<!-- pytest-orefval report, version 1 -->\n"
_SUFFIXES = (".md", ".markdown", ".html", ".htm")
_NO_VERDICT = "No verdict: the run did not finish, or compared nothing. Its log says why."


@dataclass(frozen=True)
class ReportFiles:
    markdown: Path | None = None
    html: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return list(filter(None, (self.markdown, self.html)))

    def withdraw(self) -> None:
        """Void earlier reports of ours. It is safe before anything else is known of the run."""
        for file, text in self._without_verdict():
            if _is_ours(file):
                _write(file, text)

    def begin(self, others: Iterable[Path | None], output: Path | None = None) -> None:
        """Until `write`, each file says that there is no verdict. None may be or lie in one of `others`."""
        taken = list(filter(None, others))
        for file in self.paths:
            if objection := _objection(file, taken):
                raise OrefvalError(f"the report {file} {objection}. Name another file.")
            taken.append(file)
        for file, text in self._without_verdict():
            if output and file.absolute().is_relative_to(output.absolute()):
                with explaining_os_errors("use the output folder"):
                    open_output_folder(output)
            # A pipe must get one report only, and only a real report is worth another file's place.
            if not (is_stream(file) or _is_the_users(file)):
                _write(file, text)

    def write(self, review: Review, findings: Findings | None) -> None:
        if self.markdown:
            from pytest_orefval.report.markdown import render_markdown

            _write(self.markdown, render_markdown(review))
        if self.html:
            from pytest_orefval.report.page import render_page  # Jinja is slow to import.

            _write(self.html, render_page(review, findings))

    def _without_verdict(self) -> Iterator[tuple[Path, str]]:
        if self.markdown:
            yield self.markdown, f"## {_NO_VERDICT}\n"
        if self.html:
            yield self.html, f"<!doctype html>\n<title>No verdict</title>\n<h1>{_NO_VERDICT}</h1>\n"


def _objection(file: Path, taken: Iterable[Path]) -> str | None:
    if file.suffix.lower() == ".json":
        return "could overwrite a record or a result"
    if file.is_dir():
        return "is a folder"
    for other in taken:
        # The second test is for outputs that do not exist yet.
        if lies_in(file, other) or Path(os.path.realpath(file)).is_relative_to(os.path.realpath(other)):
            return f"would overwrite or lie in {other}"
    if _is_the_users(file) and file.suffix.lower() not in _SUFFIXES:
        return "would overwrite a file which is no report"
    return None


def _is_ours(file: Path) -> bool:
    if is_stream(file) or not file.exists():
        return False
    with explaining_os_errors("read an earlier report"), file.open("rb") as stream:
        return _MARK in read_end(stream)


def _is_the_users(file: Path) -> bool:
    return file.exists() and not is_stream(file) and file.stat().st_size > 0 and not _is_ours(file)


def _write(file: Path, text: str) -> None:
    with explaining_os_errors(f"write the report {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as stream:
            stream.write(text.encode(errors="backslashreplace") + _MARK)
