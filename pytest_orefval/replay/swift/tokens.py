"""This module cuts a Swift file into tokens, with their places in bytes and with brackets paired.

Pygments will not do here: it does not know raw strings, and splits operators without regard to their meaning.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

OPENERS = {"(": ")", "[": "]", "{": "}"}
STRING = '"'
"""It stands for the text of a string, up to its end or to an interpolation."""

_TOKEN = re.compile(
    r"""(?P<space>(?:[\s\0]+|//[^\r\n]*)*)
    (?P<token>/\*|\#*"(?:"")?|`[^`\n]+`|[\#@]?[\w$\x80-\xff]+|\?\?|\.\.[.<]|(?:[-+*%<>=!&|^~]|/(?![/*]))+|.|\Z)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_BOM = "\xef\xbb\xbf"
_JOINS_LINES = re.compile(r"[-+*/%<>=&|^~.,:]|\?\?|!=|(as|is)$")


class SourceError(Exception):
    """We cannot follow this file, or it is not the text that was compiled."""


class Tokens:
    def __init__(self, content: bytes) -> None:
        self.text: list[str] = []
        """An empty one is at the end, which is thus also the one before the first."""
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.opens_line: list[bool] = []
        self.closer: dict[int, int] = {}
        self._read(content.decode("latin-1"))  # One character for each byte.

    def siblings(self, first: int) -> Iterator[int]:
        """Go from `first` to the end of the brackets around it, with only the opener of any within."""
        while self.text[first] not in (")", "]", "}", ""):
            yield first
            first = self.after(first)

    def find(self, token: str, first: int, end: int | None = None) -> list[int]:
        """Look only among the siblings."""
        siblings = takewhile(lambda each: end is None or each < end, self.siblings(first))
        return [each for each in siblings if self.text[each] == token]

    def after(self, index: int) -> int:
        return self.closer.get(index, index) + 1

    def end_of_brackets(self, index: int) -> int:
        return max(map(self.after, self.siblings(index)), default=index)

    def end_of_statement(self, index: int) -> int:
        for each in self.siblings(index + 1):
            goes_on = self._joins_lines(each) or self._joins_lines(each - 1) or self.text[each] == "{"
            if self.text[each] == ";" or (self.opens_line[each] and not goes_on):
                return each
        return self.end_of_brackets(index)

    def start_of_statement(self, index: int) -> int:
        """It may lie outside the round or square brackets around `index`."""
        while self.text[index - 1] not in "{};" and (
            not self.opens_line[index]
            or self._joins_lines(index)
            or self._joins_lines(index - 1)
            or self.text[index - 1] in "(["
            or self.text[index] in ")]"
        ):
            index -= 1
        return index

    def touches_previous(self, index: int) -> bool:
        return self.starts[index] == self.ends[index - 1]

    def is_ternary(self, index: int) -> bool:
        return self.text[index] == "?" and not self.touches_previous(index)

    def is_label(self, index: int) -> bool:
        return self.text[index + 1] == ":" and self.text[index - 1] in ("(", "[", ",")

    def keyword(self, index: int) -> str:
        """Return the token, unless it only names a member or an argument."""
        if self.text[index - 1] == "." or self.is_label(index):
            return ""
        return self.text[index]

    def _joins_lines(self, index: int) -> bool:
        return self.is_ternary(index) or bool(_JOINS_LINES.match(self.text[index]))

    def _read(self, source: str) -> None:
        place = len(_BOM) if source.startswith(_BOM) else 0
        # Each open bracket, and for an interpolation the quotes that began its string.
        pending: list[tuple[int, str]] = []
        while match := _TOKEN.match(source, place):
            token, (start, place), opens_line = match["token"], match.span("token"), "\n" in match["space"]
            if token == "/*":
                place = _end_of_comment(source, start)
                continue
            quotes = token if token.endswith('"') else ""
            if not quotes:
                self._add(token, start, place, opens_line=opens_line)
            if token in OPENERS:
                pending.append((len(self.text) - 1, ""))
            elif token in OPENERS.values():
                if not pending or OPENERS[self.text[pending[-1][0]]] != token:
                    raise SourceError("a bracket is not opened")
                opener, quotes = pending.pop()
                self.closer[opener], start, opens_line = len(self.text) - 1, place, False
            elif not token:
                break
            if quotes:
                if not (rest := _rest_of_string(quotes).match(source, place)):
                    raise SourceError("a string is not closed")
                place, is_interpolated = rest.end(), bool(rest["interpolation"])
                self._add(STRING, start, place - is_interpolated, opens_line=opens_line)
                if is_interpolated:
                    self._add("(", place - 1, place, opens_line=False)
                    pending.append((len(self.text) - 1, quotes))
        if pending:
            raise SourceError("a bracket is not closed")

    def _add(self, token: str, start: int, end: int, *, opens_line: bool) -> None:
        self.text.append(token)
        self.starts.append(start)
        self.ends.append(end)
        self.opens_line.append(opens_line)


@cache
def _rest_of_string(quotes: str) -> re.Pattern[str]:
    escape, ending = r"\\" + quotes.rstrip('"'), quotes[::-1]
    text = rf"(?:{escape}[^(]|(?!{escape}|{ending}).)*+"
    return re.compile(rf"{text}(?:{ending}|(?P<interpolation>{escape}\())", re.DOTALL)


def _end_of_comment(source: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise SourceError("a comment is not closed")
