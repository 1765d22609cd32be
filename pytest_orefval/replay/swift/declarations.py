"""This module says when code outside every function, which the compiler does not count, has run.

A signature runs with its body. A constant, an enum's case or a plain property runs when code that ran
refers to it. An import and the head of a type run on loading.
"""

from collections.abc import Iterator
from itertools import takewhile

from pytest_orefval.replay.swift.counted_file import NEVER, CountedFile, Name, RanIf

# Scopes for names, beside those of types.
_GLOBAL, _OF_A_VALUE, INFERRED = "", "value.", "."

_TYPES = {"struct", "class", "enum", "actor", "protocol", "extension"}
_FUNCTIONS = {"func", "init", "deinit", "subscript", "get", "set", "willSet", "didSet"}
_DIRECTIVES = {"#if", "#elseif", "#else", "#endif"}
_VALUES = {"let", "var", "case", "typealias", "associatedtype"}
_KEYWORDS = _TYPES | _FUNCTIONS | _DIRECTIVES | _VALUES | {"import"}
_MODIFIERS = {
    *("private", "fileprivate", "internal", "package", "public", "open", "static", "final", "override"),
    *("mutating", "nonmutating", "lazy", "weak", "unowned", "required", "convenience", "indirect"),
    *("nonisolated", "dynamic", "optional", "prefix", "postfix", "infix", "consuming", "borrowing"),
}


