"""What happens to the simulated person in the 24 hours before a record."""

from dataclasses import dataclass, field
from enum import Enum
from random import Random

from pytest_orefval.synth.zones import YEAR, clock_changes, local_minute

# A day is counted in steps, one for each sensor reading. The record is made just after the last.
STEP_SECONDS = 300
STEPS = 288
LAST = STEPS - 1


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
    script = Script(round(clock, 3), _meals(rng, local_minute(zone, clock)))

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


def _meals(rng: Random, minute_now: int) -> dict[int, int]:
    sittings = [(7.5, 25, 55), (12.5, 35, 75), (18.5, 40, 85)]
    if rng.random() < 0.5:
        sittings.append((rng.choice((10, 15.5, 21)), 10, 25))
    meals = {}
    for hour, least, most in sittings:
        minutes_ago = (minute_now - int(hour * 60) + rng.randint(-50, 50)) % 1440
        meals[min(LAST - 1, LAST - minutes_ago // 5)] = rng.randint(least, most)
    return meals
