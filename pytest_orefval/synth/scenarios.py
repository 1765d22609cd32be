"""A synthetic record has a zone, a time in one year, and perhaps a stressor."""

from datetime import UTC, datetime
from enum import Enum
from functools import cache
from zoneinfo import ZoneInfo

# The typical mix has this percentage of its records in each zone.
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


@cache
def clock_changes(zone: str) -> tuple[int, ...]:
    """Return the instants in `YEAR` at which the zone's offset changes."""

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


class Scenario(Enum):
    """A scenario names the stressor in a record."""

    ORDINARY = "ordinary"
    DST_NIGHT = "dst-night"  # in a zone that keeps its clocks all year, an ordinary day
    SUSPEND = "suspend"
    TEMP_TARGET = "temp-target"
    FLAT_HIGH_TEMP = "flat-high-temp"
    HIGH = "high"
    LOW = "low"
    SENSOR_GAP = "sensor-gap"
