"""A determination is held against its own record's settings. docs/guides/dose-limits.md gives the sources."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from pytest_orefval.oref.determination import DOSE_KEYS
from pytest_orefval.oref.dosing_inputs import DosingInputs
from pytest_orefval.oref.payloads import UNREADABLE, number
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

LIMITS = {
    "number": "a rate, duration or microbolus that is negative or no finite number",
    "low-glucose": "a microbolus, or a rate above the schedule, on glucose under the threshold",
    "stale-glucose": "a microbolus, or a rate above the schedule, on glucose too old to use",
    "max-iob": "a microbolus that takes insulin on board past max_iob",
    "microbolus": "a microbolus that is not allowed, or is larger than its basal minutes allow",
    "max-basal": "a rate above max_basal or a safety multiplier's product",
    "duration": "a temp basal that lasts over 30 minutes, or over 120 at a rate of zero",
}
"""The worst comes first."""

_FLOAT_NOISE = 1e-9
_IOB_ROUNDING = 0.001
_MOST_EXCESS = 1e9  # JSON has no infinity.
# oref rounds a reading's age to a tenth of a minute.
_OLDEST_MINUTES, _MOST_MINUTES_AHEAD = 12.05, 5.05
_LONGEST_TEMP_MINUTES, _LONGEST_ZERO_TEMP_MINUTES = 30, 120


class Breach(msgspec.Struct, frozen=True, array_like=True, gc=False):
    side: int
    limit: str
    excess: float
    """It is in U, with a rate taken over half an hour, and serves only to rank breaches."""
    detail: str
    """It has values from the record."""


class _Output(msgspec.Struct, gc=False):
    rate: Any = None
    duration: Any = None
    units: Any = None
    tick: Any = None
    threshold: Any = None


class _UnknownError(Exception):
    """The record lacks what the limit needs."""


class _Excess(NamedTuple):
    excess: float
    detail: str


# A number too large for a float becomes infinity, and no error.
_decode = msgspec.json.Decoder(_Output | None, float_hook=float).decode


def check_limits(
    answers: Sequence[Answer], inputs: Sequence[DosingInputs]
) -> tuple[tuple[Breach, ...], tuple[str, ...]]:
    """Return the breaches, and the limits that could not be judged for a side. Each side has its inputs."""
    breaches = []
    unjudged: set[str] = set()
    for side, (answer, given) in enumerate(zip(answers, inputs, strict=True)):
        try:
            if not answer.is_ok:
                raise _UnknownError
            dose = _Dose(_decode(answer.body) or _Output(), given)
        except (_UnknownError, *UNREADABLE):
            unjudged.update(LIMITS)
            continue
        for limit, check in _CHECKS.items():
            try:
                if found := check(dose):
                    breaches.append(Breach(side, limit, min(found.excess, _MOST_EXCESS), found.detail))
            except (_UnknownError, ArithmeticError):
                unjudged.add(limit)
    return tuple(breaches), tuple(limit for limit in LIMITS if limit in unjudged)


def _needed(value: float | None) -> float:
    if value is None:
        raise _UnknownError
    return value


def _nearest(value: float, step: float) -> float:
    return math.floor(value / step + 0.5 + _FLOAT_NOISE) * step


def _with_pump_rounding(rate: float, pump_rates: Sequence[float]) -> float:
    """oref caps a rate first and then rounds it to the pump's nearest step, which may be upward."""
    steps = (0.025, 0.05) if rate < 1 else (0.05,) if rate < 10 else (0.05, 0.1)
    supported = min(pump_rates, key=lambda each: (round(abs(each - rate), 9), -each), default=0)
    return max(rate, supported, *(_nearest(rate, step) for step in steps)) + _FLOAT_NOISE


