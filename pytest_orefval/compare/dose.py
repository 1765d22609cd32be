"""This says what a differing determination means for the pump's wearer. It has no bearing on a verdict."""

from collections.abc import Collection, Iterator
from decimal import Decimal

import msgspec

from pytest_orefval.base.values import change, signed
from pytest_orefval.compare.delivery import Extra, extra_insulin
from pytest_orefval.compare.exact import Comparison
from pytest_orefval.compare.masks import hidden_dose
from pytest_orefval.oref.determination import (
    DOSE_KEYS,
    DOSING_FUNCTION,
    Command,
    Determination,
    Temp,
    has_trios_keys,
    is_refusal,
    obstacles,
)
from pytest_orefval.oref.dosing_inputs import DosingInputs

DOSE_PATHS = tuple(f"output.{key}" for key in DOSE_KEYS)

CHANGES_OF_DOSE = {
    "not-a-number": "a dose that is not a number",
    "more": "more insulin",
    "zero-temp-lost": "a zero temp lost",
    "microbolus-gained": "a microbolus gained",
    "microbolus-larger": "a larger microbolus, which a lower temp basal makes up for",
    "unsent-gained": "an answer that Trio would not send to the pump",
    "unsent-lost": "an answer that Trio would now send to the pump",
    "refusal-gained": "an answer turned into a refusal",
    "refusal-lost": "a refusal turned into an answer",
    "less": "less insulin",
    "zero-temp-gained": "a zero temp gained",
    "microbolus-lost": "a microbolus lost",
    "other-command": "another pump command, direction unknown",
    "same-insulin": "another pump command, for the same insulin",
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


class Dose(msgspec.Struct, frozen=True, array_like=True, gc=False):
    consequences: tuple[str, ...]
    """Each one that applies, in the order of `CONSEQUENCES`."""
    a: Command = Command()
    b: Command = Command()
    rate_change: str | None = None
    """This is in U/h, if both sides set a temp basal."""
    units_change: str | None = None
    unsent_because: str = ""
    """This keeps one side's answer from the pump."""
    amount: str | None = None
    """B gives this much more insulin over 30 minutes, in U, if that is known."""
    longer: tuple[str, str] | None = None
    """The same until the last temp basal ends, and its minutes, if that is another amount."""
    running: str = ""
    """A pump that is left alone goes on with this. It is a value from the record."""

    @property
    def has_changed(self) -> bool:
        return self.consequences[0] in CHANGES_OF_DOSE

    @property
    def may_be_more(self) -> bool:
        """It might give more insulin, though the outputs do not show that."""
        open_ended = {"not-a-number", "zero-temp-lost", "other-command", "unsent-gained", "unsent-lost"}
        return not (self.amount or "more" in self.consequences or open_ended.isdisjoint(self.consequences))

    @property
    def effect(self) -> str:
        """These words give no value, so the public may read them."""
        return "; ".join(CONSEQUENCES[name] for name in self.consequences)

    def size(self, *, until_the_end: bool = True) -> str:
        changes = ((self.rate_change, "U/h"), (self.units_change, "U"))
        amounts = ", ".join(f"{signed(amount)} {unit}" for amount, unit in changes if amount)
        is_even = not (self.amount and Decimal(self.amount))
        totals = [_over(self.amount, "30")] if self.amount and (self.longer or not is_even) else []
        if self.longer and (until_the_end or is_even):
            totals.append(_over(*self.longer))
        return "; ".join(filter(None, (amounts, ", ".join(totals))))

    def summary(self) -> str:
        """Give the consequences and the size of the change, but neither dose."""
        size = "; ".join(filter(None, (self.size(), self.unsent_because)))
        return f"{self.effect} ({size})" if size else self.effect

    def commands(self) -> str:
        a, b = self.a, self.b
        pairs = (("temp basal", a.temp_basal, b.temp_basal), ("microbolus", a.microbolus, b.microbolus))
        changes = [f"{name}: {before} -> {after}" for name, before, after in pairs if before != after]
        return "; ".join([*changes, f"on the pump: {self.running}"] if self.running else changes)


def _over(amount: str, minutes: str) -> str:
    return f"{signed(amount, 3)} U over {minutes} min"


UNKNOWN_DOSE = Dose(("unknown",))


def dose_of(
    comparison: Comparison, masked: Collection[str], inputs: DosingInputs | None, *, runs_in_trio: bool
) -> Dose:
    """The two determinations differ."""
    outputs = comparison.outputs
    in_a, in_b = set[str](), set[str]()
    # A rig sends what Trio would drop. In Trio, only what one side alone lacks is a change.
    if (runs_in_trio or any(map(has_trios_keys, outputs))) and all(
        isinstance(each, dict) and not is_refusal(DOSING_FUNCTION, each) for each in outputs
    ):
        in_a, in_b = obstacles(*outputs), obstacles(*outputs[::-1])
    a = Determination(comparison.outputs[0], is_sent=not in_a > in_b)
    b = Determination(comparison.outputs[1], is_sent=not in_b > in_a)
    keys = {difference.place[0] if difference.place else None for difference in comparison.differences}
    if (a.has_non_number or b.has_non_number) and keys & {*DOSE_KEYS, None}:
        return Dose(("not-a-number",))
    rate = None
    if a.temp and b.temp and not (a.temp.is_percent or b.temp.is_percent):
        rate = change(a.temp.rate, b.temp.rate)
    units = change(a.units, b.units)
    found = {*_of_temp_basal(a, b), *_of_microbolus(a, b)}
    extra = extra_insulin(a, b, inputs)
    if found and extra and (direction := _direction(extra)):
        found -= {"more", "less", "other-command", "zero-temp-lost", "zero-temp-gained"}
        found |= {direction, *_of_zero_temp(*extra.zero_temps)}
        # A temp basal can be taken back in the next cycle, and a bolus cannot.
        found |= {"microbolus-larger"} if direction != "more" and b.units > a.units > 0 else set()
    if a.is_refusal != b.is_refusal:
        found.add("refusal-gained" if b.is_refusal else "refusal-lost")
    if in_a < in_b or in_b < in_a:
        found.add("unsent-gained" if in_a < in_b else "unsent-lost")
    if found:
        consequences = tuple(name for name in CONSEQUENCES if name in found)
        rate_change, units_change = (str(each) if each else None for each in (rate, units))
        unsent_because, running = ", ".join(sorted(in_a ^ in_b)), _running(a, b, inputs)
        amount, longer = _amounts(extra) if extra and _direction(extra) else (None, None)
        return Dose(
            consequences,
            a.command,
            b.command,
            rate_change,
            units_change,
            unsent_because,
            amount,
            longer,
            running,
        )
    if hidden_dose({DOSING_FUNCTION: [*masked]}) or not all(
        isinstance(each, dict | None) for each in comparison.outputs
    ):
        return UNKNOWN_DOSE
    if "rate" in keys and (a.has_idle_rate or b.has_idle_rate):
        return Dose(("no-duration",))
    if keys <= _TEXT_KEYS:
        return Dose(("text",))
    # The text quotes the forecasts, so it changes with them.
    return Dose(("forecasts",) if keys <= _FORECAST_KEYS | _TEXT_KEYS else ("other-values",))


def _direction(extra: Extra) -> str | None:
    """The half hour decides, since the next cycle comes long before its end. If it is even, the rest does."""
    amount = extra.in_half_hour or extra.in_all
    return None if amount is None else "more" if amount > 0 else "less" if amount else "same-insulin"


def _amounts(extra: Extra) -> tuple[str, tuple[str, str] | None]:
    is_other = extra.in_all is not None and extra.in_all != extra.in_half_hour
    return signed(extra.in_half_hour), (
        signed(extra.in_all or "0"),
        f"{float(extra.minutes):g}",
    ) if is_other else None


def _running(a: Determination, b: Determination, inputs: DosingInputs | None) -> str:
    if (a.command.rate is None) == (b.command.rate is None) or not (temp := inputs and inputs.running_temp):
        return ""
    unit = "%" if temp.is_percent else " U/h"
    return f"{temp.rate:g}{unit} with {temp.minutes:g} min left" if temp.minutes else "no temp basal"


def _of_temp_basal(a: Determination, b: Determination) -> Iterator[str]:
    """This goes only as far as the two outputs show."""
    if (a.temp, a.cancels) == (b.temp, b.cancels):
        return
    yield from _of_zero_temp(a.is_zero_temp, b.is_zero_temp)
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


def _of_zero_temp(in_a: bool = False, in_b: bool = False) -> Iterator[str]:
    if in_a != in_b:
        yield "zero-temp-lost" if in_a else "zero-temp-gained"


def _withholds_throughout(temp: Temp, other: Temp) -> bool:
    return temp.rate == 0 <= other.rate and temp.minutes >= other.minutes


def _of_microbolus(a: Determination, b: Determination) -> Iterator[str]:
    if a.units != b.units:
        yield "more" if b.units > a.units else "less"
    if (a.units > 0) != (b.units > 0):
        yield "microbolus-gained" if b.units > 0 else "microbolus-lost"
