"""A vocabulary holds the names and numbers in a revision, since a new setting is in no old record."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.settings import Value, tidy
from pytest_orefval.oref.trio_types import KNOWN_KEYS
from pytest_orefval.search.edits.aims import Aim, plain_name

_MOST_FIELDS, _MOST_EXAMPLES, _LARGEST_NUMBER = 120, 6, 2000

_COMMENT = re.compile(r"(?m)(?:^|\s)(?://|# ).*|/\*(?s:.{0,5000}?)\*/")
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
_TEXT_COMPARED = re.compile(r"""(?<!\w)(\w+)["'\])]{0,2}\s*[!=]==?\s*["']([\w /:-]{1,40})["']""")
_LOGS = {
    Part.CARBS: "carb",
    Part.TEMP_TARGETS: "temp_?target",
    Part.GLUCOSE: "glucose|reading",
    Part.HISTORY: "history|event",
}
# These give a variable an entry of a list: `x = list[i]`, `for x in list` and `list.map(x =>`.
_ENTRY_OF = re.compile(
    r"(?<![\w.])(?P<a>\w+) = (?P<list_a>[\w.]+)\[\w+\]"
    r"""|\bfor \(?(?:const |let |var )?(?P<b>\w+) (?:in|of) (?P<list_b>[\w.\["']+)"""
    r"|(?<![\w.])(?P<list_c>[\w.]+)(?:\(|, ?)(?:function ?\w* ?\(|\(?(?=\w+\)? =>))(?P<c>\w+)"
)
_MEMBER = re.compile(
    r"""(?<![\w.])([\w.]+?)(\[[\w +-]{1,20}\])?\??(?:\.get\(["']|\[["']|\.)"""
    r"""([a-zA-Z_]\w{2,60})\b(?![(\w]| ?=[^=])["'\])]{0,2}"""
)
_CODING_KEY = re.compile(r'case (\w+) = "(\w+)"')

_NO_INPUTS = ("length", "count", "first", "last", "isEmpty", "json", "swift")


class Field(msgspec.Struct, frozen=True):
    """The source reads this input, and Trio does not write it."""

    holder: str
    name: str
    examples: tuple[Value, ...]
    is_of_an_entry: bool = False
    """It is read of one entry of the log, which Trio may write too."""


class Vocabulary(msgspec.Struct, frozen=True):
    fields: list[Field] = []
    numbers: list[float] = []
    texts: dict[str, list[str]] = {}
    """The source compares each of these plain names with these texts."""
    aims: list[Aim] = msgspec.field(default_factory=lambda: [Aim()])
    """The first is for all the changes together."""


def harvest(sources: Iterable[str], aims: list[Aim]) -> Vocabulary:
    whole, named = _COMMENT.sub(" ", "\n".join(sources)), {*aims[0].names, *aims[0].guarding}
    fields = sorted(
        [*_fields(whole), *_fields_of_entries(whole)], key=lambda each: plain_name(each.name) not in named
    )
    texts: dict[str, list[str]] = {}
    for name, text in dict.fromkeys(_TEXT_COMPARED.findall(whole)):
        if text not in _TYPE_NAMES:
            texts.setdefault(plain_name(name), []).append(text)
    return Vocabulary(fields[:_MOST_FIELDS], _numbers(whole), texts, aims)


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


def _fields_of_entries(source: str) -> Iterator[Field]:
    """Yield what the source reads of an entry in a log, going by the names of its variables."""
    lists: dict[str, set[str]] = {}
    for found in _ENTRY_OF.finditer(source):
        variable, listed = (
            found["a"] or found["b"] or found["c"],
            found["list_a"] or found["list_b"] or found["list_c"],
        )
        lists.setdefault(variable, set()).add(listed)
    uses: dict[tuple[str, str], list[re.Match[str]]] = {}
    for use in _MEMBER.finditer(source):
        for listed in [use[1]] if use[2] else sorted(lists.get(use[1], ())):
            part = next((part for part, words in _LOGS.items() if re.search(words, listed.lower())), None)
            if part and use[3] not in _NO_INPUTS:
                uses.setdefault((part, use[3]), []).append(use)
    for (part, name), places in uses.items():
        yield Field(part, name, _examples(source, name, places), is_of_an_entry=True)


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
