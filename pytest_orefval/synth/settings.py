"""A therapy as the app stores it: schedules, preferences and the profile made from them."""

from pytest_orefval.oref.settings import PROFILE_TARGET, SETTINGS
from pytest_orefval.synth.app_state import Json
from pytest_orefval.synth.scenarios import LAST
from pytest_orefval.synth.simulation import PUMP_STEP, Day, PumpSetup, Schedule, Therapy

# Trio refuses a profile that lacks any of these, although each has a default.
_UNVARIED = {
    "A52_risk_enable": False,
    "SMBInterval": 3,
    "adjustmentFactor": 0.8,
    "adjustmentFactorSigmoid": 0.5,
    "allowSMB_with_high_temptarget": False,
    "autosens_max": 1.2,
    "autosens_min": 0.7,
    "bolus_increment": PUMP_STEP,
    "carbsReqThreshold": 1,
    "current_basal_safety_multiplier": 4,
    "enableSMB_after_carbs": False,
    "enableSMB_high_bg": False,
    "enableSMB_high_bg_target": 110,
    "enableSMB_with_temptarget": False,
    "half_basal_exercise_target": 160,
    "high_temptarget_raises_sensitivity": True,
    "low_temptarget_lowers_sensitivity": False,
    "maxCOB": 120,
    "maxDelta_bg_threshold": 0.2,
    "maxMealAbsorptionTime": 6,
    "maxSMBBasalMinutes": 30,
    "maxUAMSMBBasalMinutes": 30,
    "max_daily_safety_multiplier": 3,
    "min_5m_carbimpact": 8,
    "noisyCGMTargetMultiplier": 1.3,
    "remainingCarbsCap": 90,
    "remainingCarbsFraction": 1,
    "resistance_lowers_target": False,
    "rewind_resets_autosens": True,
    "sensitivity_raises_target": False,
    "skip_neutral_temps": False,
    "smb_delivery_ratio": 0.5,
    "suspend_zeros_iob": True,
    "tddAdjBasal": False,
    "threshold_setting": 60,
    "unsuspend_if_no_temp": False,
    "useCustomPeakTime": False,
    "weightPercentage": 0.35,
}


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


def _in_profile_and_preferences(therapy: Therapy) -> Json:
    return {
        **_UNVARIED,
        "max_iob": therapy.max_iob,
        "curve": "rapid-acting" if therapy.peak_minutes == 75 else "ultra-rapid",
        "insulinPeakTime": therapy.peak_minutes,
        "enableUAM": therapy.microboluses,
        "enableSMB_always": therapy.microboluses,
        "enableSMB_with_COB": therapy.microboluses,
        "useNewFormula": therapy.dynamic_isf,
        "sigmoid": therapy.dynamic_isf and therapy.sigmoid,
    }


_ONLY_IN_PREFERENCES = {
    "adv_target_adjustments": False,
    "exercise_mode": False,
    "wide_bg_target_range": False,
    "useWeightedAverage": False,
    "updateInterval": 20,
}


def preferences(therapy: Therapy) -> Json:
    return {**_in_profile_and_preferences(therapy), **_ONLY_IN_PREFERENCES}


def preferences_of(profile: Json) -> Json:
    """Those that a profile was made from, as far as it shows them."""
    defaults = _ONLY_IN_PREFERENCES | {
        each.preference: each.default for each in SETTINGS.values() if each.preference
    }
    return {name: profile.get(name, default) for name, default in defaults.items()}


def profile(day: Day) -> Json:
    chosen = _in_profile_and_preferences(day.therapy)
    return profile_at(day.minute, day.therapy, chosen, day.script.temp_target_at(LAST))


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
