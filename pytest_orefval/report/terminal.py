"""The summary of a comparison is lines of text. The nearer the end, the more they matter."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from pytest_orefval.base.section import Brief, Section, Text, for_user, plain
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.brief import brief_of
from pytest_orefval.report.examples import example_lines
from pytest_orefval.report.rerun import worst_record
from pytest_orefval.report.review import Review
from pytest_orefval.report.sections import answer_sections, background_sections
from pytest_orefval.verdict.recorder import Recorder

_MOST_LINES, _MOST_LINES_IF_VERBOSE = 10, 200
# With every check on, the answer then still fits in 40 lines.
_MOST_ROWS_IN_THE_ANSWER, _MOST_ROWS_UNDER_A_HEADLINE = 2, 4


def side_lines(sides: Sequence[SideReport]) -> Iterator[str]:
    for letter, side in zip(("A  ", "B  ") if sides[1:] else ("",), sides, strict=True):
        runtime = f" ({side.runtime})" if side.runtime else ""
        worker = f"  worker: {side.worker}{runtime}" if side.worker else ""
        yield printable(f"{letter}{side.revision}  {side.description}{worker}")


def warning_lines(warnings: Iterable[str]) -> Iterator[str]:
    return (f"warning: {printable(warning)}" for warning in warnings)


def summary_lines(
    review: Review, recorder: Recorder | None, settings: Settings, *, verbose: bool = False
) -> Iterator[str]:
    """The verdict line is to follow these."""
    result, answer = review.result, answer_sections(review)
    most = _MOST_LINES_IF_VERBOSE if verbose else _MOST_LINES
    yield from side_lines(result.sides)
    yield from warning_lines(result.warnings)
    for section in reversed(background_sections(review)):
        yield from _head(section)
        yield from _body(
            section.title, [[row.line for row in section.rows], section.examples, section.notes], most
        )
    if recorder and (shown := review.examples[: settings.examples]):
        yield from ("", f"worst {counted(len(shown), 'example')}:")
        for outcome in shown:
            yield ""
            masked = result.masks.get(outcome.function, ())
            yield from example_lines(recorder.judgement(outcome), masked, brief=not verbose)
    for section in reversed(answer):
        rows = [row.line for row in section.rows]
        if len(rows) <= _room_for_rows(section) and not any(for_user(each).details for each in rows):
            rows = []
        examples = section.examples if settings.examples else ()
        yield from _body(f"{section.title}, in detail", [rows, examples, section.notes], most)
    yield from _report_lines(review, recorder, settings)
    yield ""
    for section in answer:
        yield from _head(section)
        room = _room_for_rows(section)
        lines = [f"  {shorten(plain(for_user(row.line).text), 120)}" for row in section.rows[:room]]
        if more := len(section.rows[room:]):
            lines[-1] += f"   (and {more} more above)"
        yield from lines
    yield from _worst_lines(review)
    if review.evidence.is_review:
        yield from brief_lines(brief_of(review, recorder), review.verdict.word)


def brief_lines(brief: Brief, word: str) -> Iterator[str]:
    # Programs look for a line that starts with the verdict's word, and there must be only one.
    yield from ("", f"  {word}: {plain(brief.title)}")
    for label, text in brief.rows.items():
        head = f"    {label:14}"
        yield from wrap(
            plain(for_user(text).text),
            110,
            initial_indent=head,
            subsequent_indent=" " * len(head),
            break_long_words=False,
            break_on_hyphens=False,
        )
    for words, command in brief.steps:
        yield f"  {plain(words)}: {printable(for_user(command).text)}"
    yield ""


def _room_for_rows(section: Section) -> int:
    return _MOST_ROWS_UNDER_A_HEADLINE if section.headline else _MOST_ROWS_IN_THE_ANSWER


def _head(section: Section) -> Iterator[str]:
    yield from (plain(for_user(line).text) for line in section.counts)
    if section.headline:
        yield plain(f"{section.title}: {section.headline}")


def _body(heading: str, lists: Sequence[Sequence[Text]], most: int) -> Iterator[str]:
    if any(lists):
        yield from ("", f"{heading}:")
    for texts in lists:
        for entry in map(for_user, texts[:most]):
            yield f"  {plain(entry.text)}"
            yield from (f"      {plain(line)}" for line in entry.details)
        if more := len(texts[most:]):
            yield f"  and {more} more" + (" (see -v)" if most == _MOST_LINES else "")


def _worst_lines(review: Review) -> Iterator[str]:
    if worst := worst_record(review):
        yield from ("", f"worst {review.result.noun}: {worst.name}", f"  {shorten(worst.why, 158)}")
        if review.result.rerun.options:
            yours = ", with your repository and build options added" if review.result.rerun.is_partial else ""
            # It stays on one line, however long: a continued line does not survive every log viewer.
            yield from (f"to rerun it{yours}:", f"  {worst.command}")


def _report_lines(review: Review, recorder: Recorder | None, settings: Settings) -> Iterator[str]:
    lines = []
    if recorder and recorder.mismatch_file:
        lines.append(f"every mismatch, with both sides in full: {_from_here(recorder.mismatch_file)}")
    if recorder and settings.trees:
        state = " (unfinished)" if review.decision.missing or review.result.error else ""
        lines.append(f"output trees{state}: {'  '.join(map(_from_here, settings.trees))}")
    for name, check in review.result.checks.items():
        if folder := check.folder_of_inputs():
            lines.append(f"records that {name} found: {_from_here(folder)}")
    lines += (f"report: {_from_here(file)}" for file in (*settings.reports, settings.junit) if file)
    yield from ["", *lines] if lines else ()


def _from_here(path: Path) -> str:
    return printable(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
