"""Fitting blocks of lines on the last screen of a terminal."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

COLUMNS = 80
ROWS = 37
"""Of 40. pytest adds its closing line, and up to two that say why it stopped."""


class Block(NamedTuple):
    name: str
    head: Sequence[str]
    """Always on the screen."""
    details: Sequence[str] = ()
    gists: Sequence[Sequence[str]] = ()
    """One of them stands in for the details when those have to go above. The fullest comes first."""


def rows_of(lines: Iterable[str]) -> int:
    return sum(max(1, -(-len(part) // COLUMNS)) for line in lines for part in line.split("\n"))


def fit(blocks: Sequence[Block], rows: int) -> tuple[list[str], list[str]]:
    """The lines that go above, and those for the screen. The earlier a block, the better its claim."""
    room = rows - sum(rows_of(block.head) for block in blocks)
    shown: list[Sequence[str]] = [()] * len(blocks)
    # Each block gets its shortest form before any gets more.
    for only_shortest in (True, False):
        for number, block in enumerate(blocks):
            forms = [block.details, *block.gists]
            for lines in [min(forms, key=rows_of)] if only_shortest else forms:
                if (cost := rows_of(lines) - rows_of(shown[number])) <= max(room, 0):
                    shown[number], room = lines, room - cost
                    break
    above, screen = [], []
    for block, lines in zip(blocks, shown, strict=True):
        screen += [*block.head, *lines]
        if block.details and lines is not block.details:
            above += ["", f"details of {block.name}:", *block.details]
    return above, screen
