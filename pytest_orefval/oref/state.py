"""The app works these parts out from its logs before it asks for a determination."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import field

from pytest_orefval.oref.insulin import Doses, Insulin
from pytest_orefval.oref.payloads import Json, instant, milliseconds

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

IOB_TOTALS = ("iob", "activity", "basaliob", "bolusiob", "netbasalinsulin", "bolusinsulin")
IOB, ACTIVITY, BASAL_IOB, BOLUS_IOB, NET_BASAL_GIVEN, BOLUSES_GIVEN = IOB_TOTALS
LAST_DOSES = ("lastTemp", "lastBolusTime")

_DATES = ("time", "timestamp", "started_at")
_FORECAST_MINUTES = range(0, 240, 5)
_NO_MINIMUM = 999  # This is oref's mark for a least deviation, and its slope, that it has not seen.


def doses_under(profile: Json, given: Iterable[tuple[float, float]] = ()) -> Doses:
    # With this curve, oref lets insulin act for five hours at least.
    return Doses(given, profile["insulinPeakTime"], 60 * max(5, profile["dia"]))


@lru_cache(maxsize=64)
def _one_unit_an_hour(peak: float, hours: float) -> list[Insulin]:
    given = ((minute + 2.5, 1 / 12) for minute in _FORECAST_MINUTES)
    return list(map(doses_under({"insulinPeakTime": peak, "dia": hours}, given).at, _FORECAST_MINUTES))


def iob_forecast(clock: float, profile: Json, basal: Doses, boluses: Doses, scheduled: float) -> list[Json]:
    """The doses are by minutes from the clock. A zero temp would withhold the `scheduled` rate."""
    forecast = []
    withheld = _one_unit_an_hour(profile["insulinPeakTime"], profile["dia"])
    for minute, less in zip(_FORECAST_MINUTES, withheld, strict=True):
        time, net, bolus = clock + 60 * minute, basal.at(minute), boluses.at(minute)
        lowered = (net[0] - scheduled * less[0], net[1] - scheduled * less[1], net[2] - scheduled * less[2])
        forecast.append({**_totals(time, net, bolus), "iobWithZeroTemp": _totals(time, lowered, bolus)})
    return forecast


def _totals(time: float, basal: Insulin, bolus: Insulin) -> Json:
    # Dividing a whole number is several times as fast as round(x, 3), and gives the same digits.
    return {
        IOB: round(1000 * (basal[0] + bolus[0])) / 1000,
        ACTIVITY: round(10_000 * (basal[1] + bolus[1])) / 10_000,
        BASAL_IOB: round(1000 * basal[0]) / 1000,
        BOLUS_IOB: round(1000 * bolus[0]) / 1000,
        NET_BASAL_GIVEN: round(1000 * basal[2]) / 1000,
        BOLUSES_GIVEN: round(1000 * bolus[2]) / 1000,
        "time": time,
    }


def last_bolus_at(time: float) -> Json:
    """This belongs in the first element of the forecast. A time of 0 means never."""
    return {"lastBolusTime": milliseconds(time)}


def last_temp_at(time: float, rate: float = 0, minutes: float = 0) -> Json:
    """This belongs in the first element of the forecast. A time of 0 means never."""
    temp = {"rate": rate, "timestamp": time, "started_at": time, "duration": minutes} if time else {}
    return {"lastTemp": {"date": milliseconds(time), **temp}}


def current_temp(clock: float, rate: float = 0, minutes_left: float = 0) -> Json:
    return {"rate": rate, "duration": minutes_left, "temp": "absolute", "timestamp": clock}


def autosens_result(time: float, ratio: float, isf: float) -> Json:
    return {"ratio": ratio, "newisf": round(isf / ratio), "timestamp": time}


def with_seconds(answer: Any) -> Any:
    """The JavaScript writes its dates as text, which Trio's Swift does not decode."""
    if isinstance(answer, list):
        return list(map(with_seconds, answer))
    if not isinstance(answer, dict):
        return answer
    return {
        key: instant(member) or member if key in _DATES and isinstance(member, str) else with_seconds(member)
        for key, member in answer.items()
    }


class Meal(msgspec.Struct, gc=False):
    grams: float | None = field(default=None, name="carbs")
    on_board: float | None = field(default=None, name="mealCOB")
    last_milliseconds: float | None = field(default=None, name="lastCarbTime")


def meal_carbs(grams: float, on_board: float, last_eaten: float) -> Json:
    return {"carbs": grams, "mealCOB": on_board, "lastCarbTime": milliseconds(last_eaten)}


def meal_deviations(
    recent: Sequence[float], highest: tuple[float, float] | None, lowest: tuple[float, float] | None
) -> Json:
    """The deviations run newest first. Each extreme comes with the slope from it to the newest."""
    (most, fall), (least, rise) = highest or (0, 0), lowest or (_NO_MINIMUM, _NO_MINIMUM)
    return {
        **({"currentDeviation": recent[0]} if recent else {"currentDeviation": None, "mealCOB": 0}),
        "allDeviations": [round(deviation) for deviation in recent],
        "maxDeviation": most,
        "minDeviation": least,
        "slopeFromMaxDeviation": fall,
        "slopeFromMinDeviation": rise,
    }


def current_deviation(meal: Json) -> float:
    return meal.get("currentDeviation") or 0


def bolus_wizard_carbs(meal: Json) -> Json:
    return {"bwFound": True, "bwCarbs": meal["carbs"]}


class Override(msgspec.Struct, frozen=True, repr_omit_defaults=True):
    """Trio's custom variables hold an override beside the daily doses. By default there is none."""

    is_on: bool = field(default=False, name="useOverride")
    percentage: float = field(default=100, name="overridePercentage")
    target: float = field(default=0, name="overrideTarget")
    minutes: float = field(default=0, name="duration")
    is_unlimited: bool = field(default=False, name="unlimited")
    scales_both: bool = field(default=False, name="isfAndCr")
    scales_isf: bool = field(default=False, name="isf")
    scales_carb_ratio: bool = field(default=False, name="cr")
    bars_microboluses: bool = field(default=False, name="smbIsOff")
    bars_microboluses_by_hour: bool = field(default=False, name="smbIsScheduledOff")
    from_hour: float = field(default=0, name="start")
    until_hour: float = field(default=0, name="end")
    sets_microbolus_minutes: bool = field(default=False, name="advancedSettings")
    smb_minutes: float = field(default=30, name="smbMinutes")
    uam_minutes: float = field(default=30, name="uamMinutes")


_OVERRIDE_KEYS = dict(zip(Override.__struct_fields__, Override.__struct_encode_fields__, strict=True))


def override_variables(**fields: object) -> Json:
    """Return just these fields of an `Override`, under their keys."""
    return {_OVERRIDE_KEYS[name]: value for name, value in fields.items()}


def daily_doses(today: float, lately: float, usual: float, weighted: float) -> Json:
    keys = ("currentTDD", "past2hoursAverage", "average_total_data", "weightedAverage")
    return dict(zip(keys, (today, lately, usual, weighted), strict=True))


def custom_variables(clock: float, daily_dose: float = 0, override: Override | None = None) -> Json:
    doses = daily_doses(*[round(daily_dose, 1)] * 4)
    return {"date": clock, **doses, **msgspec.to_builtins(override or Override())}
