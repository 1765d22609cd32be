"""Numbers, dates and zones, in the spellings that uploaders and exports give them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from pytest_orefval.corpus.zones import known_zones
from pytest_orefval.oref.schedules import MG_DL_PER_MMOL_L
from pytest_orefval.oref.settings import tidy

Row = dict[str, Any]

HIGHEST_MMOL_L = 20
"""No target is possible in both units."""

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*")
_MONGO_WRAPPERS = ("$numberLong", "$numberInt", "$numberDouble", "$numberDecimal", "$date", "$oid")
# Any time from 1973 to 2286 is told apart by its size, whether in seconds or in milliseconds.
_LEAST_MILLISECONDS, _YEAR_2001, _YEAR_2100 = 1e11, 1e9, 4.1e9
_SWITCHES = dict.fromkeys(("true", "enabled", "1"), True) | dict.fromkeys(("false", "disabled", "0"), False)
# A spreadsheet saves a long number so, with the hours and minutes gone.
_ROUNDED_OFF = re.compile(r"\d([.,]\d{1,9})?E\+\d+", re.IGNORECASE)
# Those that keep one offset all year come first.
_OFF_THE_HOUR = (
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Kabul", "Asia/Yangon", "Australia/Darwin", "Australia/Eucla"),
    *("Pacific/Marquesas", "Asia/Tehran", "America/St_Johns", "Australia/Adelaide", "Australia/Lord_Howe"),
    "Pacific/Chatham",
)
_SPELLINGS = (
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %Y %H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%b %d, %Y %I:%M:%S %p",
)


class LeftOutError(Exception):
    """A row or record cannot be used. The message is the cause, and quotes nothing of the user's."""


class NotNeededError(LeftOutError):
    """A row is sound, and has nothing that a record needs."""


class BadFileError(Exception):
    """The message says what is wrong with it."""


def unpacked(value: Any) -> Any:
    """Some uploaders write JSON inside a string. Text that is not JSON stays as it is."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return msgspec.json.decode(value) if isinstance(value, str) else value
    return value


def object_at(row: Row, key: str) -> Row:
    """A list stands for its first element, and anything else that is no object for an empty one."""
    value = row.get(key)
    value = value[0] if value and isinstance(value, list) else value
    return value if isinstance(value, dict) else {}


def unwrapped(value: Any) -> Any:
    while isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _MONGO_WRAPPERS:
        (value,) = value.values()
    return value


def number(row: Row, key: str) -> float | None:
    """Return None if it is absent. What is there and is no number is never taken for absent."""
    value = unwrapped(row.get(key))
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    if (is_number or (isinstance(value, str) and _NUMBER.fullmatch(value))) and Decimal(
        value
    ).copy_abs() < 10**15:
        amount = float(value)
        return int(amount) if amount.is_integer() else amount
    raise LeftOutError(f"`{key}` is no number")


def any_number(row: Row, key: str) -> float | None:
    """Return None for what is no number, where nothing is lost without it."""
    try:
        return number(row, key)
    except LeftOutError:
        return None


def switch(value: object) -> bool | None:
    return _SWITCHES.get(str(value).strip().lower())


def in_mg_dl(target: float) -> int:
    return round(target * MG_DL_PER_MMOL_L if target < HIGHEST_MMOL_L else target)


def moment(value: Any) -> datetime | None:
    """A date that is written out. It may lack an offset."""
    if not isinstance(value, str) or len(value) > 80:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(value.strip().upper().replace("/", "-").replace(" UTC", "Z"))
    text = re.sub(r"\b(GMT|UTC)\b", "+0000", re.sub(r"\bGMT(?=[-+])| \(.*\)$", "", value.strip()))
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None


def seconds(value: Any, zone: tzinfo | None = None) -> float | None:
    """Since 1970. A date with no offset is read in `zone`, and is not guessed at without one."""
    value, time = unwrapped(value), None
    if _is_rounded_off(value):
        return None
    try:
        if (count := number({"": value}, "")) is not None:
            time = count / 1000 if count >= _LEAST_MILLISECONDS else count
    except LeftOutError:
        if (written := moment(value)) and (written.tzinfo or zone):
            with suppress(OverflowError, ValueError):
                time = written.replace(tzinfo=written.tzinfo or zone).timestamp()
    return tidy(round(time, 3)) if time is not None and 0 <= time < _YEAR_2100 else None


def time_of(row: Row, *keys: str, zone: tzinfo | None = None) -> float:
    """Take it from the first of the keys that holds one."""
    for key in keys:
        if (time := seconds(row.get(key), zone)) and time > _YEAR_2001:
            return time
    if any((written := moment(row.get(key))) and not written.tzinfo for key in keys):
        raise LeftOutError("its date has no offset from UTC: give --timezone")
    if any(_is_rounded_off(row.get(key)) for key in keys):
        raise LeftOutError("a spreadsheet has rounded its date: use the file as it was downloaded")
    raise LeftOutError("it has no date that can be read")


def _is_rounded_off(value: object) -> bool:
    return isinstance(value, str) and bool(_ROUNDED_OFF.fullmatch(value))


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in known_zones()}


def zone_at(name: str, time: float) -> str | None:
    """Loop names a zone by its offset alone, as in `GMT+0530`. Any that had this offset then will do."""
    if (zone := zone_named(name)) or not (
        fixed := re.fullmatch(r"(?i)\s*(?:GMT|UTC)([-+])(\d\d):?(\d\d)\s*", name)
    ):
        return zone
    offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3])) * int(f"{fixed[1]}1")
    zones = (zone_named(f"Etc/GMT{-offset // timedelta(hours=1):+}"), *_OFF_THE_HOUR)
    return next(
        (z for z in zones if z and datetime.fromtimestamp(time, ZoneInfo(z)).utcoffset() == offset), None
    )


def zone_named(name: object) -> str | None:
    """Loop writes `ETC/GMT+5`."""
    return _zones_by_lower_case().get(name.strip().lower()) if isinstance(name, str) else None
