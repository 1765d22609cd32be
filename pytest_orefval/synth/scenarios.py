"""Where the simulated person lives, and what happens to them in the 24 hours before a record."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from random import Random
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

# A day is counted in steps, one for each sensor reading. The record is made just after the last.
STEP_SECONDS = 300
STEPS = 288
LAST = STEPS - 1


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


class Scenario(Enum):
    """The stressor in a record."""

    ORDINARY = "ordinary"
    DST_NIGHT = "dst-night"  # in a zone that keeps its clocks all year, an ordinary day
    SUSPEND = "suspend"
    TEMP_TARGET = "temp-target"
    FLAT_HIGH_TEMP = "flat-high-temp"
    HIGH = "high"
    LOW = "low"
    SENSOR_GAP = "sensor-gap"


@dataclass(frozen=True)
class TempTarget:
    steps: range
    glucose: int


@dataclass
class Script:
    """The events that are settled before the day is simulated. A range holds steps."""

    clock: float
    meals: dict[int, int] = field(default_factory=dict)  # grams, by step
    temp_targets: list[TempTarget] = field(default_factory=list)
    suspended: range = range(0)
    unread: range = range(0)
    stuck: range = range(0)
    # Illness or exercise, which brings glucose to `pushed_to` whatever the loop does.
    pushed: range = range(0)
    pushed_to: int = 0

    def temp_target_at(self, step: int) -> int | None:
        return next((target.glucose for target in self.temp_targets if step in target.steps), None)


def write_script(rng: Random, zone: str, scenario: Scenario) -> Script:
    if scenario is Scenario.DST_NIGHT and clock_changes(zone):
        clock = rng.choice(clock_changes(zone)) + rng.uniform(600, 4 * 3600)
    else:
        clock = rng.uniform(YEAR.start, YEAR.stop)
    script = Script(round(clock, 3), daily_meals(rng, local_minute(zone, clock)))

    match scenario:
        case Scenario.SUSPEND:
            start = LAST - rng.randint(4, 40)
            # Some reach past the last step: the pump is still suspended.
            script.suspended = range(start, start + rng.randint(4, 18))
        case Scenario.TEMP_TARGET:
            earlier, running = rng.randint(20, 200), LAST - rng.randint(1, 11)
            script.temp_targets = [
                TempTarget(range(earlier, earlier + 12), rng.choice((80, 150))),
                TempTarget(range(running, running + rng.choice((18, 24, 36))), rng.choice((85, 140, 160))),
            ]
        case Scenario.FLAT_HIGH_TEMP:
            script.stuck = range(STEPS - rng.randint(10, 14), STEPS)
            script.pushed = range(script.stuck.start - 24, script.stuck.start)
            script.pushed_to = rng.randint(82, 98)
            # Carbs on board would excuse the insulin that makes this case dangerous.
            script.meals = {step: grams for step, grams in script.meals.items() if step < LAST - 75}
        case Scenario.HIGH:
            script.pushed, script.pushed_to = range(STEPS - 36, STEPS), rng.randint(260, 380)
        case Scenario.LOW:
            script.pushed, script.pushed_to = range(STEPS - 24, STEPS), rng.randint(45, 62)
        case Scenario.SENSOR_GAP:
            end = LAST - rng.randint(4, 24)
            script.unread = range(end - rng.randint(6, 24), end)
    return script


def daily_meals(rng: Random, minute_now: int) -> dict[int, int]:
    sittings = [(7.5, 25, 55), (12.5, 35, 75), (18.5, 40, 85)]
    if rng.random() < 0.5:
        sittings.append((rng.choice((10, 15.5, 21)), 10, 25))
    meals = {}
    for hour, least, most in sittings:
        minutes_ago = (minute_now - int(hour * 60) + rng.randint(-50, 50)) % 1440
        meals[min(LAST - 1, LAST - minutes_ago // 5)] = rng.randint(least, most)
    return meals
