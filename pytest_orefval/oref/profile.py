"""The app makes a profile from a person's schedules and preferences."""

from dataclasses import dataclass

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.settings import PROFILE_TARGET, SETTINGS


@dataclass(frozen=True)
class Schedule:
    """Values by the minute of the local day from which they hold, ascending from 0."""

    entries: dict[int, float]

    def start_at(self, minute: int) -> int:
        for start in reversed(self.entries):
            if start <= minute:
                return start
        raise ValueError(f"no entry covers minute {minute}")

    def at(self, minute: int) -> float:
        return self.entries[self.start_at(minute)]

    def by_half_hour(self) -> list[float]:
        values = [self.entries[0]]
        for minute in range(30, 1440, 30):
            values.append(self.entries.get(minute, values[-1]))
        return values


@dataclass
class PumpSetup:
    """What a person enters besides their preferences. Glucose is in mg/dL, whatever `units` they see."""

    basal: Schedule
    isf: Schedule
    carb_ratio: Schedule
    target: Schedule
    action_hours: float
    max_basal: float
    max_bolus: float = 15
    model: str = "722"
    units: str = "mg/dL"


def _entries(schedule: Schedule, minute_key: str, *value_keys: str) -> list[Json]:
    return [
        {"start": f"{minute // 60:02}:{minute % 60:02}:00", minute_key: minute}
        | dict.fromkeys(value_keys, value)
        for minute, value in schedule.entries.items()
    ]


def _units(therapy: PumpSetup) -> Json:
    return {"units": "mg/dL", "user_preferred_units": therapy.units}


def basal_profile(therapy: PumpSetup) -> list[Json]:
    return _entries(therapy.basal, "minutes", "rate")


def sensitivities(therapy: PumpSetup) -> Json:
    return {**_units(therapy), "sensitivities": _entries(therapy.isf, "offset", "sensitivity")}


def carb_ratios(therapy: PumpSetup) -> Json:
    return {"units": "grams", "schedule": _entries(therapy.carb_ratio, "offset", "ratio")}


def bg_targets(therapy: PumpSetup) -> Json:
    return {**_units(therapy), "targets": _entries(therapy.target, "offset", "low", "high")}


def pump_settings(therapy: PumpSetup) -> Json:
    return {
        "insulin_action_curve": therapy.action_hours,
        "maxBolus": therapy.max_bolus,
        "maxBasal": therapy.max_basal,
    }


ONLY_IN_PREFERENCES = {
    "adv_target_adjustments": False,
    "exercise_mode": False,
    "wide_bg_target_range": False,
    "useWeightedAverage": False,
    "updateInterval": 20,
}


def preferences_of(profile: Json) -> Json:
    """Those that a profile was made from, as far as it shows them."""
    defaults = ONLY_IN_PREFERENCES | {
        each.preference: each.default for each in SETTINGS.values() if each.preference
    }
    return {name: profile.get(name, default) for name, default in defaults.items()}


def profile_at(minute: int, therapy: PumpSetup, from_preferences: Json, temp_target: float | None) -> Json:
    entered = temp_target or therapy.target.at(minute)
    target = PROFILE_TARGET.nearest(entered)
    flag = {"temptargetSet": True} if temp_target else {}
    targets = bg_targets(therapy)
    for entry in targets["targets"]:
        if entry["offset"] == therapy.target.start_at(minute):
            entry.update(flag, low=entered, high=entered, min_bg=target, max_bg=target)
    return {
        **from_preferences,
        **flag,
        "target_bg": False,
        "autotune_isf_adjustmentFraction": 1,
        "dia": therapy.action_hours,
        "model": therapy.model,
        "out_units": therapy.units,
        "current_basal": therapy.basal.at(minute),
        "max_daily_basal": max(therapy.basal.entries.values()),
        "max_basal": therapy.max_basal,
        "min_bg": target,
        "max_bg": target,
        "sens": therapy.isf.at(minute),
        "carb_ratio": therapy.carb_ratio.at(minute),
        "basalprofile": basal_profile(therapy),
        "isfProfile": sensitivities(therapy),
        "carb_ratios": carb_ratios(therapy),
        "bg_targets": targets,
    }


def profile_inputs(therapy: PumpSetup, preferences: Json, temp_targets: list[Json]) -> Json:
    """What makeProfile takes."""
    return {
        "preferences": preferences,
        "pumpSettings": pump_settings(therapy),
        "bgTargets": bg_targets(therapy),
        "basalProfile": basal_profile(therapy),
        "isf": sensitivities(therapy),
        "carbRatios": carb_ratios(therapy),
        "tempTargets": temp_targets,
        "model": f'"{therapy.model}"',  # the app passes a file's text, quotes and all
        "trioSettings": {},
    }
