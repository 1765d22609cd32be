"""Records are told apart by every setting in their payloads, known to us or not."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from pytest_orefval.base.files import short_hash
from pytest_orefval.oref.payloads import UNREADABLE, Part, Payload
from pytest_orefval.oref.profile import HAS_TEMP_TARGET
from pytest_orefval.oref.settings import PARTS_WITH_SETTINGS

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Value = bool | int | float | str | None
"""None is a value that is absent."""

UNSHOWN = "#"
"""It starts the hash that stands for a list, an object or a long text."""

OVERRIDES, TOP_LEVEL = Part.VARIABLES, "input"

_SECTIONS = (*PARTS_WITH_SETTINGS, Part.APP_SETTINGS, OVERRIDES)
# Trio copies most preferences into the profile, and people know both by their names alone.
_PLAIN_SECTIONS = (Part.PROFILE, Part.PREFERENCES, TOP_LEVEL)
_NO_SETTINGS = (f"{Part.PROFILE}.{HAS_TEMP_TARGET}", f"{OVERRIDES}.date", f"{TOP_LEVEL}.clock")
_MOST_IN_A_SECTION, _LONGEST_NAME, _LONGEST_TEXT = 200, 80, 24
_LARGEST_EXACT = 2**53


def _number(digits: str) -> int | float:
    """1.0 is 1, in a list too."""
    number = float(digits)
    return int(number) if number.is_integer() and abs(number) <= _LARGEST_EXACT else number


_decode = msgspec.json.Decoder(float_hook=_number).decode
_encode_in_order = msgspec.json.Encoder(order="sorted").encode


def settings_in(payload: Payload) -> dict[str, Value]:
    """Each setting has a name like `profile.max_iob`."""
    settings: dict[str, Value] = {}
    for section, members in _sections(payload):
        _gather(section, members, settings, opens_objects=True)
    for name in _NO_SETTINGS:
        settings.pop(name, None)
    return settings


def short_name(setting: str) -> str:
    section, _, name = setting.partition(".")
    return name if section in _PLAIN_SECTIONS else setting


def is_number(value: object) -> bool:
    return type(value) is int or type(value) is float


def is_same(one: Value, other: Value) -> bool:
    """`target_bg` is a number or false, which Python takes for 0."""
    return one == other and (type(one) is bool) == (type(other) is bool)


def _sections(payload: Payload) -> Iterator[tuple[str, dict[str, Any]]]:
    top_level = {}
    for name, text in payload.items():
        # Beside the sections, text is more likely to be a note or an id than a setting.
        if name in _SECTIONS or (len(text) < 50 and bytes(text)[:1] not in b'"[{'):
            try:
                value = _decode(text)
            except UNREADABLE:
                continue
            if name not in _SECTIONS:
                top_level[name] = value
            elif isinstance(value, dict):
                yield name, value
    yield TOP_LEVEL, top_level


def _gather(prefix: str, members: dict[str, Any], settings: dict[str, Value], *, opens_objects: bool) -> None:
    for key, value in islice(members.items(), _MOST_IN_A_SECTION):
        if value is None or len(key) > _LONGEST_NAME:
            continue
        kind = type(value)
        if (
            kind is bool
            or (kind is int and abs(value) <= _LARGEST_EXACT)
            or (kind is float and math.isfinite(value))
            or (kind is str and len(value) <= _LONGEST_TEXT and not value.startswith(UNSHOWN))
        ):
            settings[f"{prefix}.{key}"] = value
        elif kind is dict and opens_objects and len(settings) + len(value) < 2 * _MOST_IN_A_SECTION:
            _gather(f"{prefix}.{key}", value, settings, opens_objects=False)
        else:
            with suppress(*UNREADABLE):
                settings[f"{prefix}.{key}"] = UNSHOWN + short_hash(_encode_in_order(value))[:12]
