"""The --settings file, and the settings that must be assumed without it."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.values import LeftOutError, Row, number, switch
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import SHOWN_UNITS
from pytest_orefval.oref.settings import SETTINGS

_FORMAT_VERSION, _MAX_BYTES, _MAX_LINE = 1, 2**16, 4000
_WORDS = {"curve": ("rapid-acting", "ultra-rapid", "bilinear"), SHOWN_UNITS: ("mg/dL", "mmol/L")}
_NAMES = {
    spelling.lower(): name
    for name in (*SETTINGS, SHOWN_UNITS, Part.MICROBOLUS_ALLOWED)
    for spelling in filter(None, (name, name in SETTINGS and SETTINGS[name].pump))
    if isinstance(spelling, str)
}
_FIRST_TO_KNOW = ("max_iob", "max_basal", "dia", "curve", "enableSMB_always", "enableUAM")


def read_given_settings(file: Path, account: Account) -> Row:
    """JSON, such as a preferences.json, or TOML."""
    with explaining_os_errors("read the settings"), file.open("rb") as stream:
        saved = stream.read(_MAX_BYTES + 1)
    try:
        written = _document(saved)
        if str(written.pop("version", _FORMAT_VERSION)) != str(_FORMAT_VERSION):
            raise ValueError(f"this release reads only version {_FORMAT_VERSION}")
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
    except (ValueError, LeftOutError) as error:
        raise OrefvalError(f"the settings file {file}: {error}.") from None
    if unknown := [_with_guess(key) for key, name in names.items() if not name]:
        if not given:
            raise OrefvalError(
                f"the settings file {file} has no setting that we know: {first_of(unknown, 5)}."
            )
        account.note(f"warning: no such setting, so not used from {file}: {first_of(unknown, 20)}")
    return given


def _document(saved: bytes) -> Row:
    if len(saved) > _MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {_MAX_BYTES >> 10} KiB")
    try:
        text = as_text(saved)
        if text.lstrip().startswith("{"):
            return msgspec.json.decode(text, type=Row)
        if any(len(line) > _MAX_LINE for line in text.splitlines()):
            raise ValueError(f"it has a line longer than the limit of {_MAX_LINE} characters")
        return tomllib.loads("\n".join(text.splitlines()))
    except (UnicodeError, msgspec.DecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f'write JSON such as {{"max_iob": 6}}, or TOML such as max_iob = 6 ({error})'
        ) from None


def _with_guess(key: str) -> str:
    near = difflib.get_close_matches(key.lower()[:60], _NAMES, n=1, cutoff=0.85)
    return shorten(key, 60) + "".join(f" (did it mean {_NAMES[each]}?)" for each in near)


def _value(name: str, written: Any) -> Any:
    if name in _WORDS:
        for word in _WORDS[name]:
            if str(written).strip().lower() == word.lower():
                return word
        raise ValueError(f"{name} takes {' or '.join(_WORDS[name])}")
    if name == "target_bg" and switch(written) is False:
        return False
    if name == Part.MICROBOLUS_ALLOWED or (SETTINGS[name].type is bool and name != "target_bg"):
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
