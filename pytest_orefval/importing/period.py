"""--from and --to bound an import, on the wall clock of each record's zone."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import shorten
from pytest_orefval.importing.values import moment


class Period(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None

    def holds(self, clock: float, zone: str) -> bool:
        start, end = (
            each.replace(tzinfo=each.tzinfo or ZoneInfo(zone)).timestamp() if each else None for each in self
        )
        return (start is None or start <= clock) and (end is None or clock <= end)


def period_between(start: str | None, end: str | None) -> Period:
    """A date with no time stands for its whole day."""
    first, last = _read("--from", start), _read("--to", end)
    if last and ":" not in (end or ""):
        last += timedelta(days=1, milliseconds=-1)
    if first and last and bool(first.tzinfo) == bool(last.tzinfo) and first > last:
        raise OrefvalError("--from is later than --to.")
    return Period(first, last)


def _read(flag: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    if (written := moment(text)) and 1970 < written.year < 2100:
        return written
    raise OrefvalError(f"{flag}: write {shorten(text, 60)!r} year first, as 2025-01-15 or 2025-01-15T06:00.")
