"""A vocabulary holds the names and numbers in a revision, since a new setting is in no old record."""

import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.settings import Value, tidy
from pytest_orefval.oref.trio_types import KNOWN_KEYS

_MOST_FIELDS, _MOST_EXAMPLES, _LARGEST_NUMBER = 60, 6, 2000

_COMMENT = re.compile(r"(?m)(?:^|\s)(?://|# ).*|/\*(?s:.{0,5000}?)\*/")
_NAME = re.compile(r"\w+")
_NUMBER = re.compile(r"(?<![\w.])\d{0,6}\.?\d{1,6}(?![\w.])")
_LITERAL = r"""(true|false|True|False|-?\d{1,6}(?:\.\d{1,6})?\b|"[\w /-]{1,40}"|'[\w /-]{1,40}')"""
_READING = re.compile(
    r"""(?i)\b\w{0,20}?(profile|preferences|meal|autosens|glucose|variables)(?:_?(?:data|status))?["'\]]{0,2}\??"""
    r"""(?:\.get\(["']|\[["']|\.)([a-z]\w{2,60})\b(?!\()["'\]]{0,2}"""
)
_HOLDERS = {Part.PREFERENCES: Part.PROFILE, "variables": Part.VARIABLES}
_COMPARED = re.compile(rf"\s*(?:[!=]==?|[<>]=?|\?\?|\|\||,)\s*{_LITERAL}")
_ARITHMETIC_AFTER, _ARITHMETIC_BEFORE = (
    re.compile(r"\s*[-*/<>]"),
    re.compile(r"(?:[-*/<>]=?|m(?:in|ax)\([^()]*)\s*$"),
)
_ASSIGNED = re.compile(r"(?<![\w.])(\w+)\s*(?::\s*\w+\??\s*)?[-+*/]?=(?![=>])")
_STEPS_BACK = 3
_CODING_KEY = re.compile(r'case (\w+) = "(\w+)"')

_NO_INPUTS = ("length", "count", "first", "last", "isEmpty", "json", "swift")


class Field(msgspec.Struct, frozen=True):
    """The source reads this input, and Trio does not write it."""

    holder: str
    name: str
    examples: tuple[Value, ...]


class Vocabulary(msgspec.Struct, frozen=True):
    fields: list[Field] = []
    numbers: list[float] = []
    changed_numbers: list[float] = []
    changed_names: list[str] = []
    nearby_names: list[str] = []
    """These are in the lines around a change, which often decide whether it runs."""
    deciding_names: list[str] = []
    """These give the changed lines their values, or are in the conditions that they lie under."""


def plain_name(name: str) -> str:
    """The result is the same for `half_basal_exercise_target` and Swift's `halfBasalExerciseTarget`."""
    return name.replace("_", "").lower()


def harvest(sources: Iterable[str], changed: str, nearby: str = "", deciding: str = "") -> Vocabulary:
    whole, *parts = (_COMMENT.sub(" ", text) for text in ("\n".join(sources), changed, nearby, deciding))
    names = [sorted({*map(plain_name, _NAME.findall(text))}) for text in parts]
    fields = sorted(_fields(whole), key=lambda field: plain_name(field.name) not in names[0])
    return Vocabulary(fields[:_MOST_FIELDS], _numbers(whole), _numbers(parts[0]), *names)


def deciding_lines(text: Sequence[str], first: int, last: int) -> list[str]:
    """Return the lines that `text[first:last]` is nested under, or that set a variable that it reads."""
    above = [line for line in (_COMMENT.sub("", line) for line in reversed(text[:first])) if line.strip()]
    found, depth = [], _indentation(text[first])
    for line in above:
        if 0 < _indentation(line) < depth:
            found.append(line)
            depth = _indentation(line)
    reading = text[first:last]
    for _ in range(_STEPS_BACK):
        wanted = {*_NAME.findall(_COMMENT.sub(" ", "\n".join(reading)))}
        reading = [line for line in above if wanted.intersection(_ASSIGNED.findall(line))]
        found += reading
    return list(dict.fromkeys(found))


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _numbers(text: str) -> list[float]:
    found = {number for number in map(float, _NUMBER.findall(text)) if number <= _LARGEST_NUMBER}
    return sorted(found | {-number for number in found})


def _fields(source: str) -> Iterator[Field]:
    # Edits of their own keep the known keys in step with the rest of a record.
    taken = {part: {*map(plain_name, (*keys, *_NO_INPUTS))} for part, keys in KNOWN_KEYS.items()}
    keys: dict[str, str] = dict(_CODING_KEY.findall(source))
    uses: dict[tuple[str, str], list[re.Match[str]]] = {}
    for use in _READING.finditer(source):
        holder = _HOLDERS.get(use[1].lower(), use[1].lower())
        if plain_name(keys.get(use[2]) or use[2]) not in taken[holder]:
            uses.setdefault((holder, use[2]), []).append(use)
    for (holder, name), places in uses.items():
        examples = _examples(source, name, places)
        # Most of what the source reads of glucose it has worked out itself.
        if holder != Part.GLUCOSE or isinstance(examples[0], str):
            yield Field(holder, keys.get(name, name), examples)


def _examples(source: str, name: str, uses: list[re.Match[str]]) -> tuple[Value, ...]:
    """Return values of one type: its default, and what it is compared with."""
    declared = re.finditer(rf"""{name}(?<!\w{name})["']?(?:\s*:\s*\w+\??\s*=|\s*[:=])\s*{_LITERAL}""", source)
    compared = filter(None, (_COMPARED.match(source, use.end()) for use in uses))
    values = [_value(found[1]) for found in (*declared, *compared) if found[1][1:-1] not in _TYPE_NAMES]
    if values:
        alike = (each for each in values if _type_of(each) is _type_of(values[0]))
        return tuple(dict.fromkeys(alike))[:_MOST_EXAMPLES]
    is_number = any(
        _ARITHMETIC_AFTER.match(source, use.end())
        or _ARITHMETIC_BEFORE.search(source, max(0, use.start() - 40), use.start())
        for use in uses
    )
    return (0,) if is_number else (True,)


_TYPE_NAMES = ("undefined", "number", "string", "boolean", "object")


def _type_of(value: Value) -> type:
    return type(value) if isinstance(value, bool | str) else float


def _value(literal: str) -> Value:
    if literal[0] in "\"'":
        return literal[1:-1]
    return literal.lower() == "true" if literal.isalpha() else tidy(float(literal))
