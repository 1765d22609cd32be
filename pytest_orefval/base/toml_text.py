"""This module reads TOML that a user wrote."""

import tomllib
from collections.abc import Callable
from typing import Any

from pytest_orefval.base.json_text import as_text

MAX_BYTES = 2**20
_MAX_LINE = 2000
_LOOKALIKES = {
    "\N{LEFT DOUBLE QUOTATION MARK}": 'Write straight quotes (")',
    "\N{NO-BREAK SPACE}": "It has a no-break space, which is no space to TOML",
}


def toml_document(saved: bytes, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """A fault raises ValueError."""
    if len(saved) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = as_text(saved)
    except UnicodeError:
        raise ValueError("it is not UTF-8 text. Save it as that") from None
    # A dotted key takes the parser time and memory with the square of its length.
    if any(len(line) > _MAX_LINE for line in text.split("\n")):
        raise ValueError(f"it has a line longer than the limit of {_MAX_LINE} characters")
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except tomllib.TOMLDecodeError as error:
        hints = "".join(f". {hint}" for char, hint in _LOOKALIKES.items() if char in text)
        raise ValueError(f"it is not TOML: {error}{hints}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
