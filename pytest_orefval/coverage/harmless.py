"""Some changed lines cannot change an answer: they only log, rename a variable, or remove unused code."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from pytest_orefval.coverage.changes import Change
from pytest_orefval.coverage.code_lines import CodeLine, Source
from pytest_orefval.coverage.values import NAME, Word, defined_by, words_of

ONLY_LOGS, RENAMED, UNUSED = "only logs", "only renames a variable", "removed, and nothing refers to it"

_LOGGER = re.compile(
    r"(?:console[._](?:log|error|warn|info|debug)|process\.std(?:err|out)\.write|sys\.stderr\.write"
    r"|_?(?:log|logger|logging)\.(?:debug|info|warning|error)|print|debugPrint|NSLog|debug|info|warning)\("
)
_SIDE_EFFECTS = {
    *("=", "+=", "-=", "*=", "/=", "delete", "await", "try", "&", "pop", "push", "shift", "unshift"),
    *("splice", "sort", "reverse", "append", "remove", "removeFirst", "removeLast", "popLast", "next"),
}
_DECLARING = {"var", "let", "const"}
_FUNCTION = re.compile(r"\b(?:function|def|func) (\w+)|(\w+) = function\b")


def harmless_changes(
    changes: Sequence[Change], old: Source, new: Source, is_named_elsewhere: Callable[[str], bool]
) -> list[str]:
    """Return the reason for each change, or nothing. The test says whether other files of A have a name."""
    rest_a = _without_logging(old, {each.old.number for each in changes if each.old})
    rest_b = _without_logging(new, {each.new.number for each in changes if each.new})
    removed = {each.old.number for each in changes if each.old and not each.new}
    unused, renamed = _unused(old, removed, is_named_elsewhere), _renamed(changes, old, new)

    def reason(a: CodeLine | None, b: CodeLine | None) -> str:
        has_log = (a and a.number in rest_a) or (b and b.number in rest_b)
        left = [
            rest.get(line.number, _values([line])) if line else []
            for line, rest in ((a, rest_a), (b, rest_b))
        ]
        if has_log and left[0] == left[1] and (a.depth == b.depth if a and b and left[0] else True):
            return ONLY_LOGS
        return "" if a is None else UNUSED if a.number in unused else RENAMED if a.number in renamed else ""

    return [reason(each.old, each.new) for each in changes]


def function_named_in(line: CodeLine) -> str | None:
    found = _FUNCTION.search(" ".join(map(str, line.meaning[1:])))
    return found[1] or found[2] if found else None


def _values(lines: Sequence[CodeLine]) -> list[object]:
    return [word.value for word in words_of(lines)]


def _without_logging(source: Source, changed: set[int]) -> dict[int, list[object]]:
    """Each changed line with a part of a logging statement has what else is on it."""
    rest: dict[int, list[object]] = {}
    for number, line in enumerate(source.code):
        if not _LOGGER.search("".join(map(str, line.meaning[1:]))):
            continue
        lines = source.code[number : number + 20]
        if changed.isdisjoint(each.number for each in lines):
            continue
        words = words_of(lines)
        before = source.code[number - 1].meaning if number else (0, "")
        # Without braces, a statement is the body of the condition above it.
        is_body = before[-1] in (")", "else") and not {"if", "else", "for", "while"}.isdisjoint(before)
        for start in range(len(words_of([line]))):
            is_statement = words[start - 1].value in ("{", "}") if start else not is_body
            if is_statement and (end := _end_of_logging(words, start)):
                for word in words[start:end]:
                    rest[word.line] = [
                        each.value for each in (*words[:start], *words[end:]) if each.line == word.line
                    ]
                break
    return rest


def _end_of_logging(words: Sequence[Word], start: int) -> int | None:
    if not _LOGGER.match("".join(str(word.value) for word in words[start : start + 6])):
        return None
    depth = 0
    for end, word in enumerate(words[start:], start + 1):
        depth += (word.shape == "(") - (word.shape == ")")
        if word.value in _SIDE_EFFECTS:
            return None
        if word.shape == ")" and not depth:
            return end
    return None


def _block(source: Source, first: int) -> list[CodeLine]:
    """Return a line of code, by its index, and those that are nested in it."""
    head = source.code[first]
    return [head, *takewhile(lambda line: line.depth > head.depth, source.code[first + 1 :])]


def _unused(source: Source, removed: set[int], is_named_elsewhere: Callable[[str], bool]) -> set[int]:
    blocks: dict[str, set[int]] = {}
    for first, line in enumerate(source.code):
        if line.number in removed:
            block, function = _block(source, first), function_named_in(line)
            name = function or defined_by(words_of([line]))
            is_inert = function or not ({"(", *_SIDE_EFFECTS} - {"="}).intersection(_values(block))
            # Other files cannot see what JavaScript declares, nor any language's local variables.
            is_private = line.meaning[1] == "function" or (
                line.depth and not function and line.meaning[1] in _DECLARING
            )
            numbers = {each.number for each in block}
            if name and is_inert and numbers <= removed and (is_private or not is_named_elsewhere(name)):
                blocks.setdefault(name, set()).update(numbers)
    named_in = {
        name: {line.number for line in source.code if any(name in str(word) for word in line.meaning[1:])}
        for name in blocks
    }
    while True:
        lines = set().union(*blocks.values())
        if not (used := [name for name in blocks if not named_in[name] <= lines]):
            return lines
        for name in used:
            del blocks[name]


def _renamed(changes: Sequence[Change], old: Source, new: Source) -> set[int]:
    """Return A's lines in the functions where nothing changed but the names of local variables."""
    altered = {each.old.number: each.new for each in changes if each.old}
    found: set[int] = set()
    for first in _outermost_functions(old):
        block = _block(old, first)
        pairs = [(line, altered.get(line.number, line)) for line in block]
        lines = [
            (a, b) for a, b in pairs if b and (a is b or (a.depth == b.depth and _shape(a) == _shape(b)))
        ]
        if all(a is b for a, b in lines):
            continue
        before, after = (words_of([pair[side] for pair in lines]) for side in range(2))
        if before == after:
            continue
        in_use = set(_values(block))
        names = _local_renames(before, after, in_use, _values([a for a, b in pairs if (a, b) not in lines]))
        found |= {
            a.number
            for a, b in lines
            if a is not b
            and all(x == y or names.get(x) == y for x, y in zip(_values([a]), _values([b]), strict=True))
        }
    return found


