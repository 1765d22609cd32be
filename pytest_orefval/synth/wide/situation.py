"""What is going on when a record is made. `ago` and `steps` count sensor readings, five minutes apart."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from pytest_orefval.oref import settings as limits
from pytest_orefval.oref.settings import Limits
from pytest_orefval.synth.scenarios import STEPS, YEAR, Scenario, clock_changes
from pytest_orefval.synth.wide.dice import Dice


class Stretch(NamedTuple):
    ago: int
    """When it began."""
    steps: int

    @property
    def is_running(self) -> bool:
        return self.steps > self.ago


class Meal(NamedTuple):
    ago: int
    grams: float
    bolused: float
    """The share of the insulin that it needs."""
    fat_and_protein: int = 0
    is_logged: bool = True


class Bolus(NamedTuple):
    ago: int
    basal_hours: float
    is_external: bool


class TempBasal(NamedTuple):
    ago: int
    minutes: int
    times_basal: float
    is_logged: bool
    """If not, the pump reports a temp that the history lacks."""


class TempTarget(NamedTuple):
    glucose: float
    ago: int
    """Below 0, it has yet to start."""
    steps: int
    half_basal_target: float | None
    is_cancelled: bool

    @property
    def is_running(self) -> bool:
        return 0 <= self.ago < self.steps and not self.is_cancelled


class Override(NamedTuple):
    percentage: float
    target: float | None
    minutes: int | None
    """None: until it is stopped."""
    scales: str
    microboluses: str
    hours_off: tuple[int, int]
    smb_and_uam_minutes: tuple[float, float] | None


class Fingerstick(NamedTuple):
    ago: int
    above_sensor: float
    calibrates: bool


@dataclass(frozen=True)
class Situation:
    """The defaults are the plainest: a sound sensor, and a pump that has only run its schedule."""

    glucose: float = 120
    trend: float = 1
    """mg/dL in five minutes."""
    turn: tuple[int, float] | None = None
    """How long ago the trend changed, and by how much."""
    seconds_since_reading: int = 20
    sensor_scatter: int = 0
    sensor_noise: int | None = None
    sensor_gap: Stretch | None = None
    sensor_stuck_steps: int = 0
    sensor_age_steps: int = STEPS
    sensor_error: bool = False
    sensor_minutes_ahead: int = 0
    fingerstick: Fingerstick | None = None
    loop_strength: float = 0
    history_steps: int = STEPS
    temp_basal: TempBasal | None = None
    suspend: Stretch | None = None
    earlier_suspend: Stretch | None = None
    site_change_ago: int | None = None
    bolus: Bolus | None = None
    daily_meals: bool = False
    meal: Meal | None = None
    temp_target: TempTarget | None = None
    earlier_temp_target: TempTarget | None = None
    override: Override | None = None
    resistance: float = 1
    usual_dose_factor: float = 1
    """The daily dose of the last ten days over today's. 0: the app has none yet."""
    microbolus_allowed: bool = True
    reservoir: float = 100

    def unusual(self) -> dict[str, object]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


def draw_clock(dice: Dice, zone: str, scenario: Scenario | None) -> int:
    """To the minute."""
    day, minute = dice.pick(range(1, 364)), dice.pick(range(1440))
    change = dice.pick(clock_changes(zone) or (0,))
    # Mostly within the insulin's action, but also just before, and up to a day after.
    since_change = round(dice.near(60, Limits(-240, 1440, 1), skew=2))
    near_change = dice.chance(0.1 if scenario is None else 0)
    if change and scenario is Scenario.DST_NIGHT:
        return change + 60 * (10 + minute % 230)
    return change + 60 * since_change if change and near_change else YEAR.start + 86400 * day + 60 * minute


def draw_situation(dice: Dice, scenario: Scenario | None) -> Situation:
    """A scenario is certain to happen, among whatever else does. `ORDINARY` rules the mishaps out."""

    def share(usual: float, certain_in: Scenario | None = None) -> float:
        if scenario is None:
            return usual
        return 1 if scenario is certain_in else 0 if scenario is Scenario.ORDINARY else usual

    situation = Situation(
        glucose=dice.near(120, Limits(39, 400), skew=2),
        trend=dice.near(1, Limits(-20, 25, 0.5), skew=2.5),
        turn=dice.maybe(0.5, (dice.pick(range(1, 7)), dice.near(0, Limits(-15, 15), skew=1.5)), None),
        seconds_since_reading=dice.pick(range(20, 300, 5), skew=2),
        sensor_scatter=dice.pick((0, 1, 1, 2, 2, 4, 12)),
        sensor_noise=dice.pick((None, 1, 1, 2, 2, 2, 3, 4), share=0.12),
        sensor_gap=dice.maybe(share(0.15, Scenario.SENSOR_GAP), _stretch(dice, 80, 30), None),
        sensor_stuck_steps=dice.maybe(share(0.03), dice.pick(range(2, 16)), 0),
        sensor_age_steps=dice.maybe(share(0.04), dice.pick(range(1, 100), skew=2), STEPS),
        sensor_error=dice.chance(share(0.007)),
        sensor_minutes_ahead=dice.maybe(share(0.015), dice.pick(range(1, 15)), 0),
        fingerstick=dice.maybe(share(0.12), _fingerstick(dice), None),
        loop_strength=dice.pick((0, 1, 1, 1, 1, 0.7, 0.7, 0.4, 0.4, 1.5, 0.15)),
        history_steps=dice.maybe(share(0.04), dice.pick(range(STEPS)), STEPS),
        temp_basal=dice.maybe(0.55, _temp_basal(dice), None),
        suspend=dice.maybe(share(0.1, Scenario.SUSPEND), _stretch(dice, 60, 24), None),
        earlier_suspend=dice.maybe(
            share(0.06), Stretch(dice.pick(range(110, 300)), dice.pick(range(1, 40))), None
        ),
        site_change_ago=dice.maybe(share(0.1), dice.pick(range(1, STEPS)), None),
        bolus=dice.maybe(0.25, _bolus(dice), None),
        daily_meals=dice.chance(0.6),
        meal=dice.maybe(0.4, _meal(dice), None),
        temp_target=dice.maybe(share(0.35, Scenario.TEMP_TARGET), _temp_target(dice, -2, 30), None),
        earlier_temp_target=dice.maybe(share(0.15), _temp_target(dice, 90, 270), None),
        override=dice.maybe(share(0.25), _override(dice), None),
        resistance=dice.near(1, Limits(0.5, 2, 0.01), share=0.85, skew=2),
        usual_dose_factor=dice.maybe(0.03, 0, dice.near(1, Limits(0.5, 1.6, 0.01))),
        microbolus_allowed=not dice.chance(0.06),
        reservoir=dice.near(100, Limits(0, 300, 0.5), share=0.9),
    )
    return _showing(scenario, situation, dice) if scenario else situation


