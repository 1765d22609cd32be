"""Turning a planner's values into text that a page can hold."""

import msgspec

from pytest_orefval.text import printable, shorten

LONGEST_TEXT = 1000


def as_text(value: object) -> str:
    return (
        value
        if isinstance(value, str)
        else msgspec.json.format(msgspec.json.encode(value, enc_hook=repr), indent=0).decode()
    )


def without(value: object, *keys: str) -> object:
    return {key: part for key, part in value.items() if key not in keys} if isinstance(value, dict) else value


def showable(value: object) -> object:
    """Applied to all that a template prints. Escaping for HTML comes after it."""
    if isinstance(value, float):
        return f"{value:g}"
    # Markup, which is a subclass, is the templates' own output.
    if type(value) is str:
        return shorten(printable(value[: LONGEST_TEXT + 1]), LONGEST_TEXT)
    return value