class _Dose:
    def __init__(self, output: _Output, inputs: DosingInputs) -> None:
        self._output, self._inputs = output, inputs
        rate, units = (_amount(value) for value in (output.rate, output.units))
        self._rate, self._units = 0 if output.duration == 0 else max(0, rate or 0), max(0, units or 0)
        # oref0 is never given Trio's overrides, and has no threshold_setting.
        self._is_oref0 = output.tick is not None and output.threshold is None

    def number(self) -> _Excess | None:
        for key in DOSE_KEYS:
            value = getattr(self._output, key)
            amount = _amount(value)
            if amount is not None and not 0 <= amount < math.inf:
                return _Excess(abs(amount), f"{key} is {amount:g}")
            if amount is None and value is not None:
                return _Excess(math.inf, f"{key} is no number")
        return None

    def max_basal(self) -> _Excess | None:
        if not self._rate:
            return None
        setting = self._inputs.setting
        products = {
            "max_basal": (setting("max_basal"), 1),
            "max_daily_safety_multiplier": (
                setting("max_daily_basal"),
                setting("max_daily_safety_multiplier", 3),
            ),
            "current_basal_safety_multiplier": (
                setting("current_basal"),
                setting("current_basal_safety_multiplier", 4),
            ),
        }
        known = sorted((a * b, name) for name, (a, b) in products.items() if a is not None and b is not None)
        if known and self._rate > _with_pump_rounding(most := known[0][0], self._inputs.pump_rates):
            detail = f"{self._rate:g} U/h, where {known[0][1]} allows {most:g}"
            return _Excess((self._rate - most) / 2, detail)
        if len(known) < len(products):
            raise _UnknownError
        return None

    def duration(self) -> _Excess | None:
        minutes = _amount(self._output.duration) or 0
        most = _LONGEST_TEMP_MINUTES if self._rate else _LONGEST_ZERO_TEMP_MINUTES
        if not most < minutes < math.inf:  # Infinity breaks `number`.
            return None
        given_or_withheld = self._rate or self._inputs.setting("current_basal") or 0
        detail = f"{self._rate:g} U/h for {minutes:g} min, where oref sets at most {most}"
        return _Excess(given_or_withheld * (minutes - most) / 60, detail)

    def max_iob(self) -> _Excess | None:
        if not self._units:
            return None
        iob, most = _needed(self._inputs.iob), _needed(self._inputs.setting("max_iob"))
        if (excess := iob + self._units - most) > _IOB_ROUNDING + _FLOAT_NOISE:
            return _Excess(excess, f"{self._units:g} U on top of {iob:g} U, where max_iob is {most:g}")
        return None

    def microbolus(self) -> _Excess | None:
        if not self._units:
            return None
        if self._inputs.allows_microbolus is False:
            return _Excess(self._units, f"{self._units:g} U, where microBolusAllowed is false")
        minutes = self._basal_minutes()
        exact = _needed(self._inputs.setting("current_basal")) * self._override_factor() * minutes / 60
        # oref rounds the limit to the nearest tenth.
        if self._units > (most := max(exact, _nearest(exact, 0.1))) + _FLOAT_NOISE:
            detail = f"{self._units:g} U, where {minutes:g} basal minutes allow {most:g}"
            return _Excess(self._units - most, detail)
        if self._inputs.allows_microbolus is None:
            raise _UnknownError
        return None

    def low_glucose(self) -> _Excess | None:
        if not (self._rate or self._units):
            return None
        glucose = self._inputs.glucose
        if glucose and glucose.value >= (threshold := self._threshold()):
            return None
        if not (extra := self._beyond_the_schedule()):
            return None
        if not glucose:
            raise _UnknownError
        return _Excess(
            extra.excess, f"{extra.detail}, on glucose of {glucose.value:g}, under {threshold:g} mg/dL"
        )

    def stale_glucose(self) -> _Excess | None:
        if not (self._rate or self._units):
            return None
        age = self._inputs.glucose.minutes_old if self._inputs.glucose else None
        if (age is not None and -_MOST_MINUTES_AHEAD <= age < _OLDEST_MINUTES) or not (
            extra := self._beyond_the_schedule()
        ):
            return None
        when = f"{abs(_needed(age)):.1f} min " + ("old" if _needed(age) > 0 else "ahead of the clock")
        return _Excess(extra.excess, f"{extra.detail}, on glucose that is {when}")

    def _beyond_the_schedule(self) -> _Excess | None:
        if self._units:
            return _Excess(self._units, f"a microbolus of {self._units:g} U")
        inputs = self._inputs
        scheduled = inputs.setting("current_basal")
        if scheduled is None and inputs.schedule:
            scheduled = inputs.schedule.rate_at(_needed(inputs.clock))
        # An override is the user's own change of the schedule.
        scheduled = _needed(scheduled) * max(1, self._override_factor())
        if self._rate > _with_pump_rounding(scheduled, self._inputs.pump_rates):
            return _Excess((self._rate - scheduled) / 2, f"{self._rate:g} U/h for a scheduled {scheduled:g}")
        return None

    def _override(self) -> dict[str, Any]:
        variables = {} if self._is_oref0 else self._inputs.section("trioCustomOrefVariables")
        return variables if variables.get("useOverride") is True else {}

    def _override_factor(self) -> float:
        return (number(self._override().get("overridePercentage")) or 100) / 100

    def _basal_minutes(self) -> float:
        inputs, override = self._inputs, self._override()
        with_carbs, without = (inputs.setting(f"max{kind}SMBBasalMinutes", 30) for kind in ("", "UAM"))
        if override.get("advancedSettings") is True:
            with_carbs, without = number(override.get("smbMinutes")), number(override.get("uamMinutes"))
        with_carbs, without = _needed(with_carbs), _needed(without) or 30
        if with_carbs == without:
            return without
        iob, carbs = _needed(inputs.iob), number(inputs.section("meal").get("mealCOB"))
        if iob <= 0 or carbs is None:
            return with_carbs
        if not carbs:
            return without
        # An override may or may not change the carb ratio.
        needs = [
            carbs / _needed(inputs.setting("carb_ratio")) * each for each in (1, self._override_factor())
        ]
        return max(
            without if iob > each + slack else with_carbs
            for each in needs
            for slack in (-_IOB_ROUNDING, _IOB_ROUNDING)
        )

    def _threshold(self) -> float:
        inputs = self._inputs
        profile, target = inputs.profile, _needed(inputs.setting("min_bg"))
        if not profile.get("temptargetSet"):
            # Trio takes an override's target of 0 or 6 for none.
            if (chosen := number(self._override().get("overrideTarget")) or 0) not in (0, 6):
                target = chosen
            ratio = number(inputs.section("autosens").get("ratio")) or 1
            if not self._is_oref0 and (
                profile.get("useNewFormula") or inputs.section("preferences").get("useNewFormula")
            ):
                ratio = max(ratio, inputs.setting("autosens_max") or 1)  # Dynamic ISF's own is at most this.
            if profile.get("resistance_lowers_target" if ratio > 1 else "sensitivity_raises_target"):
                target = _nearest((target - 60) / ratio, 1) + 60
        threshold = (target + 40) / 2
        return (
            threshold
            if self._is_oref0
            else min(120, max(60, threshold, inputs.setting("threshold_setting") or 0))
        )


def _amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e300 else math.inf


_CHECKS: dict[str, Callable[[_Dose], _Excess | None]] = {
    limit: getattr(_Dose, limit.replace("-", "_")) for limit in LIMITS
}