class Declarations:
    def __init__(self, file: CountedFile) -> None:
        self._file, self._tokens, self._text = file, file.tokens, file.tokens.text
        self._types: list[tuple[str, ...]] = [()] * len(self._text)
        """Each token has the names of the types around it."""
        self._locals = set(self._local_names())

    def fill_in(self) -> None:
        self._members(0)
        for index, token in enumerate(self._text):
            if token == "func" and self._file.blocks[index] and self._tokens.keyword(index):
                body = min(self._tokens.find("{", index), default=index)
                self._signature(index, index, self._tokens.after(body))

    def names_used(self, first: int, end: int) -> Iterator[Name]:
        """A name is known by its spelling alone, since we do not know the types of values."""
        text = self._text
        for index in range(first, end):
            name, before = text[index].strip("`"), text[index - 1]
            if not name.isidentifier() or before in ("let", "var", "func", "case"):
                continue
            if self._tokens.is_label(index):
                yield _OF_A_VALUE, name
            elif before != ".":
                scopes = () if name in self._locals else (_GLOBAL, *self._types[index])
                yield from ((scope, name) for scope in scopes)
            elif (owner := text[index - 2]) in ("self", "Self"):
                yield from ((scope, name) for scope in self._types[index][-1:])
            elif owner[:1].isupper():
                yield owner, name
            elif owner in ("(", "[") or not self._tokens.touches_previous(index - 1):
                yield INFERRED, name
            else:
                yield _OF_A_VALUE, name

    def _local_names(self) -> Iterator[str]:
        """Yield those that may hide a constant: variables and parameters, anywhere in the file."""
        text, tokens = self._text, self._tokens
        for index, token in enumerate(text):
            if token in ("let", "var") and self._file.blocks[index]:
                yield from text[index + 1 : tokens.after(index + 1)]
            elif token == "in":
                before = (text[each] for each in range(index - 1, -1, -1))
                yield from takewhile(lambda word: word not in ("{", "for"), before)
            elif token in ("func", "init", "subscript"):
                for opener in tokens.find("(", index)[:1]:
                    yield from (text[colon - 1] for colon in tokens.find(":", opener + 1))

    def _members(self, start: int) -> None:
        conditions = 0
        for first, keyword, end in self._split(start):
            kind = self._text[keyword]
            conditions += (kind == "#if") - (kind == "#endif")
            braces = self._tokens.find("{", keyword, end)
            if kind in _TYPES and braces:
                self._type(first, keyword, braces[0])
            elif kind == "import":
                self._fill(first, end, RanIf(is_loading=True))
            elif kind in _FUNCTIONS and braces:
                self._signature(first, keyword, end)
            elif kind not in _DIRECTIVES:
                self._value(first, keyword, end, braces)
            if conditions and not any(self._file.blocks[first:end]):
                self._file.set(first, end, NEVER)  # It may not have been compiled.

    def _split(self, start: int) -> Iterator[tuple[int, int, int]]:
        """Yield each declaration's first token, its keyword and its end."""
        tokens, first, keyword = self._tokens, start, None
        for index in tokens.siblings(start):
            word = tokens.keyword(index)
            is_modifier = word in _MODIFIERS or word[:1] == "@" or self._is_class_member(index)
            may_start = tokens.opens_line[index] or self._text[index - 1] in ";}"
            if keyword is not None and may_start and (is_modifier or word in _KEYWORDS):
                yield first, keyword, index
                first, keyword = index, None
            if keyword is None and word in _KEYWORDS and not is_modifier:
                keyword = index
        if keyword is not None:
            yield first, keyword, tokens.end_of_brackets(start)

    def _is_class_member(self, index: int) -> bool:
        return self._text[index] == "class" and self._text[index + 1] in _KEYWORDS | _MODIFIERS

    def _type(self, first: int, keyword: int, body: int) -> None:
        name, end = keyword + 1, self._tokens.after(body)
        while self._text[name + 1] == ".":
            name += 2
        self._types[body:end] = [(*self._types[keyword], self._text[name])] * (end - body)
        self._fill(first, body + 1, RanIf(is_loading=True))
        self._members(body + 1)

    def _signature(self, first: int, keyword: int, end: int) -> None:
        file, tokens = self._file, self._tokens
        body = min(tokens.find("{", keyword, end), default=end)
        if body < end and not file.block_at(body):
            self._members(body + 1)
        inner = (each for each in range(body, end) if file.block_at(each))
        file.set(first, body, next((file.ran_if[each] for each in inner), NEVER))
        # Nothing counts whether a caller left an argument to its default.
        for parameters in tokens.find("(", keyword, body):
            is_default = False
            for each in tokens.siblings(parameters + 1):
                if is_default := self._text[each] == "=" or (is_default and self._text[each] != ","):
                    file.set(each, self._tokens.after(each), NEVER)

    def _value(self, first: int, keyword: int, end: int, braces: list[int]) -> None:
        file, types = self._file, self._types[keyword]
        equals = min(self._tokens.find("=", keyword, end), default=None)
        is_shared = not types or "static" in self._text[first:keyword] or self._text[keyword] == "case"
        if equals is None and any(file.blocks[keyword:end]):
            self._signature(first, keyword, end)
        elif equals is not None and not is_shared and self._text[keyword] in ("let", "var"):
            self._fill(first, equals + 1, file.ran_if[equals + 1])
        else:
            self._named(first, keyword, end, is_shared=is_shared)
        for brace in braces if equals is not None else ():
            if not file.block_at(brace):
                self._fill(brace, self._tokens.after(brace), NEVER)
                self._members(brace + 1)
            elif is_shared and self._text[self._tokens.after(brace)] == "(":
                # It is called once in a process. Its count would go to whichever record came first.
                once = file.ran_if[brace]
                for index in range(brace, self._tokens.after(brace)):
                    if file.ran_if[index] == once:
                        file.ran_if[index] = file.ran_if[keyword]

    def _named(self, first: int, keyword: int, end: int, *, is_shared: bool) -> None:
        """One keyword may declare several names."""
        types = self._types[keyword]
        scopes = [types[-1], INFERRED if is_shared else _OF_A_VALUE] if types else [_GLOBAL]
        if types[-1:] == ("CodingKeys",):
            scopes += [*types[-2:-1], _OF_A_VALUE]
        starts = [keyword]
        if self._text[keyword] in ("case", "let", "var"):
            commas = self._tokens.find(",", keyword, end)
            starts += [each for each in commas if self._is_a_name(each + 1, keyword)]
        for start, stop in zip(starts, [*starts[1:], end], strict=True):
            names = tuple((scope, self._text[start + 1].strip("`")) for scope in scopes)
            self._fill(first if start == keyword else start + 1, min(stop + 1, end), RanIf(names=names))

    def _is_a_name(self, index: int, keyword: int) -> bool:
        """The second type of `Result<Dose, Error>` is none."""
        return self._text[keyword] == "case" or self._text[index + 1] in (":", "=")

    def _fill(self, first: int, end: int, ran_if: RanIf) -> None:
        for index in range(first, end):
            if not self._file.blocks[index]:
                self._file.ran_if[index] = ran_if
