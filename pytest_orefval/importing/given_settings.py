"""The --settings file, and the settings that must be assumed without it."""

import difflib
import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.trio_settings import is_trios_export, settings_in
from pytest_orefval.importing.values import BadFileError, LeftOutError, Row, in_mg_dl, number, switch
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import SHOWN_UNITS
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.state import Override

MICROBOLUS_SWITCHES = (
    *(name for name in SETTINGS if re.fullmatch("enableSMB_.*(?<!_target)", name)),
    Part.MICROBOLUS_ALLOWED,
)
OVERRIDES = "overrides"

_VERSIONS, _MAX_BYTES, _MAX_CSV_BYTES, _MAX_LINE = ("1", "2"), 2**16, 2**20, 4000
_OF_AN_OVERRIDE = {each.encode_name.lower(): each for each in msgspec.structs.fields(Override)}
_WORDS = {"curve": ("rapid-acting", "ultra-rapid", "bilinear"), SHOWN_UNITS: ("mg/dL", "mmol/L")}
_NAMES = {
    spelling.lower(): name
    for name in (*SETTINGS, SHOWN_UNITS, Part.MICROBOLUS_ALLOWED, OVERRIDES)
    for spelling in filter(None, (name, name in SETTINGS and SETTINGS[name].pump))
    if isinstance(spelling, str)
}
_FIRST_TO_KNOW = ("max_iob", "max_basal", "dia", "curve", "enableSMB_always", "enableUAM")


def read_given_settings(file: Path, account: Account) -> Row:
    """JSON, such as a preferences.json, TOML, or Trio's CSV."""
    with explaining_os_errors("read the settings"), file.open("rb") as stream:
        saved = stream.read(_MAX_CSV_BYTES + 1)
    try:
        written = _document(saved)
        if str(written.pop("version", 1)) not in _VERSIONS:
            raise ValueError(f"this release reads only the versions {' and '.join(_VERSIONS)}")
        if not written:
            raise ValueError("it has no setting")
        names = {key: _NAMES.get(key.strip().lower()) for key in written}
        given: Row = {}
        for key, name in names.items():
            if (
                name
                and written[key] is not None
                and given.setdefault(name, value := _value(name, written[key])) != value
            ):
                raise ValueError(f"it gives {name} twice")
    except (ValueError, LeftOutError, BadFileError) as error:
        raise OrefvalError(f"the settings file {file}: {error}.") from None
    if unknown := [_with_guess(key) for key, name in names.items() if not name]:
        if not given:
            raise OrefvalError(
                f"the settings file {file} has no setting that we know: {first_of(unknown, 5)}."
            )
        account.note(f"warning: no such setting, so not used from {file}: {first_of(unknown, 20)}")
    return given


def checked_setting(key: str, written: Any) -> tuple[str, Any]:
    """Return a setting's own name and its value, or raise ValueError."""
    if (name := _NAMES.get(key.strip().lower())) not in SETTINGS:
        raise ValueError(f"there is no setting {_with_guess(key)}")
    try:
        return name, _value(name, written)
    except LeftOutError as error:
        raise ValueError(error) from None


def known_settings(uploaded: Row) -> Row:
    """Keep the settings that we know and can read. The rest may be secrets."""
    found = {}
    for name, value in uploaded.items():
        with suppress(ValueError, LeftOutError):
            if name in SETTINGS and value is not None:
                found[name] = _value(name, value)
    return found


def _document(saved: bytes) -> Row:
    # A spreadsheet may save a preset's name in a code page.
    is_table = is_trios_export(table := saved.decode(json.detect_encoding(saved), "replace"))
    if len(saved) > (most := _MAX_CSV_BYTES if is_table else _MAX_BYTES):
        raise ValueError(f"it is larger than the limit of {most >> 10} KiB")
    if is_table:
        return settings_in(table)
    try:
        text = as_text(saved)
        if text.lstrip().startswith("{"):
            return msgspec.json.decode(text, type=Row)
        if any(len(line) > _MAX_LINE for line in text.splitlines()):
            raise ValueError(f"it has a line longer than the limit of {_MAX_LINE} characters")
        return tomllib.loads("\n".join(text.splitlines()))
    except (UnicodeError, msgspec.DecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f'write JSON such as {{"max_iob": 6}}, TOML such as max_iob = 6, '
            f"or give the CSV that Trio exports ({error})"
        ) from None


def _with_guess(key: str) -> str:
    near = difflib.get_close_matches(key.lower()[:60], _NAMES, n=1, cutoff=0.85)
    return shorten(key, 60) + "".join(f" (did it mean {_NAMES[each]}?)" for each in near)


def _overrides(written: Any) -> Row:
    if not (isinstance(written, dict) and all(isinstance(each, dict) for each in written.values())):
        raise ValueError('write an override as a table, such as [overrides."Long run"]')
    presets: Row = {}
    for name, values in written.items():
        preset = presets[name] = {}
        for key, value in values.items():
            if not (field := _OF_AN_OVERRIDE.get(key.strip().lower())):
                raise ValueError(f"an override has no {shorten(key, 60)!r}")
            preset[field.encode_name] = _typed(field.encode_name, value, is_switch=field.type is bool)
        if target := preset.get("overrideTarget"):
            preset["overrideTarget"] = in_mg_dl(target)
    return presets


def _value(name: str, written: Any) -> Any:
    if name == OVERRIDES:
        return _overrides(written)
    if name in _WORDS:
        for word in _WORDS[name]:
            if str(written).strip().lower() == word.lower():
                return word
        raise ValueError(f"{name} takes {' or '.join(_WORDS[name])}")
    if name == "target_bg" and switch(written) is False:
        return False
    is_switch = name == Part.MICROBOLUS_ALLOWED or (SETTINGS[name].type is bool and name != "target_bg")
    return _typed(name, written, is_switch=is_switch)


def _typed(name: str, written: Any, *, is_switch: bool) -> Any:
    if is_switch:
        if switch(written) is None:
            raise ValueError(f"{name} takes true or false")
        return switch(written)
    amount = number({name: written}, name)
    if amount is None or amount < 0:
        raise ValueError(f"{name} takes a number from 0 up")
    return amount


def tell_defaults(account: Account, source: str, defaults: Row) -> None:
    names = sorted(defaults, key=lambda name: name not in _FIRST_TO_KNOW)
    if names:
        values = (f"{name} = {msgspec.json.encode(defaults[name]).decode()}" for name in names)
        account.assume(f"for {source}, since --settings does not give them,", values)
    if defaults.get("max_iob") == 0:
        account.note(
            "warning: with a max_iob of 0, little of the dosing code runs. Give yours with --settings"
        )
