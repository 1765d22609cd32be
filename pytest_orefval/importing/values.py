"""Numbers, dates and zones, in the spellings that uploaders and exports give them."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import cache
from typing import Any

from pytest_orefval.corpus.zones import known_zones
from pytest_orefval.oref.settings import tidy

Row = dict[str, Any]

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*")
_MONGO_WRAPPERS = ("$numberLong", "$numberInt", "$numberDouble", "$numberDecimal", "$date", "$oid")
# Any time from 1973 to 2286 is told apart by its size, whether in seconds or in milliseconds.
_LEAST_MILLISECONDS, _YEAR_2001, _YEAR_2100 = 1e11, 1e9, 4.1e9
_SPELLINGS = (
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %Y %H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%b %d, %Y %I:%M:%S %p",
)


class LeftOutError(Exception):
    """A row or record cannot be used. The message is the cause, and quotes nothing of the user's."""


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


def switch(value: object) -> bool | None:
    return {"true": True, "false": False}.get(str(value).strip().lower())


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
    raise LeftOutError("it has no date that can be read")


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in known_zones()}


def zone_named(name: object) -> str | None:
    """Loop writes `ETC/GMT+5`."""
    return _zones_by_lower_case().get(name.strip().lower()) if isinstance(name, str) else None
