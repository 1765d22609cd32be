"""This module finds the lines of a source file that can run, without its comments and its layout."""

import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, cast

MOST_BYTES = 1 << 20
MOST_IN_A_LINE = 5_000

# Runtimes disagree on which branch these belong to, and they do nothing themselves.
_PUNCTUATION = frozenset("{})];,")
_OPENING, _CLOSING = frozenset("{(["), frozenset("})]")
_PART = re.compile(r"[][(){};,]|[^][(){};,\s]+")
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER)


class UnmeasurableError(Exception):
    """Its text says what kind of file it is."""


class Token(NamedTuple):
    """A token that spans lines has one of these for each line."""

    start: int
    end: int
    """These two count the file's bytes."""
    columns: tuple[int, int]
    """These count the line's characters."""


class CodeLine(NamedTuple):
    number: int
    meaning: tuple[object, ...]
    """This is equal for lines that differ only in spacing and comments. It includes the depth of nesting."""
    tokens: list[Token]

    @property
    def depth(self) -> int:
        return cast(int, self.meaning[0])


class Source(NamedTuple):
    text: list[str]
    """This has every line."""
    code: list[CodeLine]


class _Word(NamedTuple):
    start: int
    text: str
    depth: int
    runs: bool


@lru_cache(maxsize=64)  # A search reads the files, and then the count of changed lines does.
def read_source(name: str, content: bytes) -> Source:
    if len(content) > MOST_BYTES:
        raise UnmeasurableError(f"larger than {MOST_BYTES >> 20} MiB")
    try:
        text = re.sub(r"\r(?!\n)", "\n", content.decode("utf-8-sig"))
    except UnicodeError:
        raise UnmeasurableError("not UTF-8") from None
    lines = text.split("\n")
    if max(map(len, lines)) > MOST_IN_A_LINE:
        raise UnmeasurableError("minified")
    starts, byte_starts = [0], [len(content) - len(text.encode())]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
        byte_starts.append(byte_starts[-1] + len(line.encode()) + 1)

    found: dict[int, tuple[list[object], list[Token]]] = {}
    for start, word, depth, runs in (
        _python_words(text, starts) if name.endswith(".py") else _words(name, text)
    ):
        first = bisect_right(starts, start) - 1
        column = start - starts[first]
        for row, part in enumerate(word.split("\n"), first):
            meaning, tokens = found.setdefault(row, ([depth], []))
            meaning.append(part := part.removesuffix("\r"))
            if runs:
                at = byte_starts[row] + len(lines[row][:column].encode())
                tokens.append(Token(at, at + max(1, len(part.encode())), (column, column + len(part))))
            column = 0
    code = [CodeLine(row + 1, tuple(meaning), tokens) for row, (meaning, tokens) in found.items() if tokens]
    return Source([line.removesuffix("\r") for line in lines], code)


def _python_words(text: str, starts: list[int]) -> Iterator[_Word]:
    """Pygments will not do: it takes any triple-quoted string that starts a line for a docstring."""
    depth = 0
    statement: list[tokenize.TokenInfo] = []
    try:
        for token in tokenize.generate_tokens(io.StringIO(text, newline="\n").readline):
            if token.type in (tokenize.INDENT, tokenize.DEDENT):
                depth += 1 if token.type == tokenize.INDENT else -1
            elif token.type == tokenize.NEWLINE:
                is_docstring = all(re.match(r"""[rRuU]?['"]""", each.string) for each in statement)
                for each in () if is_docstring else statement:
                    start, end = (starts[row - 1] + column for row, column in (each.start, each.end))
                    runs = each.type != tokenize.OP or each.string not in _PUNCTUATION - {"{"}
                    yield _Word(start, text[start:end], depth, runs)
                statement = []
            elif token.type not in _LAYOUT:
                statement.append(token)
    except (SyntaxError, tokenize.TokenError):
        raise UnmeasurableError("not Python that we can read") from None


def _words(name: str, text: str) -> Iterator[_Word]:
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
    from pygments.token import Comment, String, is_token_subtype

    # Asking by file name loads every plugin of Pygments.
    language = "swift" if name.endswith(".swift") else "js" if name.endswith((".js", ".cjs")) else None
    lexer = find_lexer_class_by_name(language) if language else find_lexer_class_for_filename(name)
    depth = 0
    for start, kind, word in (lexer or find_lexer_class_by_name("text"))().get_tokens_unprocessed(text):
        if is_token_subtype(kind, String) and word:
            yield _Word(start, word, depth, True)
        elif word.strip() and (
            not is_token_subtype(kind, Comment) or is_token_subtype(kind, Comment.Preproc)
        ):
            for part in _PART.finditer(word):
                depth -= part[0] in _CLOSING
                yield _Word(start + part.start(), part[0], depth, part[0] not in _PUNCTUATION)
                depth += part[0] in _OPENING
