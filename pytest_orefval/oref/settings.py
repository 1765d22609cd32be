"""Each of Trio's settings has its places in a record, a default, and limits on what a person may choose."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pytest_orefval.oref.payloads import Part

Value = bool | int | float | str

PARTS_WITH_SETTINGS = (Part.PUMP_SETTINGS, Part.PREFERENCES, Part.PROFILE)


class Limits(NamedTuple):
    """A picker in the app has these limits. Both ends are allowed."""

    least: float
    most: float
    step: float = 1

    def values(self) -> list[float]:
        count = int((self.most - self.least) / self.step + 1e-9) + 1
        return [tidy(self.least + n * self.step) for n in range(count)]

    def nearest(self, value: float) -> float:
        held = min(self.most, max(self.least, value))
        return min(self.most, tidy(self.least + round((held - self.least) / self.step) * self.step))


def tidy(number: float) -> float:
    """Write a decimal as the app does: without a float's tail, and a whole number without a point."""
    whole = round(number)
    return whole if abs(number - whole) < 1e-7 else round(number, 6)


@dataclass(frozen=True)
class Setting:
    name: str
    default: Value
    preference: str | None
    """This is its key in `preferences`, if it is there."""
    profile: str | None
    pump: str | None = None
    """This is its key in makeProfile's `pumpSettings`."""
    limits: Limits | None = None
    choices: tuple[Value, ...] = ()
    """It can be these besides its default, where it has no picker of numbers."""

    @property
    def type(self) -> type:
        """The type is `bool`, `str`, or `float` for any number."""
        return type(self.default) if isinstance(self.default, bool | str) else float

    @cached_property
    def values(self) -> tuple[Value, ...]:
        """The app allows these: the default, and then the others by their distance from it."""
        default = self.default
        if self.limits is None or isinstance(default, str):
            return (default, *self.choices)
        return tuple(sorted({default, *self.limits.values()}, key=lambda each: (abs(each - default), each)))

    def allows(self, value: object) -> bool:
        """Say whether the value lies within the app's limits, on a step or not."""
        if isinstance(value, bool) != isinstance(self.default, bool):
            return False
        if self.limits and isinstance(value, int | float):
            return self.limits.least <= value <= self.limits.most
        return value in self.values

    def places(self, payload: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
        """Yield each object of a payload that holds the setting, with its key there."""
        spellings = {
            Part.PREFERENCES: self.preference,
            Part.PUMP_SETTINGS: self.pump,
            Part.PROFILE: self.profile,
        }
        for section, key in spellings.items():
            holder = payload.get(section)
            if key and isinstance(holder, dict) and key in holder:
                yield holder, key


def _switch(name: str, *, default: bool = False, in_profile: bool = True) -> Setting:
    return Setting(name, default, name, name if in_profile else None, choices=(not default,))


def _number(name: str, default: float, least: float, most: float, step: float) -> Setting:
    return Setting(name, default, name, name, limits=Limits(least, most, step))


_SETTINGS = (
    # Limits on insulin.
    _number("max_iob", 0, 0, 30, 1),
    _number("max_daily_safety_multiplier", 3, 1, 5, 0.1),
    _number("current_basal_safety_multiplier", 4, 1, 5, 0.1),
    _number("threshold_setting", 60, 60, 120, 1),
    Setting("max_basal", 10, None, "max_basal", "maxBasal", Limits(0.5, 30, 0.5)),
    Setting("maxBolus", 10, None, None, "maxBolus", Limits(0.5, 30, 0.5)),
    # The insulin. `bilinear` decodes too, but the app never chooses it, and its iob refuses it.
    Setting("dia", 10, None, "dia", "insulin_action_curve", Limits(5, 10, 0.5)),
    Setting("curve", "rapid-acting", "curve", "curve", choices=("ultra-rapid",)),
    _switch("useCustomPeakTime"),
    _number("insulinPeakTime", 75, 35, 120, 1),
    # Sensitivity and targets.
    _number("autosens_max", 1.2, 0.5, 2, 0.05),
    _number("autosens_min", 0.7, 0.5, 1, 0.05),
    _switch("rewind_resets_autosens", default=True),
    _switch("high_temptarget_raises_sensitivity"),
    _switch("low_temptarget_lowers_sensitivity"),
    _switch("sensitivity_raises_target"),
    _switch("resistance_lowers_target"),
    _number("half_basal_exercise_target", 160, 105, 300, 5),
    _number("noisyCGMTargetMultiplier", 1.3, 1, 2, 0.05),
    # Dynamic ISF.
    _switch("useNewFormula"),
    _switch("sigmoid"),
    _switch("tddAdjBasal"),
    _number("adjustmentFactor", 0.8, 0.3, 3, 0.05),
    _number("adjustmentFactorSigmoid", 0.5, 0.1, 2, 0.05),
    _number("weightPercentage", 0.35, 0.05, 1, 0.05),
    # Microboluses.
    _switch("enableSMB_always"),
    _switch("enableSMB_with_COB"),
    _switch("enableSMB_with_temptarget"),
    _switch("enableSMB_after_carbs"),
    _switch("enableSMB_high_bg"),
    _number("enableSMB_high_bg_target", 110, 70, 200, 1),
    _switch("allowSMB_with_high_temptarget"),
    _switch("enableUAM"),
    _switch("A52_risk_enable"),
    _number("maxSMBBasalMinutes", 30, 15, 180, 5),
    _number("maxUAMSMBBasalMinutes", 30, 15, 180, 5),
    _number("SMBInterval", 3, 1, 10, 1),
    _number("smb_delivery_ratio", 0.5, 0.3, 0.7, 0.05),
    _number("maxDelta_bg_threshold", 0.2, 0.1, 0.4, 0.05),
    # The app takes it from the pump.
    Setting("bolus_increment", 0.1, "bolus_increment", "bolus_increment", choices=(0.05, 0.025)),
    # Carbs.
    _number("maxCOB", 120, 0, 300, 5),
    _number("maxMealAbsorptionTime", 6, 4, 10, 1),
    _number("min_5m_carbimpact", 8, 1, 20, 1),
    _number("remainingCarbsFraction", 1, 0.5, 1, 0.05),
    _number("remainingCarbsCap", 90, 0, 200, 5),
    _number("carbsReqThreshold", 1, 0, 10, 0.1),
    # The pump.
    _switch("skip_neutral_temps"),
    _switch("unsuspend_if_no_temp"),
    _switch("suspend_zeros_iob", default=True),
    # These never reach the profile.
    _switch("adv_target_adjustments", in_profile=False),
    _switch("exercise_mode", in_profile=False),
    _switch("wide_bg_target_range", in_profile=False),
    _switch("useWeightedAverage", in_profile=False),
    Setting("updateInterval", 20, "updateInterval", None, limits=Limits(1, 60, 5)),
    # Every profile has these, and nothing in the app changes them.
    Setting("target_bg", False, None, "target_bg"),
    Setting("autotune_isf_adjustmentFraction", 1, None, "autotune_isf_adjustmentFraction"),
)

SETTINGS = {setting.name: setting for setting in _SETTINGS}

# The app's other pickers. Glucose is in mg/dL, whatever the person sees.
BASAL_RATE = Limits(0.05, 30, 0.05)
ISF = Limits(9, 540)
CARB_RATIO = Limits(1, 50, 0.1)
TARGET = Limits(72, 180)
TEMP_TARGET = Limits(80, 200)
OVERRIDE_PERCENTAGE = Limits(40, 150)
OVERRIDE_TARGET = Limits(72, 270)
OVERRIDE_SMB_MINUTES = Limits(0, 180, 5)
CARBS = Limits(1, 300)
RANGES = {
    **{name: each.limits for name, each in SETTINGS.items() if each.limits},
    "basal": BASAL_RATE,
    "isf": ISF,
    "carb_ratio": CARB_RATIO,
    "target": TARGET,
    "carbs": CARBS,
    "temp_target": TEMP_TARGET,
    "override_percentage": OVERRIDE_PERCENTAGE,
    "override_target": OVERRIDE_TARGET,
    "override_minutes": OVERRIDE_SMB_MINUTES,
}
"""This has every picker of numbers. The wide mix spans each."""

PROFILE_TARGET = Limits(80, 200)
"""A profile's `min_bg` and `max_bg` are held to this."""

# For each curve: its own peak, and the limits on a custom one.
_PEAKS = {"rapid-acting": (75, Limits(50, 120)), "ultra-rapid": (55, Limits(35, 100))}


PEAK = "insulinPeakTime"
DECIDE_THE_PEAK = ("curve", "useCustomPeakTime", PEAK)


def peak_minutes(preferences: Mapping[str, Any]) -> float:
    """Return the `insulinPeakTime` of the profile that the app makes from these preferences."""
    usual, limits = _PEAKS[preferences["curve"]]
    return limits.nearest(preferences["insulinPeakTime"]) if preferences["useCustomPeakTime"] else usual
