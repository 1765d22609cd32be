"""What a differing determination means for the person wearing the pump. Nothing here bears on a verdict."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

import msgspec

from pytest_orefval.base.text import shorten
from pytest_orefval.compare.amounts import change, signed
from pytest_orefval.compare.exact import Comparison
from pytest_orefval.compare.values import Number, Value

DOSING_FUNCTION = "determineBasal"
DOSE_KEYS = ("rate", "duration", "units")
DOSE_PATHS = tuple(f"output.{key}" for key in DOSE_KEYS)

CHANGES_OF_DOSE = {
    "not-a-number": "a dose that is not a number",
    "more": "more insulin",
    "zero-temp-lost": "a zero temp lost",
    "microbolus-gained": "a microbolus gained",
    "unsent-gained": "an answer that Trio would not send to the pump",
    "unsent-lost": "an answer that Trio would now send to the pump",
    "refusal-gained": "an answer turned into a refusal",
    "refusal-lost": "a refusal turned into an answer",
    "less": "less insulin",
    "zero-temp-gained": "a zero temp gained",
    "microbolus-lost": "a microbolus lost",
    "other-command": "another pump command, direction unknown",
}
CONSEQUENCES = {
    **CHANGES_OF_DOSE,
    "unknown": "dose unknown: a side failed, or it is masked or cannot be read",
    "no-duration": "another rate, but with no duration, which leaves the pump alone",
    "other-values": "other values, with the same dose",
    "forecasts": "forecasts only",
    "text": "text only",
}

_TEXT_KEYS = {"reason", "error", "manualBolusErrorString"}
_FORECAST_KEYS = {"predBGs", "eventualBG", "minPredBG", "minGuardBG"}

# As Trio's `Determination` decodes them.
_FORECASTS = ("IOB", "ZT", "COB", "UAM")
_NUMBER_KEYS = (
    *("insulinReq", "sensitivityRatio", "IOB", "COB", "carbsReq", "bg", "reservoir", "ISF", "TDD", "CR"),
    *("current_target", "minDelta", "expectedDelta", "minGuardBG", "minPredBG", "threshold"),
)


class Command(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What one side tells the pump, in the worker's digits."""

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


class Dose(msgspec.Struct, frozen=True, array_like=True, gc=False):
    consequences: tuple[str, ...]
    """Each one that applies, in the order of `CONSEQUENCES`."""
    a: Command = Command()
    b: Command = Command()
    rate_change: str | None = None
    """In U/h, if both sides set a temp basal."""
    units_change: str | None = None
    unsent_because: str = ""
    """What keeps one side's answer from the pump."""

    @property
    def has_changed(self) -> bool:
        return self.consequences[0] in CHANGES_OF_DOSE

    @property
    def may_be_more(self) -> bool:
        """Whether it might give more insulin, though the outputs do not show that."""
        open_ended = {"not-a-number", "zero-temp-lost", "other-command", "unsent-gained", "unsent-lost"}
        return "more" not in self.consequences and not open_ended.isdisjoint(self.consequences)

    def summary(self) -> str:
        """The consequences and the size of the change, but neither dose."""
        changes = ((self.rate_change, "U/h"), (self.units_change, "U"))
        amounts = ", ".join(f"{signed(amount)} {unit}" for amount, unit in changes if amount)
        amounts = ", ".join(filter(None, (amounts, self.unsent_because)))
        return "; ".join(CONSEQUENCES[name] for name in self.consequences) + (
            f" ({amounts})" if amounts else ""
        )

    def commands(self) -> str:
        a, b = self.a, self.b
        pairs = (("temp basal", a.temp_basal, b.temp_basal), ("microbolus", a.microbolus, b.microbolus))
        return "; ".join(f"{name}: {before} -> {after}" for name, before, after in pairs if before != after)


UNKNOWN_DOSE = Dose(("unknown",))


class _Temp(NamedTuple):
    rate: Decimal
    minutes: Decimal
    is_percent: bool