def _showing(scenario: Scenario, situation: Situation, dice: Dice) -> Situation:
    """Without the chance events that would hide the scenario."""
    shown = replace(situation, sensor_error=False, sensor_age_steps=STEPS, history_steps=STEPS)
    match scenario:
        case Scenario.HIGH:
            return replace(shown, glucose=dice.pick(range(270, 390)), fingerstick=None, sensor_gap=None)
        case Scenario.LOW:
            return replace(shown, glucose=dice.pick(range(45, 58)), fingerstick=None, sensor_gap=None)
        case Scenario.SENSOR_GAP:
            steps = dice.pick(range(6, 25))
            return replace(shown, sensor_gap=Stretch(steps + dice.pick(range(24)), steps))
        case Scenario.TEMP_TARGET if target := situation.temp_target:
            running = target._replace(ago=abs(target.ago) % target.steps, is_cancelled=False)
            return replace(shown, temp_target=running)
        case Scenario.FLAT_HIGH_TEMP:
            return replace(
                shown,
                sensor_stuck_steps=dice.pick(range(10, 15)),
                temp_basal=TempBasal(1, 30, 2.5, is_logged=True),
                fingerstick=None,
                sensor_gap=None,
                suspend=None,
            )
    return shown


def _stretch(dice: Dice, longest_ago: int, most_steps: int) -> Stretch:
    return Stretch(dice.pick(range(longest_ago), skew=1.5), dice.pick(range(1, most_steps), skew=1.5))


def _fingerstick(dice: Dice) -> Fingerstick:
    return Fingerstick(dice.pick(range(40), skew=3), dice.near(0, Limits(-40, 40)), dice.chance(0.4))


def _temp_basal(dice: Dice) -> TempBasal:
    return TempBasal(
        ago=dice.pick(range(9), skew=1.5),
        minutes=dice.pick((30, 30, 30, 30, 60, 90, 120)),
        times_basal=dice.pick((1, 1, 1, 1, 0, 0, 0, 0.25, 0.5, 0.8, 1.2, 1.5, 2, 3, 5)),
        is_logged=not dice.chance(0.07),
    )


def _bolus(dice: Dice) -> Bolus:
    return Bolus(dice.pick(range(48), skew=2), dice.near(1, Limits(0.1, 8, 0.1), skew=2), dice.chance(0.2))


def _meal(dice: Dice) -> Meal:
    return Meal(
        ago=dice.pick(range(125), skew=2),
        grams=dice.near(30, limits.CARBS, skew=2.5),
        bolused=dice.pick((0, 0.3, 0.5, 0.7, 0.9, 1, 1, 1.2)),
        fat_and_protein=dice.pick(range(0, 100, 10), share=0.2),
        is_logged=not dice.chance(0.15),
    )


def _temp_target(dice: Dice, least_ago: int, most_ago: int) -> TempTarget:
    half_basal = limits.SETTINGS["half_basal_exercise_target"].limits
    assert half_basal
    return TempTarget(
        glucose=dice.near(100, limits.TEMP_TARGET, skew=1.3),
        ago=round(dice.near(max(0, least_ago), Limits(least_ago, most_ago), skew=2)),
        steps=dice.pick((12, 24, 36, 48, 6, 3)),
        half_basal_target=dice.maybe(0.2, dice.near(160, half_basal), None),
        is_cancelled=dice.chance(0.1),
    )


def _override(dice: Dice) -> Override:
    minutes = (dice.near(30, limits.OVERRIDE_SMB_MINUTES), dice.near(30, limits.OVERRIDE_SMB_MINUTES))
    return Override(
        percentage=dice.near(100, limits.OVERRIDE_PERCENTAGE, share=0.85),
        target=dice.maybe(0.5, dice.near(100, limits.OVERRIDE_TARGET, skew=2), None),
        minutes=dice.pick((None, 60, 30, 120, 240, 720)),
        scales=dice.pick(("isf and cr", "isf", "cr", "basal alone")),
        microboluses=dice.pick(("on", "on", "off", "scheduled off")),
        hours_off=(dice.pick(range(24), share=0.85), dice.pick(range(24), share=0.85)),
        smb_and_uam_minutes=dice.maybe(0.35, minutes, None),
    )
