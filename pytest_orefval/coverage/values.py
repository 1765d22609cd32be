"""This module finds the changed values: numbers, truth values, comparisons and arithmetic.

Such a line runs in the same way before and after, so only a differing answer shows that it was tested.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from fractions import Fraction
from itertools import groupby, zip_longest
from typing import NamedTuple

from pytest_orefval.coverage.changes import Change
from pytest_orefval.coverage.code_lines import CodeLine, Source

NUMBER, TRUTH, OPERATOR, NAME = _SHAPES = "number", "truth", "operator", "name"

_WORD = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>0[xXoObB][\da-fA-F_]{1,40}|(?:\d[\d_]{0,40})?\.?\d[\d_]{0,40}(?:[eE][-+]?\d{1,3})?)"
    r"(?:\.(?![\w.])|n\b)?"
    r"|(?P<truth>(?:[tT]rue|[fF]alse)\b)"
    r"|(?P<other>=>|->)"
    r"|(?P<operator>[!=]==?|[<>]=?|\.\.[.<]|\+\+|--|(?:\*\*|//|[-+*/%])=?|!|(?:is not|is|not)\b)"
    r"|(?P<name>[\w$]+)"
    r"|\S"
)
# Pygments takes some of Swift's operators apart.
_INSIDE_AN_OPERATOR = re.compile(r"(?<=[=.!<>]) (?=[=.<])")
_SPELLINGS = {"===": "==", "is": "==", "!==": "!=", "is not": "!=", "not": "!"}
_MIRRORED: dict[object, str] = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_SUMS, _PRODUCTS = ("+", "-"), ("*", "/", "//", "%", "**")
_KEYWORDS = {"if", "else", "elif", "guard", "while", "for", "return", "case", "and", "or", "in"}
_MOST_WORDS, _LEAST_CONTEXT, _LONGEST_OPERAND = 600, 4, 30


class Word(NamedTuple):
    shape: str
    value: object
    """This is equal for all spellings of one value."""
    line: int


class ChangedValue(NamedTuple):
    old: Sequence[Word]
    new: Sequence[Word]
    lines: tuple[int, int]
    """It is on these lines of A and B."""


def words_of(lines: Sequence[CodeLine]) -> list[Word]:
    words: list[Word] = []
    for line in lines:
        text = _INSIDE_AN_OPERATOR.sub("", " ".join(map(str, line.meaning[1:])))
        for found in _WORD.finditer(text):
            kind, spelling = found.lastgroup, found[0]
            if kind == NUMBER:
                _add_number(words, Word(NUMBER, _number(found[NUMBER]), line.number))
            elif spelling in ("++", "--"):
                words += [Word(OPERATOR, f"{spelling[0]}=", line.number), Word(NUMBER, 1, line.number)]
            elif kind in _SHAPES and spelling not in _KEYWORDS:
                words.append(Word(str(kind), _SPELLINGS.get(spelling, spelling), line.number))
            elif spelling not in ";,":
                words.append(Word(kind if kind == "text" else spelling, spelling, line.number))
    return _with_sums(words)


def _number(spelling: str) -> Fraction | str:
    digits = spelling.replace("_", "")
    try:
        return Fraction(int(digits, 0) if digits[1:2].lower() in ("x", "o", "b") else digits)
    except ValueError:
        return spelling


def _add_number(words: list[Word], number: Word) -> None:
    """`60 * 60` is another spelling of 3600."""
    before, left, operator = [None, None, None, *(each.value for each in words[-3:])][-3:]
    is_product = operator in ("*", "/") and before not in ("/", "//", "%", "**")
    if is_product and isinstance(left, Fraction) and isinstance(number.value, Fraction) and number.value:
        words[-2:] = [number._replace(value=left * number.value if operator == "*" else left / number.value)]
    else:
        words.append(number)


def _with_sums(words: Sequence[Word]) -> list[Word]:
    """`60 + 30` is another spelling of 90, unless an operator beside it takes one of the numbers."""
    summed: list[Word] = []
    for word, after in zip_longest(words, words[1:]):
        if word.shape != NUMBER:
            summed.append(word)
            continue
        before, left, operator = [None, None, None, *(each.value for each in summed[-3:])][-3:]
        is_free = before not in (*_SUMS, *_PRODUCTS, "!") and not (after and after.value in _PRODUCTS)
        if is_free and operator in _SUMS and isinstance(left, Fraction) and isinstance(word.value, Fraction):
            summed[-2:] = [word._replace(value=left + word.value if operator == "+" else left - word.value)]
        else:
            summed.append(word)
    return summed


def changed_values(changes: Sequence[Change], old: Source, new: Source) -> list[ChangedValue]:
    constants: list[Mapping[object, Word]] = []
    found: list[ChangedValue] = []
    for removed, added in _counterparts(changes):
        before, after = words_of(removed), words_of(added)
        if max(len(before), len(after)) <= _MOST_WORDS or _shapes(before) == _shapes(after):
            constants = constants or [_constants(old), _constants(new)]
            found += _differing_values(before, after, constants)
    return list({each.lines: each for each in reversed(found)}.values())[::-1]


def _counterparts(changes: Sequence[Change]) -> Iterator[tuple[Sequence[CodeLine], Sequence[CodeLine]]]:
    """Yield the old and the new form of each thing, though it may have moved or be broken up anew."""
    moved = Counter(old.meaning[1:] for old, _, _ in changes if old) & Counter(
        new.meaning[1:] for _, new, _ in changes if new
    )
    left: dict[tuple[object, ...], CodeLine] = {}
    for old, _, _ in changes:
        if old and old.meaning[1:] not in moved:
            left.setdefault(_without_values(old), old)
    taken: set[int] = set()
    for _, new, _ in changes:
        if new and new.meaning[1:] not in moved and (old := left.pop(_without_values(new), None)):
            taken |= {id(old), id(new)}
            yield [old], [new]
    for _, block in groupby(changes, key=lambda each: each.block):
        removed, added = (
            sorted(line for line in side if line and id(line) not in taken and line.meaning[1:] not in moved)
            for side in zip(*(each[:2] for each in block), strict=True)
        )
        if len(removed) == len(added):
            yield from (([old], [new]) for old, new in zip(removed, added, strict=True))
        elif removed and added:
            yield removed, added


def _without_values(line: CodeLine) -> tuple[object, ...]:
    return tuple(word.value for word in words_of([line]) if not _is_value(word))


def _is_value(word: Word) -> bool:
    return word.shape in (NUMBER, TRUTH, OPERATOR)


def _shapes(words: Sequence[Word]) -> list[str]:
    return [word.shape for word in words]


def _differing_values(
    old: Sequence[Word], new: Sequence[Word], constants: Sequence[Mapping[object, Word]]
) -> Iterator[ChangedValue]:
    """Names count as alike, so that a renaming hides no value."""
    if _is_mirrored(old, new):
        return
    steps = (
        [("equal", 0, len(old), 0, len(new))]
        if _shapes(old) == _shapes(new)
        else SequenceMatcher(None, _shapes(old), _shapes(new), autojunk=False).get_opcodes()
    )
    alike = [end - start if tag == "equal" else 0 for tag, start, end, _, _ in steps]
    for number, (tag, a_start, a_end, b_start, b_end) in enumerate(steps):
        removed, added = old[a_start:a_end], new[b_start:b_end]
        # In code that is written anew, a few words match by chance.
        if sum(alike[max(0, number - 1) : number + 2]) < min(_LEAST_CONTEXT, len(old) - 1, len(new) - 1):
            continue
        if tag == "equal":
            for a, b in zip(removed, added, strict=True):
                if _is_value(a) and a.value != b.value:
                    yield ChangedValue([a], [b], (a.line, b.line))
            continue
        # A number may have been given a name, or have lost it.
        removed, added = (
            [known.get(word.value, word) if len(removed) == len(added) else word for word in words]
            for words, known in zip((removed, added), constants, strict=True)
        )
        are_values = all(_is_value(word) or word.value == "=" for word in (*removed, *added))
        if are_values and [word.value for word in removed] != [word.value for word in added]:
            lines = old[min(a_start, len(old) - 1)].line, new[min(b_start, len(new) - 1)].line
            yield ChangedValue(removed, added, lines)


def _is_mirrored(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """`a < b` has become `b > a`, and nothing else has changed."""
    a, b = ([word.value for word in words] for words in (old, new))
    signs = ([n for n, value in enumerate(values) if value in _MIRRORED] for values in (a, b))
    for sign, moved in zip(*signs, strict=False):
        for start in range(max(0, sign - _LONGEST_OPERAND), min(sign, moved)):
            end = sign + 1 + moved - start
            if (mirrored := [*a[sign + 1 : end], _MIRRORED[a[sign]], *a[start:sign]]) == b[start:end]:
                a[start:end] = mirrored
                break
    return a == b


def _constants(source: Source) -> dict[object, Word]:
    """These names are set once, to a number or a truth value."""
    settings: dict[object, list[Sequence[Word]]] = {}
    for line in source.code:
        if name := defined_by(words := words_of([line])):
            settings.setdefault(name, []).append(words)
    return {
        name: words[-1]
        for name, (words, *others) in settings.items()
        if not others and _is_value(words[-1]) and words[-2].value == "="
    }


def defined_by(words: Sequence[Word]) -> str | None:
    """Return the name that a line such as `static let most: Int = 3` gives a value."""
    values = [word.value for word in words]
    head = values[: values.index("=")] if "=" in values else []
    head = head[: head.index(":")] if ":" in head else head
    is_plain = head and all(word.shape == NAME for word in words[: len(head)])
    return str(head[-1]) if is_plain else None


def constant_around(source: Source, number: int) -> str | None:
    """If the line is part of a module's constant, which runs as the module loads, return its name."""
    above = [line for line in source.code if line.number <= number]
    first = next((n for n in reversed(range(len(above))) if not above[n].depth), None)
    if first is None or any(
        {"function", "=>", "lambda"}.intersection(each.meaning) for each in above[first:]
    ):
        return None
    return defined_by(words_of([above[first]]))


def lines_naming(name: str, source: Source) -> Iterator[CodeLine]:
    """Yield the lines inside functions that have the name."""
    return (line for line in source.code if line.depth and name in line.meaning)
