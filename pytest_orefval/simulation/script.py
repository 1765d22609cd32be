"""A script says what happens in a day. Each `ago` and `length` counts steps, which are five minutes long.

An `ago` below 0 lies after the clock, where only a trial goes.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

from pytest_orefval.oref.state import Override

# There is a step for each sensor reading. A record is made just after the last.
STEP_SECONDS, STEP_MINUTES, STEPS_AN_HOUR = 300, 5, 12
STEPS = 24 * STEPS_AN_HOUR
LAST = STEPS - 1


class Interval(NamedTuple):
    ago: int
    """It began this long ago."""
    length: int

    @property
    def steps(self) -> range:
        return range(LAST - self.ago, LAST - self.ago + self.length)


class Meal(NamedTuple):
    ago: int
    grams: float
    bolused: float
    """The person takes this share of the insulin that the meal needs."""
    fat_and_protein: int = 0
    is_logged: bool = True
    eaten: float | None = None
    """The grams that are really eaten, where they are not those that are entered."""


class Bolus(NamedTuple):
    ago: int
    basal_hours: float
    is_external: bool


class TempBasal(NamedTuple):
    ago: int
    minutes: int
    times_basal: float
    is_logged: bool


class TempTarget(NamedTuple):
    glucose: float
    ago: int
    length: int
    half_basal_target: float | None
    is_cancelled: bool


class Fingerstick(NamedTuple):
    ago: int
    above_sensor: float
    calibrates: bool


class SensorFault(NamedTuple):
    """With no error and no level, the sensor is silent."""

    during: Interval
    error: float | None
    ramp: int
    """The error grows over so many steps."""
    stuck_at: float | None


@dataclass(frozen=True)
class Script:
    """The defaults are the plainest: a sound sensor, and a pump that has only run its schedule."""

    glucose: float | None = 120
    """The day ends at this glucose, whatever is dosed. With None, the body alone decides."""
    trend: float = 1
    """The scripted glucose changes by this many mg/dL in a step."""
    turn: tuple[int, float] | None = None
    """The trend changed this long ago, and by this much."""
    seconds_since_reading: int = 20
    sensor_scatter: int = 0
    sensor_noise: int | None = None
    sensor_gap: Interval | None = None
    sensor_stuck_steps: int = 0
    sensor_age_steps: int = STEPS
    sensor_error: bool = False
    sensor_minutes_ahead: int = 0
    fingerstick: Fingerstick | None = None
    loop_strength: float = 0
    needless_temps: float = 0
    """In this share of the steps, the loop sets a temp basal even if the running one would do."""
    history_steps: int = STEPS
    temp_basal: TempBasal | None = None
    suspend: Interval | None = None
    earlier_suspend: Interval | None = None
    site_change_ago: int | None = None
    bolus: Bolus | None = None
    daily_meals: bool = False
    meal: Meal | None = None
    temp_target: TempTarget | None = None
    earlier_temp_target: TempTarget | None = None
    override: Override | None = None
    resistance: float = 1
    usual_dose_factor: float = 1
    """This is the daily dose of the last ten days over today's. With 0, the app has none yet."""
    microbolus_allowed: bool = True
    pump: str | None = None
    """This names its rates in `PUMP_RATES`."""
    is_suspend_only: bool = False
    reservoir: float = 100
    steps_ahead: int = 0
    """The day goes on for so long after the clock."""
    meals: tuple[Meal, ...] = ()
    exercise: tuple[tuple[Interval, float], ...] = ()
    """Each comes with its intensity, from 0 to 1."""
    has_real_sensor: bool = False
    """Its errors drift as a real one's do, in place of the scatter."""
    sensor_faults: tuple[SensorFault, ...] = ()

    def unusual(self) -> dict[str, object]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}
