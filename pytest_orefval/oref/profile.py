"""The app makes a profile from a person's schedules and preferences."""

from typing import Any, NamedTuple

from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.oref.schedules import BASAL_RATES, SCHEDULES, TARGETS, Schedule, start_in_force, value_at
from pytest_orefval.oref.settings import PROFILE_TARGET, SETTINGS

TARGET_RANGE = ("min_bg", "max_bg")
HAS_TEMP_TARGET, HIGHEST_BASAL, SHOWN_UNITS = "temptargetSet", "max_daily_basal", "out_units"
FROM_SCHEDULES = ("current_basal", *TARGET_RANGE, "sens", "carb_ratio", HIGHEST_BASAL)
NO_SETTINGS = (*FROM_SCHEDULES, HAS_TEMP_TARGET, SHOWN_UNITS, Part.MODEL, "timestamp")
"""A profile or preferences hold these besides settings and schedules."""

UNITS_SHOWN = (SHOWN_UNITS, "user_preferred_units")
"""Each of these keys says in which units a person sees glucose."""

NORMAL_TARGET = 100


class PumpSetup(NamedTuple):
    """A person enters this besides their preferences. Glucose is in mg/dL, whatever `units` they see."""

    basal: Schedule
    isf: Schedule
    carb_ratio: Schedule
    target: Schedule
    action_hours: float
    max_basal: float
    max_bolus: float = 15
    model: str = "722"
    units: str = "mg/dL"

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        return self.basal, self.isf, self.carb_ratio, self.target


def profile_at(minute: int, setup: PumpSetup, settings: Json, temp_target: float | None = None) -> Json:
    profile = {
        key: settings.get(name, each.default) for name, each in SETTINGS.items() if (key := each.profile)
    }
    profile |= {"dia": setup.action_hours, "max_basal": setup.max_basal}
    profile |= {Part.MODEL: setup.model, SHOWN_UNITS: setup.units, HIGHEST_BASAL: max(setup.basal.values())}
    for keys, schedule in zip(SCHEDULES, setup.schedules, strict=True):
        profile[keys.present] = value_at(schedule, minute)
        profile[keys.in_profile] = keys.written(schedule, setup.units)
    entered = temp_target or profile[TARGETS.present]
    target: Json = dict.fromkeys(TARGET_RANGE, PROFILE_TARGET.nearest(entered))
    if temp_target:
        target[HAS_TEMP_TARGET] = True
    in_force = list(setup.target).index(start_in_force(setup.target, minute))
    profile[TARGETS.in_profile][TARGETS.entries][in_force].update(target, low=entered, high=entered)
    return profile | target


def setup_parts(setup: PumpSetup) -> Json:
    """Return the parts that makeProfile takes from the setup."""
    pump = {
        "insulin_action_curve": setup.action_hours,
        "maxBolus": setup.max_bolus,
        "maxBasal": setup.max_basal,
    }
    schedules = zip(SCHEDULES, setup.schedules, strict=True)
    return {
        **{keys.part: keys.written(schedule, setup.units) for keys, schedule in schedules},
        Part.PUMP_SETTINGS: pump,
        Part.MODEL: f'"{setup.model}"',  # The app passes a file's text, quotes and all.
        Part.APP_SETTINGS: {},
    }


def preferences_of(profile: Json) -> Json:
    """Return the preferences that a profile was made from, as far as it shows them."""
    return {key: profile.get(key, each.default) for each in SETTINGS.values() if (key := each.preference)}


def basal_entries(profile: Json) -> Any:
    return profile.get(BASAL_RATES.in_profile)


def exercise_ratio(target: float, half_basal_target: float) -> float:
    """Under a high temp target, this takes the place of autosens's ratio."""
    return (half_basal_target - NORMAL_TARGET) / (half_basal_target + target - 2 * NORMAL_TARGET)
