"""A treatment's row becomes what the pump gave, or what was eaten or aimed for, as its uploader means it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pytest_orefval.importing.nightscout.uploaders import App
from pytest_orefval.importing.values import (
    LeftOutError,
    NotNeededError,
    Row,
    any_number,
    in_mg_dl,
    number,
    object_at,
    seconds,
    switch,
    unpacked,
)
from pytest_orefval.oref.pump import kind_of
from pytest_orefval.oref.settings import tidy

Kind = Literal["bolus", "carbs", "temp", "percent", "target", "suspend", "resume", "rewind"]

MICROBOLUS, FROM_A_PEN, AUTOMATIC = 1, 2, 3
NO_RATE = -1

_MOST = {"insulin": 100, "carbs": 1000, "absolute": 100, "rate": 100, "amount": 1000}
_MOST_MINUTES = 30 * 1440
_MINUTES_BETWEEN_EXTENDED_CARBS = 15
_PUMP_EVENTS: dict[str, Kind] = {
    **dict.fromkeys(("pumpsuspend", "suspend pump", "pump suspend"), "suspend"),
    **dict.fromkeys(("pumpresume", "resume pump", "pump resume"), "resume"),
    "rewind": "rewind",
}
_LONG_ACTING = re.compile("(?i)insulatard|toujeo|lantus|levemir|basaglar|tresiba")


class Treatment(NamedTuple):
    time: float
    kind: Kind
    amount: float = 0
    """U, g, U/h, the change in percent, or a temp target's bottom in mg/dL."""
    minutes: float = 0
    detail: float = 0
    """A temp target's top, the kind of a bolus, or the rate that a row gives beside its percent."""


def treatments_in(row: Row, event: str, time: float, app: App) -> Iterator[Treatment]:
    """Its fields decide, since a `Meal Bolus` may have carbs, insulin or both. Raises LeftOutError."""
    names = (
        event,
        kind_of(row),
        row.get("notes"),
        "rewind" if (app, event) == ("Trio", "insulin change") else "",
    )
    if kind := next(filter(None, (_PUMP_EVENTS.get(str(name).strip().lower()) for name in names)), None):
        yield Treatment(time, kind)
        if kind == "suspend" and (minutes := minutes_of(row)):
            yield Treatment(time + minutes * 60, "resume")
    elif event == "temp basal":
        yield _temp_basal(row, time)
    elif event.startswith("temporary target"):
        yield _temp_target(row, time)
    else:
        yield from _bolus(row, event, time)
        if grams := _amount(row, "carbs"):
            yield Treatment(time, "carbs", grams, _minutes_of_carbs(row, app))


def contradiction_in(row: Row, event: str) -> str:
    """Say what makes a row that can be read unfit to rely on."""
    absolute, rate, delivered, minutes = (
        any_number(row, key) for key in ("absolute", "rate", "amount", "duration")
    )
    if event == "combo bolus" and any_number(row, "relative"):
        return "an extended bolus, which oref has no event for"
    if event != "temp basal" or not minutes or absolute is None:
        return ""
    if rate is not None and not rates_agree(absolute, rate):
        return "a temp basal whose `absolute` and `rate` differ"
    if delivered is not None and delivered > 0.15 + 1.2 * absolute * minutes / 60:
        return "a temp basal whose `amount` is more than its rate could give"
    return ""


def rates_agree(one: float, other: float) -> bool:
    """A pump rounds to a step of up to 0.05 U/h."""
    return abs(one - other) <= 0.026 + 0.02 * other