def _outermost_functions(source: Source) -> Iterator[int]:
    end = 0
    for first, line in enumerate(source.code):
        if first >= end and function_named_in(line):
            end = first + len(_block(source, first))
            yield first


def _shape(line: CodeLine) -> list[str]:
    return [word.shape for word in words_of([line])]


def _local_renames(
    before: Sequence[Word], after: Sequence[Word], in_use: set[object], in_other_changes: Sequence[object]
) -> dict[object, object]:
    """Each name is declared in the function, is no key or member, and became one new name throughout."""
    became: dict[object, set[object]] = {}
    declared, keys = set(), set(in_other_changes)
    for n, (a, b) in enumerate(zip(before, after, strict=True)):
        left, right = (before[place].value if 0 <= place < len(before) else "" for place in (n - 1, n + 1))
        if a.shape != NAME or (left == "." and a.value == b.value):
            continue
        became.setdefault(a.value, set()).add(b.value)
        starts_a_line = n > 0 and before[n - 1].line < a.line
        if left in _DECLARING or (starts_a_line and right == "=" and before[0].value == "def"):
            declared.add(a.value)
        if left == "." or (right == ":" and (left == "{" or starts_a_line)) or (left, right) == ("{", "}"):
            keys.add(a.value)
    renames = {name: min(names, key=str) for name, names in became.items() if len(names) == 1}
    taken = list(renames.values())
    return {
        name: other
        for name, other in renames.items()
        if name in declared - keys and other not in in_use and taken.count(other) == 1
    }
