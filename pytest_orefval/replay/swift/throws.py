"""This module keeps a Swift statement that threw from counting as run.

The compiler counts each call's errors, but takes them only off the code after the call. Where nothing
follows, as with `try?` and `return try`, no region tells which call a counter belongs to.
"""

from collections.abc import Iterator

from pytest_orefval.replay.swift.counted_file import CountedFile
from pytest_orefval.replay.swift.llvm import minus


def discount_throws(file: CountedFile) -> None:
    tries = list(_tries(file))
    unclaimed = set[int]().union(*file.throws.values()).difference(*(own for _, _, own, _ in tries))
    for keyword, end, own, is_followed in tries:
        function = file.function(keyword)
        first = keyword if file.tokens.text[keyword + 1] == "?" else file.tokens.start_of_statement(keyword)
        for index in range(first, end):
            if (block := file.blocks[index]) is None:
                continue
            # The right side of `??` or `&&` is a function of its own, which needs no `try` of its own.
            thrown = unclaimed & file.throws[block.function]
            if block.function == function:
                thrown = own if is_followed else own | thrown
            elif block.first < keyword:
                continue
            counts = file.ran_if[index].counts
            lessened = (
                minus(count, tuple((each, 1) for each in thrown - {*dict(count)})) for count in counts
            )
            file.ran_if[index] = file.ran_if[index]._replace(counts=tuple(lessened))


def _tries(file: CountedFile) -> Iterator[tuple[int, int, set[int], bool]]:
    """Yield each one's keyword, its end, the counters of its errors, and whether a region follows it."""
    tokens = file.tokens
    for keyword, token in enumerate(tokens.text):
        if token != "try" or (function := file.function(keyword)) is None:
            continue
        last = tokens.end_of_statement(keyword)
        ends = [each for word in (",", "else", "{") for each in tokens.find(word, keyword, last)]
        end = min((each for each in ends if file.function(each) == function), default=last)
        throws = file.throws[function].difference(dict(file.times(keyword)))
        after = [
            each for each in file.all_blocks if keyword < each.first <= end and each.function == function
        ]
        own = {index for block in after for index, _ in block.times if index in throws}
        yield keyword, end, own, bool(own) and after[-1].first == end
