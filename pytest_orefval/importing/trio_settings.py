"""Trio exports its settings as CSV, under the names and in the units that its screens show."""

import io
import re

from pytest_orefval.importing.tables import cells_in
from pytest_orefval.importing.values import Row, number, switch
from pytest_orefval.oref.profile import SHOWN_UNITS
from pytest_orefval.oref.settings import tidy

_COLUMNS = ("setting category", "subcategory", "setting name", "value", "unit")
_HEADER = "setting.(category|name)"
_NAMES = {
    "glucose units": SHOWN_UNITS,
    "maximum insulin on board (iob)": "max_iob",
    "maximum bolus": "maxBolus",
    "maximum basal rate": "max_basal",
    "maximum carbs on board (cob)": "maxCOB",
    "minimum safety threshold": "threshold_setting",
    "autosens max": "autosens_max",
    "autosens min": "autosens_min",
    "rewind resets autosens": "rewind_resets_autosens",
    "enable smb always": "enableSMB_always",
    "enable smb with cob": "enableSMB_with_COB",
    "enable smb with temptarget": "enableSMB_with_temptarget",
    "enable smb after carbs": "enableSMB_after_carbs",
    "enable smb with high glucose": "enableSMB_high_bg",
    "high glucose target": "enableSMB_high_bg_target",
    "allow smb with high temptarget": "allowSMB_with_high_temptarget",
    "enable uam": "enableUAM",
    "max smb basal minutes": "maxSMBBasalMinutes",
    "max uam basal minutes": "maxUAMSMBBasalMinutes",
    "max allowed glucose rise for smb": "maxDelta_bg_threshold",
    "adjustment factor (af)": "adjustmentFactor",
    "sigmoid adjustment factor": "adjustmentFactorSigmoid",
    "weighted average of tdd": "weightPercentage",
    "adjust basal": "tddAdjBasal",
    "high temptarget raises sensitivity": "high_temptarget_raises_sensitivity",
    "low temptarget lowers sensitivity": "low_temptarget_lowers_sensitivity",
    "sensitivity raises target": "sensitivity_raises_target",
    "resistance lowers target": "resistance_lowers_target",
    "half basal exercise target": "half_basal_exercise_target",
    "max daily safety multiplier": "max_daily_safety_multiplier",
    "current basal safety multiplier": "current_basal_safety_multiplier",
    "use custom peak time": "useCustomPeakTime",
    "duration of insulin action": "dia",
    "insulin peak time": "insulinPeakTime",
    "skip neutral temps": "skip_neutral_temps",
    "unsuspend if no temp": "unsuspend_if_no_temp",
    "suspend zeros iob": "suspend_zeros_iob",
    "smb delivery ratio": "smb_delivery_ratio",
    "smb interval": "SMBInterval",
    "min 5m carb impact": "min_5m_carbimpact",
    "remaining carbs percentage": "remainingCarbsFraction",
    "remaining carbs cap": "remainingCarbsCap",
    "noisy cgm target increase": "noisyCGMTargetMultiplier",
    "maximum meal absorption time": "maxMealAbsorptionTime",
    "carbs required threshold": "carbsReqThreshold",
}
_OF_AN_OVERRIDE = {
    "basal rate adjustment": "overridePercentage",
    "target": "overrideTarget",
    "advanced settings": "advancedSettings",
    "smb minutes": "smbMinutes",
    "uam minutes": "uamMinutes",
    "smb schedule start": "start",
    "smb schedule end": "end",
}
_MMOL_L_PER_MG_DL = 0.0555


def is_trios_export(text: str) -> bool:
    return bool(re.search(_HEADER, text[:1000], re.IGNORECASE)) and not text.lstrip().startswith(("#", "{"))


def settings_in(text: str) -> Row:
    """Return what a settings file in TOML would hold. Rows about anything else are passed over."""
    table, written = cells_in(io.StringIO(text, newline=None), _HEADER), Row()
    header = [re.sub("[ _]", " ", name.lower()) for name in next(table, [])]
    if lacking := [name for name in _COLUMNS if name not in header]:
        raise ValueError(f"it lacks Trio's column `{lacking[0]}`")
    for cells in table:
        row = dict(zip(header, cells, strict=False))
        category, group, name, value, unit = (row.get(column, "") for column in _COLUMNS)
        name, word = name.lower(), value.lower()
        if category.lower() == "override presets":
            preset = written.setdefault("overrides", {}).setdefault(group, {})
            preset |= _of_an_override(name, word, unit)
        elif name == "dynamic isf":
            if word not in ("disabled", "sigmoid", "logarithmic"):
                raise ValueError("Dynamic ISF takes Disabled, Sigmoid or Logarithmic")
            written |= {"useNewFormula": word != "disabled", "sigmoid": word == "sigmoid"}
        elif name == "insulin type":
            is_faster = re.search("fiasp|lyumjev|ultra", word)
            written["curve"] = (
                "bilinear" if word == "bilinear" else "ultra-rapid" if is_faster else "rapid-acting"
            )
        elif name in _NAMES:
            written[_NAMES[name]] = _in_our_units(_NAMES[name], value, unit)
    if not written:
        raise ValueError("it names no setting in English. Set Trio's language to English, and export again")
    return written


def _of_an_override(name: str, word: str, unit: str) -> Row:
    if name in ("smb", "smb scheduled"):
        return {"smbIsOff" if name == "smb" else "smbIsScheduledOff": not switch(word)}
    if name == "affects":
        return {"isfAndCr": "and" in word, "isf": "isf" in word, "cr": "cr" in word}
    key = _OF_AN_OVERRIDE.get(name)
    # Trio writes this target in the phone's language, which may have a decimal comma.
    return {key: _in_our_units(key, word.removesuffix("%").replace(",", "."), unit)} if key else {}


def _in_our_units(name: str, value: str, unit: str) -> object:
    if not value:
        raise ValueError(f"{name} has no value")
    if unit == "%":
        return tidy((number({name: value.removesuffix("%")}, name) or 0) / 100)
    return round((number({name: value}, name) or 0) / _MMOL_L_PER_MG_DL) if "mmol" in unit.lower() else value
