"""This module holds what would show that each token of a Swift file ran, starting from the regions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pytest_orefval.replay.swift.llvm import ZERO, Count, Region
from pytest_orefval.replay.swift.tokens import SourceError, Tokens

Name = tuple[str, str]
"""A declaration is referred to by a type's name or one of `declarations`' scopes, and its own name."""


class RanIf(NamedTuple):
    """Any one of these is enough. With none, the token never counts as run."""

    counts: tuple[Count, ...] = ()
    """One of them is above zero."""
    names: tuple[Name, ...] = ()
    """Code that ran refers to one of them."""
    is_loading: bool = False


NEVER = RanIf()


class Block(NamedTuple):
    """A block is a region, counted in tokens."""

    first: int
    end: int
    times: Count
    function: int


class CountedFile:
    def __init__(self, content: bytes, regions: Sequence[Region]) -> None:
        self.tokens = tokens = Tokens(content)
        self.blocks: list[Block | None] = [None] * len(tokens.text)
        """Each token has the innermost block around it."""
        self.ran_if = [NEVER] * len(tokens.text)
        self.throws = {region.function: region.throws for region in regions}
        self.all_blocks = self._in_tokens(content, regions)
        for block in self.all_blocks:
            self.blocks[block.first : block.end] = [block] * (block.end - block.first)
            self.set(block.first, block.end, RanIf((block.times,)))

    def set(self, first: int, end: int, ran_if: RanIf) -> None:
        self.ran_if[first:end] = [ran_if] * (end - first)

    def block_at(self, index: int) -> Block | None:
        """Return the block that starts there."""
        block = self.blocks[index]
        return block if block and block.first == index else None

    def times(self, index: int) -> Count:
        """Return the token's count as the compiler has it."""
        block = self.blocks[index]
        return block.times if block else ZERO

    def function(self, index: int) -> int | None:
        block = self.blocks[index]
        return block.function if block else None

    def _in_tokens(self, content: bytes, regions: Sequence[Region]) -> list[Block]:
        """Outer blocks come first."""
        lines = [0, *(match.end() for match in re.finditer(b"\n", content)), len(content) + 1]
        following = {end: index + 1 for index, end in enumerate(self.tokens.ends[:-1])}
        following |= {start: index for index, start in enumerate(self.tokens.starts)}

        def token_at(line: int, column: int) -> int:
            if (offset := lines[line - 1] + column - 1) >= lines[line]:
                raise IndexError
            return following[offset]

        blocks, extents = [], dict[int, int]()
        for region in regions:
            try:
                first, end = token_at(*region.start), token_at(*region.end)
            except LookupError:
                raise SourceError(f"no token is at an end of the region from {region.start}") from None
            if first < end:
                blocks.append(Block(first, end, region.times, region.function))
                extents[region.function] = max(extents.get(region.function, 0), end - first)
        by_place: dict[tuple[int, int, int], Block] = {}
        for block in blocks:
            # A closure is inside a region of the same tokens in a larger function. Else we cannot tell.
            place = (block.first, -block.end, -extents[block.function])
            if by_place.setdefault(place, block).times != block.times:
                by_place[place] = block._replace(times=ZERO)
        return [by_place[place] for place in sorted(by_place)]