def spread_out(treatment: Treatment) -> Iterator[Treatment]:
    """AndroidAPS serves extended carbs in whole grams, every quarter of an hour."""
    parts = int(treatment.minutes // _MINUTES_BETWEEN_EXTENDED_CARBS) if treatment.kind == "carbs" else 0
    if parts < 2:
        yield treatment
        return
    for part in range(parts):
        if grams := round(treatment.amount * (part + 1) / parts) - round(treatment.amount * part / parts):
            yield Treatment(treatment.time + part * _MINUTES_BETWEEN_EXTENDED_CARBS * 60, "carbs", grams)


def minutes_of(row: Row) -> float:
    milliseconds = number(row, "durationInMilliseconds")
    minutes = milliseconds / 60_000 if milliseconds else number(row, "duration") or 0
    if not 0 <= minutes <= _MOST_MINUTES:
        raise LeftOutError("`duration` is negative, or over 30 days")
    return minutes


def _amount(row: Row, key: str) -> float | None:
    amount = number(row, key)
    # Negative carbs take back some that were entered before.
    if amount is not None and not 0 <= (abs(amount) if key == "carbs" else amount) <= _MOST[key]:
        raise LeftOutError(f"`{key}` is negative, or above {_MOST[key]}")
    return amount


def _bolus(row: Row, event: str, time: float) -> Iterator[Treatment]:
    units = _amount(row, "insulin") or 0
    if units and (row.get("type") == "PRIMING" or switch(row.get("isBasalInsulin"))):
        raise NotNeededError("a prime or a long-acting dose, which AndroidAPS does not count as on board")
    # xDrip's total holds the long-acting insulin too.
    if isinstance(injections := unpacked(row.get("insulinInjections")), list):
        slow = (
            each
            for each in injections
            if isinstance(each, dict) and _LONG_ACTING.search(str(each.get("insulin")))
        )
        units = tidy(units - sum(number(each, "units") or 0 for each in slow))
    if units > 0:
        is_microbolus = event == "smb" or row.get("type") == "SMB" or switch(row.get("isSMB"))
        kind = FROM_A_PEN if event == "external insulin" else AUTOMATIC if switch(row.get("automatic")) else 0
        # A rig dates the row by the bolus wizard, which comes first.
        given = seconds(object_at(row, "bolus").get("timestamp")) or time
        yield Treatment(
            given if abs(given - time) < 300 else time,
            "bolus",
            units,
            0,
            MICROBOLUS if is_microbolus else kind,
        )


def _minutes_of_carbs(row: Row, app: App) -> float:
    """AndroidAPS writes milliseconds to API v1, and minutes to v3. A rig's duration is that of the bolus."""
    length = number(row, "durationInMilliseconds") or number(row, "duration") or 0
    return min(1440, length // 60_000 if length >= 60_000 else length if app == "AndroidAPS" else 0)


def _temp_basal(row: Row, time: float) -> Treatment:
    if not (minutes := minutes_of(row)):
        return Treatment(time, "temp")
    if (delivered := _amount(row, "amount")) is not None and minutes >= 1:
        return Treatment(time, "temp", tidy(round(delivered * 60 / minutes, 3)), minutes)
    absolute, percent = _amount(row, "absolute"), number(row, "percent")
    is_a_pumps = "percent" in (row.get("temp"), object_at(row, "raw_rate").get("temp"))
    # A pump's own percent is a share and not a change, and a rig repeats it as the rate.
    if is_a_pumps and absolute is None and percent in (None, share := number(row, "rate")):
        return _in_percent(time, (share or 0) - 100, minutes, None)
    rate = _amount(row, "rate") if absolute is None else absolute
    if rate is not None and not percent:
        return Treatment(time, "temp", rate, minutes)
    return _in_percent(time, percent or 0, minutes, rate)  # The server drops a percent of 0.


def _in_percent(time: float, change: float, minutes: float, rate: float | None) -> Treatment:
    if not -100 <= change <= 1000:
        raise LeftOutError("`percent` is under -100, or above 1000")
    return Treatment(time, "percent", change, minutes, NO_RATE if rate is None else rate)


def _temp_target(row: Row, time: float) -> Treatment:
    if not (minutes := minutes_of(row)):
        return Treatment(time, "target")
    bottom, top = number(row, "targetBottom"), number(row, "targetTop")
    bounds = [each for each in (bottom or top, top or bottom) if each and each > 0]
    if len(bounds) < 2:
        raise LeftOutError("a temp target with no target")
    bottom, top = map(in_mg_dl, bounds)
    return Treatment(time, "target", bottom, minutes, top)
