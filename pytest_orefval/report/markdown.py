"""The Markdown is a comment for a pull request. That is public, so it takes only what sections call so."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_orefval.base.section import Brief, Section, Text, for_public, pieces, plain
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.brief import brief_of
from pytest_orefval.report.review import Review
from pytest_orefval.report.sections import answer_sections, background_sections
from pytest_orefval.report.verdict_line import explanation
from pytest_orefval.verdict.decision import Verdict
from pytest_orefval.verdict.recorder import Recorder

_MOST_BYTES = 59_000
_BYTES_FOR_A_LIST = 4_500
_MOST_IN_A_LIST, _MOST_EXAMPLES = 30, 10
_ESCAPED_BAR = "\\|"
_CUT_SHORT = "The rest is too long for a comment. The log has it."


def render_markdown(review: Review, recorder: Recorder | None) -> str:
    sections, brief = (*answer_sections(review), *background_sections(review)), brief_of(review, recorder)
    word, why = review.verdict.word, marked_up(explanation(review, public=True))
    is_brief = review.evidence.is_review or review.verdict in (Verdict.WORSE, Verdict.NO_HARM_FOUND)
    blocks = [
        f"### {word}: {marked_up(brief.title)}" if is_brief else f"## {word}: {why}",
        *brief_blocks(brief),
        *([f"{word}: {why}"] if is_brief else []),
        *_about_the_sides(review),
        *(block for section in sections if section.is_public for block in _blocks(section)),
    ]
    kept, room = [], _MOST_BYTES
    for block in blocks:
        if (room := room - len(block.encode(errors="backslashreplace")) - 2) < 0:
            kept.append(_CUT_SHORT)
            break
        kept.append(block)
    return "\n\n".join([*kept, "</details>\n"])


def brief_blocks(brief: Brief) -> Iterator[str]:
    """They follow its title. The rest of the comment is folded, and must end with `</details>`."""
    rows = [
        f"| {label} | {marked_up(for_public(text)).replace('|', _ESCAPED_BAR)} |"
        for label, text in brief.rows.items()
    ]
    if rows:
        yield "\n".join(["| | |", "|---|---|", *rows])
    yield from (f"{marked_up(words)}: {code(for_public(command))}" for words, command in brief.steps)
    yield "<details><summary>The evidence</summary>"


def _about_the_sides(review: Review) -> Iterator[str]:
    a, b = review.result.sides
    text = f"A is {_side(a)} and B is {_side(b)}."
    is_one = a.commit == b.commit != "unknown" and not (a.is_dirty or b.is_dirty)
    if is_one and ((a.worker, a.sources) == (b.worker, b.sources) or not a.worker):
        text += " **They are the same revision.**"
    if a.runtime and b.runtime:
        text += f" A runs on {code(a.runtime)} and B on {code(b.runtime)}."
    if warnings := review.result.warnings:
        text += f" The log has {counted(len(warnings), 'warning')}."
    yield text


def _blocks(section: Section) -> list[str]:
    blocks = [
        *(code(plain(text), 1000) for text in map(for_public, section.counts) if text),
        marked_up(section.headline),
        _table(section) if section.columns else _list([row.line for row in section.rows]),
        _list(section.examples, _MOST_EXAMPLES),
        _list(section.notes),
    ]
    heading = f"### {section.title[0].upper()}{section.title[1:]}"
    return [heading, *filter(None, blocks)] if any(blocks) else []


def _list(texts: Sequence[Text], most: int = _MOST_IN_A_LIST) -> str:
    public = list(filter(None, map(for_public, texts)))
    return bullets("", map(marked_up, public), len(public), most)


def _table(section: Section) -> str:
    """A column with nothing for the public is left out."""
    if not section.rows:
        return ""
    rows = [
        [str(cell) if isinstance(cell, int) else marked_up(for_public(cell)) for cell in row.cells]
        for row in section.rows[:_MOST_IN_A_LIST]
    ]
    shown = [n for n in range(len(section.columns)) if any(row[n] for row in rows)]
    rule = ["--:" if isinstance(cell, int) else "---" for cell in section.rows[0].cells]
    head, line, *body = (
        "| " + " | ".join(row[n].replace("|", "\\|") for n in shown) + " |"
        for row in (section.columns, rule, *rows)
    )
    body = _within_bytes(body, _MOST_IN_A_LIST)
    more = [f"\nand {len(section.rows) - len(body)} more"] if len(body) < len(section.rows) else []
    return "\n".join([head, line, *body, *more])


def marked_up(text: str) -> str:
    return "".join(code(piece, 1000) if is_quoted else piece for piece, is_quoted in pieces(text))


def code(text: str, width: int = 200) -> str:
    """In a code span, text is no markup, link or mention."""
    text = shorten(printable(text), width)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _side(side: SideReport) -> str:
    if side.commit.startswith("dir:") or not side.worker:
        # The name of a folder or a tree says where somebody keeps their files.
        return code(side.commit[:16]) + (" with uncommitted work" if side.is_dirty else "")
    return code(side.revision) + ("" if side.commit in side.revision else f" at {code(side.commit[:12])}")


def bullets(heading: str, entries: Iterable[str], total: int, most: int = _MOST_IN_A_LIST) -> str:
    lines = _within_bytes((f"- {entry}" for entry in entries), most)
    if len(lines) < total:
        lines.append(f"- and {total - len(lines)} more")
    return "\n".join([f"### {heading}", "", *lines] if heading and lines else lines)


def _within_bytes(lines: Iterable[str], most: int) -> list[str]:
    kept: list[str] = []
    room = _BYTES_FOR_A_LIST
    for line in lines:
        if (room := room - len(line.encode(errors="backslashreplace")) - 1) < 0 or len(kept) == most:
            break
        kept.append(line)
    return kept
