"""This module converts and words local times. Arithmetic stays in UTC, where every hour is an hour."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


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


def in_zone(instant: datetime, zone: ZoneInfo) -> datetime:
    try:
        return instant.astimezone(zone)
    except OverflowError:  # Planners use the calendar's first and last days for "always" and "never".
        return instant


def local_times(zone: ZoneInfo, *instants: datetime) -> str:
    """Write `2026-09-30 07:00 BST, Europe/London`. The abbreviation says which pass of a repeated hour."""
    return f"{' to '.join(_wall_clock(in_zone(instant, zone)) for instant in instants)}, {zone.key}"


def _wall_clock(local: datetime) -> str:
    precision = "auto" if local.second or local.microsecond else "minutes"
    return f"{local.replace(tzinfo=None).isoformat(' ', precision)} {local.tzname()}"


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
