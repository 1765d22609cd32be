"""Times as people type them, and the way from a local time to its instant and back."""

import re
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pytest_orefval.jetlag.journeys.fields import Field, quoted
from pytest_orefval.jetlag.journeys.limits import FIRST_YEAR, LAST_YEAR

_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::00(?:\.0+)?)? ?(?:([AP])\.?M\.?)?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?: ?T ?|,? )(.+)", re.ASCII)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d", re.ASCII)
_OFFSET = re.compile(r"(?:Z|[+-]\d\d(?::?\d\d)?)$")

_A_LOCAL_TIME = 'a local date and time, year first and in whole minutes, such as "2026-09-29T19:00"'
_A_CLOCK_TIME = 'a time from "00:00" to "23:59", in whole minutes'
_AN_INSTANT = 'an instant with its offset, such as "2026-09-29T23:00:00Z"'


def _clock(text: str) -> time | None:
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    hour, minute, half_of_day = int(match[1]), int(match[2]), match[3]
    if half_of_day:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half_of_day == "P" else 0)
    return time(hour, minute) if hour < 24 and minute < 60 else None


def read_clock(field: Field) -> str:
    clock = _clock(field.text(_A_CLOCK_TIME).upper())
    if clock is None:
        raise field.is_not(_A_CLOCK_TIME)
    return f"{clock:%H:%M}"


def read_local(field: Field) -> datetime:
    text, shown = field.text(_A_LOCAL_TIME).upper(), quoted(field.value)
    if _YEAR_LAST.match(text):
        raise field.error(f"{shown} has its year last, which can be ambiguous. Write {_A_LOCAL_TIME}.")
    match = _YEAR_FIRST.fullmatch(text)
    if match and _OFFSET.search(match[4]):
        raise field.error(f"{shown} has a UTC offset. Write what the airport's clock shows, without one.")
    if not match or (clock := _clock(match[4])) is None:
        raise field.is_not(_A_LOCAL_TIME)
    if not FIRST_YEAR <= int(match[1]) <= LAST_YEAR:
        raise field.is_not(f"a year from {FIRST_YEAR} to {LAST_YEAR}")
    try:
        return datetime(int(match[1]), int(match[2]), int(match[3]), clock.hour, clock.minute)
    except ValueError:
        raise field.error(f"the date in {shown} does not exist. Write year, month, then day.") from None


def read_instant(field: Field) -> datetime:
    try:
        instant = datetime.fromisoformat(field.text(_AN_INSTANT).upper())
        if instant.tzinfo is not None:
            return instant.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise field.is_not(_AN_INSTANT)


def local_at(instant: datetime, zone: str) -> datetime:
    return instant.astimezone(ZoneInfo(zone)).replace(tzinfo=None, fold=0)


def instant_of(local: datetime, zone: str) -> datetime:
    return local.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def happens_once(local: datetime, zone: str) -> bool:
    return instant_of(local, zone) == instant_of(local.replace(fold=1), zone)


def local_text(local: datetime) -> str:
    return local.isoformat(timespec="minutes")


def instant_text(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")


def length_text(length: timedelta) -> str:
    hours, minutes = divmod(length // timedelta(minutes=1), 60)
    return f"{hours}h{minutes:02}"
