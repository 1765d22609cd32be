"""This module reads JSON as users save it."""

import json
import re
from itertools import accumulate

MAX_DEPTH = 100

_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')


def as_text(saved: bytes) -> str:
    """Decode UTF-8 or UTF-16, with or without a byte-order mark, or raise UnicodeError."""
    return saved.decode(json.detect_encoding(saved))


def outer_brackets(content: bytes) -> bytes:
    """Return the brackets that are left without the ten innermost levels. Those in strings count too."""
    brackets = content.translate(_ONE_KIND_OF_BRACKET, _ALL_BUT_BRACKETS)
    for _ in range(10):
        brackets = brackets.replace(b"[]", b"")
    return brackets


def nests_too_deep(content: bytes) -> bool:
    if not outer_brackets(content):  # Real records never pay for finding strings.
        return False
    brackets = _STRING.sub(b"", content).translate(_ONE_KIND_OF_BRACKET, _ALL_BUT_BRACKETS)
    depths = accumulate(1 if bracket == ord("[") else -1 for bracket in brackets)
    return any(depth > MAX_DEPTH for depth in depths)


def has_more_values(content: bytes, most: int) -> bool:
    """Parsed, a value takes a hundred times its two bytes. This tells without parsing."""

    def is_over(text: bytes) -> bool:
        return text.count(b",") + text.count(b"[") + text.count(b"{") > most

    if len(content) <= most or not is_over(content):
        return False
    bare, strings = _STRING.subn(b"", content, count=2 * most)
    return strings == 2 * most or is_over(bare)
