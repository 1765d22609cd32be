"""Local times and dates. Arithmetic stays in UTC, where every hour is an hour."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pytest_orefval.jetlag.journey import Journey, Owner


def in_zone(instant: datetime, zone: ZoneInfo) -> datetime:
    try:
        return instant.astimezone(zone)
    except OverflowError:  # Planners use the calendar's first and last days for "always" and "never".
        return instant


def local_times(zone: ZoneInfo, *instants: datetime) -> str:
    """`2026-09-30 07:00 BST, Europe/London`. The abbreviation tells a repeated hour's two passes apart."""
    return f"{' to '.join(_wall_clock(in_zone(instant, zone)) for instant in instants)}, {zone.key}"


def _wall_clock(local: datetime) -> str:
    precision = "auto" if local.second or local.microsecond else "minutes"
    return f"{local.replace(tzinfo=None).isoformat(' ', precision)} {local.tzname()}"


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def complete_dates(journey: Journey, owner: Owner) -> Iterator[date]:
    """The local dates spent wholly at a stop; at the final one, those wholly inside the horizon."""
    if owner.is_flight or owner.start is None:
        return
    arrival = owner.start.astimezone(UTC)
    leaves = owner.end or arrival + timedelta(days=journey.final_recovery_days)
    day = arrival.astimezone(owner.zone).date()
    while (ends := midnight(day + timedelta(days=1), owner.zone)) <= leaves:
        # A date has no length where a zone jumped the date line.
        if arrival <= midnight(day, owner.zone) < ends:
            yield day
        day += timedelta(days=1)
