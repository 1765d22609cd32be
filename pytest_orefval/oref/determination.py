"""This module works out what Trio would tell the pump, given one determination."""

from decimal import Decimal
from typing import NamedTuple

import msgspec

from pytest_orefval.base.text import shorten
from pytest_orefval.base.values import Number, Value

DOSING_FUNCTION = "determineBasal"
DOSE_KEYS = ("rate", "duration", "units")

# As Trio's `Determination` decodes them.
_FORECASTS = ("IOB", "ZT", "COB", "UAM")
_NUMBER_KEYS = (
    *("insulinReq", "sensitivityRatio", "IOB", "COB", "carbsReq", "bg", "reservoir", "ISF", "TDD", "CR"),
    *("current_target", "minDelta", "expectedDelta", "minGuardBG", "minPredBG", "threshold"),
)


class Command(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One side tells the pump this, in the worker's digits."""

    rate: str | None = None
    """None leaves the pump alone."""
    duration: str | None = None
    units: str | None = None

    @property
    def cancels(self) -> bool:
        return self.duration is not None and float(self.duration) == 0

    @property
    def temp_basal(self) -> str:
        if self.rate is None:
            return "pump left alone"
        if self.cancels:
            return "cancelled"
        return f"{shorten(self.rate, 45)} U/h" + (
            f" for {shorten(self.duration, 45)} min" if self.duration else ""
        )

    @property
    def microbolus(self) -> str:
        return "none" if self.units is None else f"{shorten(self.units, 45)} U"


class Temp(NamedTuple):
    rate: Decimal
    minutes: Decimal
    is_percent: bool


class Determination:
    def __init__(self, output: Value, *, is_sent: bool) -> None:
        self.is_refusal = not isinstance(output, dict) or is_refusal(DOSING_FUNCTION, output)
        fields = output if isinstance(output, dict) else {}
        numbers = {key: value for key in DOSE_KEYS if isinstance(value := fields.get(key), Number)}
        self.has_non_number = any(fields.get(key) is not None and key not in numbers for key in DOSE_KEYS)
        # Trio sets a temp basal only from a rate and a duration together.
        has_temp = "rate" in numbers and "duration" in numbers
        self.has_idle_rate = "rate" in numbers and not has_temp
        sent = {key: number for key, number in numbers.items() if is_sent and (has_temp or key == "units")}
        self.command = Command(**{key: number.digits for key, number in sent.items()})
        rate, minutes, units = (sent[key].value if key in sent else None for key in DOSE_KEYS)
        self.units = units or Decimal(0)
        # A duration of 0 returns the pump to its schedule, whatever the rate: it is no zero temp.
        self.cancels = minutes == 0
        self.temp = (
            Temp(rate, minutes, fields.get("temp") == "percent") if rate is not None and minutes else None
        )
        self.is_zero_temp = self.temp is not None and self.temp.rate == 0


def is_trios_runtime(runtime: str) -> bool:
    """The only oref in Swift is Trio's, and a worker for its JavaScript says so."""
    return "swift" in runtime.lower() or "trio" in runtime.lower()


def has_trios_keys(output: Value) -> bool:
    """Trio's JavaScript writes these in a full determination, and oref0 never does."""
    return isinstance(output, dict) and not output.keys().isdisjoint(("current_target", "TDD"))


def obstacles(output: Value, other: Value) -> set[str]:
    """Say why Trio would drop the whole determination: it cannot decode it, or finds no `deliverAt`."""
    fields = output if isinstance(output, dict) else {}
    # oref0 has added some of these as text for display, so only one that changes its type counts.
    shared = [key for key in _NUMBER_KEYS if isinstance(other, dict) and key in other]
    forecasts = fields.get("predBGs")
    curves = [forecasts.get(name) for name in _FORECASTS] if isinstance(forecasts, dict) else [forecasts]
    faults = {
        "no deliverAt": fields.get("deliverAt") in (None, "Invalid Date"),
        "no reason": not isinstance(fields.get("reason"), str),
        "an unknown temp": fields.get("temp") not in (None, "absolute", "percent"),
        "eventualBG is no whole number": not (
            fields.get("eventualBG") is None or _is_whole(fields["eventualBG"])
        ),
        "a forecast is no list of whole numbers": not all(
            curve is None or (isinstance(curve, list) and all(map(_is_whole, curve))) for curve in curves
        ),
        **{f"{key} is no number": not isinstance(fields.get(key), Number | None) for key in shared},
    }
    return {fault for fault, is_found in faults.items() if is_found}


def _is_whole(value: Value) -> bool:
    return isinstance(value, Number) and value.value == value.value.to_integral_value()


def is_refusal(function: str, output: Value) -> bool:
    if isinstance(output, Number):
        return function == "makeProfile" and output.value == -1
    return isinstance(output, dict) and output.get("error") is not None
