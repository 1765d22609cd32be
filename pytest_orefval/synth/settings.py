"""A therapy as the app stores it: schedules, preferences and the profile made from them."""

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import preferences_of, profile_at
from pytest_orefval.synth.scenarios import LAST
from pytest_orefval.synth.simulation import PUMP_STEP, Day, Therapy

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


def preferences(therapy: Therapy) -> Json:
    return preferences_of(_in_profile_and_preferences(therapy))


def profile(day: Day) -> Json:
    chosen = _in_profile_and_preferences(day.therapy)
    return profile_at(day.minute, day.therapy, chosen, day.script.temp_target_at(LAST))