class _Determination:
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
            _Temp(rate, minutes, fields.get("temp") == "percent") if rate is not None and minutes else None
        )
        self.is_zero_temp = self.temp is not None and self.temp.rate == 0


def _obstacles(output: Value, other: Value) -> set[str]:
    """Why Trio would drop the whole determination: it cannot decode it, or finds no `deliverAt`."""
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


def masked_dose_keys(masked: Collection[str]) -> list[str]:
    return [key for key in DOSE_KEYS if key in masked]


def dose_of(comparison: Comparison, masked: Collection[str]) -> Dose:
    """For two determinations that differ."""
    # What both sides lack says only that the algorithm is not Trio's. What one alone lacks is a change.
    in_a, in_b = _obstacles(*comparison.outputs), _obstacles(*comparison.outputs[::-1])
    if any(not isinstance(each, dict) or is_refusal(DOSING_FUNCTION, each) for each in comparison.outputs):
        in_a = in_b = set()
    a = _Determination(comparison.outputs[0], is_sent=not in_a > in_b)
    b = _Determination(comparison.outputs[1], is_sent=not in_b > in_a)
    keys = {difference.place[0] if difference.place else None for difference in comparison.differences}
    if (a.has_non_number or b.has_non_number) and keys & {*DOSE_KEYS, None}:
        return Dose(("not-a-number",))
    rate = None
    if a.temp and b.temp and not (a.temp.is_percent or b.temp.is_percent):
        rate = change(a.temp.rate, b.temp.rate)
    units = change(a.units, b.units)
    found = {*_of_temp_basal(a, b), *_of_microbolus(a, b)}
    if a.is_refusal != b.is_refusal:
        found.add("refusal-gained" if b.is_refusal else "refusal-lost")
    if in_a < in_b or in_b < in_a:
        found.add("unsent-gained" if in_a < in_b else "unsent-lost")
    if found:
        consequences = tuple(name for name in CONSEQUENCES if name in found)
        rate_change, units_change = (str(each) if each else None for each in (rate, units))
        return Dose(
            consequences, a.command, b.command, rate_change, units_change, ", ".join(sorted(in_a ^ in_b))
        )
    if masked_dose_keys(masked) or not all(isinstance(each, dict | None) for each in comparison.outputs):
        return UNKNOWN_DOSE
    if "rate" in keys and (a.has_idle_rate or b.has_idle_rate):
        return Dose(("no-duration",))
    if keys <= _TEXT_KEYS:
        return Dose(("text",))
    # The text quotes the forecasts, so it changes with them.
    return Dose(("forecasts",) if keys <= _FORECAST_KEYS | _TEXT_KEYS else ("other-values",))


def _of_temp_basal(a: _Determination, b: _Determination) -> Iterator[str]:
    if (a.temp, a.cancels) == (b.temp, b.cancels):
        return
    if a.is_zero_temp != b.is_zero_temp:
        yield "zero-temp-lost" if a.is_zero_temp else "zero-temp-gained"
    # Where a direction is unknown, it depends on the running temp and the schedule, which are inputs.
    if not (a.temp and b.temp and a.temp.is_percent == b.temp.is_percent):
        if a.is_zero_temp == b.is_zero_temp:
            yield "other-command"
    elif _withholds_throughout(a.temp, b.temp):
        yield "more"
    elif _withholds_throughout(b.temp, a.temp):
        yield "less"
    else:
        if a.temp.rate != b.temp.rate:
            yield "more" if b.temp.rate > a.temp.rate else "less"
        if a.temp.minutes != b.temp.minutes:
            yield "other-command"


def _withholds_throughout(temp: _Temp, other: _Temp) -> bool:
    return temp.rate == 0 <= other.rate and temp.minutes >= other.minutes


def _of_microbolus(a: _Determination, b: _Determination) -> Iterator[str]:
    if a.units != b.units:
        yield "more" if b.units > a.units else "less"
    if (a.units > 0) != (b.units > 0):
        yield "microbolus-gained" if b.units > 0 else "microbolus-lost"
