"""The time zones of a synthetic corpus, and when their clocks change."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo

# Percent of the records.
ZONE_SHARES = {
    "America/Los_Angeles": 50,
    "America/Chicago": 14,
    "Europe/Berlin": 12,
    "America/New_York": 6,
    "Europe/London": 2,  # equal to UTC for half of the year
    "America/Phoenix": 2,  # no DST
    "America/St_Johns": 2,  # half an hour, west of UTC
    "America/Argentina/Buenos_Aires": 2,  # a name in three parts
    "Asia/Kolkata": 2,  # half an hour; Node reports it under another name
    "Asia/Kathmandu": 2,  # 45 minutes
    "Australia/Adelaide": 2,  # half an hour, southern DST
    "Australia/Lord_Howe": 2,  # DST moves the clock by only half an hour
    "Pacific/Chatham": 2,  # 45 minutes, southern DST, more than 12 hours from UTC
}
ZONES = tuple(ZONE_SHARES)

# A past year, so that new zone data does not change the records.
YEAR = range(
    int(datetime(2025, 1, 1, tzinfo=UTC).timestamp()), int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
)


def local_minute(zone: str, instant: float) -> int:
    """Minutes since midnight on a wall clock in `zone`."""
    local = datetime.fromtimestamp(instant, ZoneInfo(zone))
    return local.hour * 60 + local.minute


@cache
def clock_changes(zone: str) -> tuple[int, ...]:
    """The instants in `YEAR` at which the zone's offset changes."""

    def changes(start: int, seconds: int) -> bool:
        before, after = (datetime.fromtimestamp(at, ZoneInfo(zone)) for at in (start, start + seconds))
        return before.utcoffset() != after.utcoffset()

    return tuple(
        quarter + 900
        for day in YEAR[::86400]
        if changes(day, 86400)
        for quarter in range(day, day + 86400, 900)
        if changes(quarter, 900)
    )
