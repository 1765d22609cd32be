"""This module knows the ways to skip code that Swift's compiler does not count.

It gives `b` in `if a, b` or in `a?.f(b)` the count of the code around it. Here such a stretch keeps only
the counts that prove that it ran.
"""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile

from pytest_orefval.replay.swift.counted_file import NEVER, CountedFile, RanIf
from pytest_orefval.replay.swift.llvm import Count, minus

_ASSIGNMENT = re.compile(r"([-+*/%&|^]|&[-+*]|<<|>>)?=")


class Branches:
    def __init__(self, file: CountedFile) -> None:
        self._file, self._tokens, self._text = file, file.tokens, file.tokens.text
        self._reached: dict[int, Count] = {}
        """This has the times that each `if` after an `else` was reached."""
        self._bindings: dict[int, Count] = {}
        """Each `?` in the value of an `if let` has the times that all the conditions held."""
        self._closure_counts: set[Count] = set()
        self._filtered: list[tuple[int, int]] = []
        self._switch_bodies: set[int] = set()
        self._ends_of_repeats: set[int] = set()

    def correct(self) -> None:
        """Work from the outside in, so that each rule builds on those for the code around it."""
        rules = {
            "if": self._if,
            "guard": self._guard,
            "while": self._while,
            "repeat": self._repeat,
            "for": self._for,
            "catch": self._catch,
            "switch": self._switch,
            "?": self._question_mark,
            "{": self._brace,
            **dict.fromkeys(("&&", "||", "??"), self._operator),
        }
        for index, token in enumerate(self._text):
            is_code = self._file.blocks[index] or self._file.ran_if[index].names
            if token in rules and is_code and self._is_in_use(index):
                rules[token](index)
        for first, body in reversed(self._filtered):
            self._behind_filter(first, body)

    def _is_in_use(self, index: int) -> bool:
        """The `for` of `func f(for x: Int)` or `f(for: x)` is not, nor is the `&&` of `reduce(true, &&)`."""
        return self._text[index] in "?{" or (
            self._text[index - 1] not in (".", "(", ",", "func") and self._text[index + 1] not in ":)"
        )

    def _if(self, index: int) -> None:
        if (body := self._body(index)) is None:
            return
        file, taken = self._file, self._file.times(body)
        reached = self._reached.get(index, file.times(index))
        if index in self._reached:
            # Only a first condition that is no `let` or `case` has a region.
            first = file.block_at(index + 1)
            reached = first.times if first and first.function == file.function(index) else reached
            for each in range(index - 1, body):
                if (block := file.blocks[each]) and block.first < index:
                    file.ran_if[each] = RanIf((reached, taken))
        self._conditions(index, body, taken)
        if self._text[otherwise := self._tokens.after(body)] != "else":
            return
        if self._text[otherwise + 1] == "if":
            self._reached[otherwise + 1] = () if self._may_throw(index, body) else minus(reached, taken)
        else:
            file.ran_if[otherwise] = file.ran_if[otherwise + 1]

    def _guard(self, index: int) -> None:
        if (body := self._body(index)) is not None:
            passed = minus(self._file.times(body - 1), self._file.times(body))
            self._conditions(index, body - 1, passed)

    def _while(self, index: int) -> None:
        if index not in self._ends_of_repeats and (body := self._body(index)) is not None:
            self._conditions(index, body, self._file.times(body))

    def _repeat(self, index: int) -> None:
        if (body := self._body(index)) is not None:
            self._ends_of_repeats.add(self._tokens.after(body))

    def _for(self, index: int) -> None:
        if (body := self._body(index)) is None:
            return
        tried, find = [self._file.times(body)], self._tokens.find
        where = min(find("where", index, body), default=body)
        self._runs_only_if(where, body, tried)
        if self._text[index + 1] == "case":
            self._runs_only_if(index + 1, min(find("in", index, body), default=body), tried)
            self._filtered.append((where, body))
        elif where < body:
            self._filtered.append((body, body))

    def _behind_filter(self, first: int, body: int) -> None:
        """The counter of a loop's body also counts the elements that its `case` or `where` turned down."""
        file, end = self._file, self._tokens.after(body)
        tried = file.times(body)
        counters = {times for times in map(file.times, range(body, end)) if len(times) == 1} - {tried}
        for index in range(first, end):
            counts = file.ran_if[index].counts
            sound = [count for count in counts if set(tried).isdisjoint(count)]
            file.ran_if[index] = RanIf((*sound, *(sorted(counters) if tried in counts else ())))

    def _catch(self, index: int) -> None:
        if (body := self._body(index)) is not None:
            self._runs_only_if(index, body, [self._file.times(body)])

    def _switch(self, index: int) -> None:
        file, find = self._file, self._tokens.find
        braces = find("{", index)
        body = next((each for each in braces if file.function(each) == file.function(index)), index)
        cases = list(filter(file.block_at, find("case", body + 1)))
        starts = cases + find("default", body + 1)
        if not cases:
            self._runs_only_if(index + 1, self._tokens.end_of_brackets(index), [])
            return
        self._switch_bodies.add(body)
        # A sum is the count of a case that another falls through to.
        matched = {each: file.times(each) for each in starts if len(file.times(each)) == 1}
        for case in cases:
            colon = min(self._tokens.find(":", case, self._tokens.closer[body]), default=case)
            others = min(self._tokens.find(",", case, colon), default=colon) if case in matched else case
            where = min(self._tokens.find("where", others, colon), default=colon)
            # A pattern was tried if a later case matched.
            self._runs_only_if(others, where, [times for each, times in matched.items() if each > case])
            self._runs_only_if(where, colon, [])

    def _conditions(self, keyword: int, end: int, passed: Count) -> None:
        bounds = [keyword, *self._tokens.find(",", keyword, end), end]
        for before, after in pairwise(bounds):
            if before != keyword:
                self._runs_only_if(before + 1, after, [passed, *self._closures(before, end)])
            marks = self._tokens.find("?", before, after)
            has_choice = self._tokens.find("??", before, after) or any(map(self._tokens.is_ternary, marks))
            if self._text[before + 1] in ("let", "var") and not has_choice:
                self._bindings |= dict.fromkeys(marks, passed)

    def _question_mark(self, index: int) -> None:
        tokens, file = self._tokens, self._file
        if tokens.is_ternary(index):
            self._operator(index)
            return
        end = index + 1
        while self._continues_chain(end):
            end = tokens.after(end)
        if self._text[index - 1] in ("try", "as", "init"):
            return
        if _ASSIGNMENT.fullmatch(self._text[end]) and not self._is_in_pattern(index):
            self._runs_only_if(index + 1, tokens.end_of_statement(end), [])
            return
        counts = [self._bindings.get(index, ())]
        if not self._may_throw(index, end):
            counts += self._closures(index, end)
            if self._text[end] == "??" and (fallback := file.block_at(end + 1)):
                # A closure may run many times for one evaluation, so its count will not do here.
                reached = (each for each in file.ran_if[index].counts if each not in self._closure_counts)
                counts += [minus(each, fallback.times) for each in reached]
        self._runs_only_if(index + 1, end, counts)

    def _continues_chain(self, index: int) -> bool:
        token = self._text[index]
        if token == "{":
            return self._file.function(index) != self._file.function(index - 1)
        is_postfix = token in ("(", "[", "?", "!") and self._tokens.touches_previous(index)
        return is_postfix or "." in (token, self._text[index - 1])

    def _is_in_pattern(self, index: int) -> bool:
        """It is so in `let dose: Decimal? = nil` and `case let dose? = last`."""
        line = takewhile(lambda each: not self._tokens.opens_line[each + 1], range(index - 1, -1, -1))
        before = takewhile(lambda token: token not in "{};=", (self._text[each] for each in line))
        return self._text[index + 1] == "=" and not {"let", "var", "case"}.isdisjoint(before)

    def _operator(self, index: int) -> None:
        """What follows has a region as a rule, but not in a `defer` or in a constant's value."""
        if not (self._file.block_at(index + 1) or self._tokens.touches_previous(index)):
            self._runs_only_if(index + 1, self._tokens.end_of_statement(index), [])

    def _brace(self, index: int) -> None:
        """A block that the compiler did not count never counts as run, unless it always runs."""
        always_runs = index in self._switch_bodies or self._text[index - 1] == "defer"
        if not (always_runs or self._file.block_at(index)):
            self._runs_only_if(index + 1, self._tokens.closer[index], [])

    def _body(self, keyword: int) -> int | None:
        """If the compiler did not count it, nothing from here on is sure."""
        file = self._file
        for each in self._tokens.siblings(keyword):
            if self._text[each] == "{" and file.function(each) == file.function(keyword):
                if file.block_at(each):
                    return each
                break
        end = self._tokens.end_of_brackets if file.blocks[keyword] else self._tokens.end_of_statement
        self._runs_only_if(keyword + 1, end(keyword), [])
        return None

    def _may_throw(self, first: int, end: int) -> bool:
        return "try" in self._text[first:end]

    def _closures(self, first: int, end: int) -> list[Count]:
        """A closure that ran was reached."""
        blocks = [] if self._may_throw(first, end) else map(self._file.block_at, range(first, end))
        own = self._file.function(first)
        counts = [block.times for block in blocks if block and block.function != own]
        self._closure_counts.update(counts)
        return counts

    def _runs_only_if(self, first: int, end: int, counts: Iterable[Count]) -> None:
        file, ran_if = self._file, RanIf(tuple(filter(None, counts)))
        function = file.function(first - 1)
        for index, block in enumerate(file.blocks[first:end], first):
            if not block or block.first < first or block.end > end:
                file.ran_if[index] = ran_if
            elif block.function == function and len(block.times) > 1:
                # As for the last part of a ternary: the count around it, which is too high, less another.
                file.ran_if[index] = NEVER
