"""A pump's history is a list of events, newest first."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pytest_orefval.oref.payloads import Json, instant, number
from pytest_orefval.oref.schedules import RateSpan

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

BOLUS, SUSPEND, RESUME = "Bolus", "PumpSuspend", "PumpResume"
TEMP_RATE, TEMP_DURATION = TEMP_BASAL = ("TempBasal", "TempBasalDuration")
"""A temp basal is two events at one time."""


# These rates are in U/h. Without any, the worker takes a Medtronic pump's, by the profile's model.
PUMP_RATES: dict[str, list[float]] = {
    "a pump with steps of 0.01 U/h up to 3": [n / 100 for n in range(301)],
    "a pod with steps of 0.05 U/h from 0.05 to 30": [n / 20 for n in range(1, 601)],
    "no pump paired": [],
}


class Event(msgspec.Struct, gc=False):
    """Each field holds whatever the record has there."""

    kind: Any = msgspec.field(default=None, name="_type")
    timestamp: Any = None
    amount: Any = None
    rate: Any = None
    temp: Any = None
    minutes: Any = msgspec.field(default=None, name="duration (min)")
    nightscout_kind: Any = msgspec.field(default=None, name="eventType")

    @property
    def time(self) -> float | None:
        return instant(self.timestamp)


def events_of(history: Sequence[Event], *kinds: str) -> Iterator[tuple[float, Event]]:
    """Yield each event of these kinds with its time."""
    for event in history:
        if event.kind in kinds and (time := event.time) is not None:
            yield time, event


def boluses(history: Sequence[Event]) -> list[tuple[float, float]]:
    """Return the time and the units of each bolus that can be read."""
    found = ((time, number(event.amount)) for time, event in events_of(history, BOLUS))
    return [(time, units) for time, units in found if units is not None]


def temp_basals(history: Sequence[Event]) -> list[RateSpan]:
    """Return them oldest first, each for as long as it was set."""
    minutes = {time: number(event.minutes) for time, event in events_of(history, TEMP_DURATION)}
    return sorted(
        RateSpan(time, time + length * 60, rate)
        for time, event in events_of(history, TEMP_RATE)
        if event.temp != "percent"
        and (length := minutes.get(time)) is not None
        and (rate := number(event.rate)) is not None
    )


def suspend_marks(history: Sequence[Event]) -> list[tuple[float, bool]]:
    """Return the time of each suspend and resume, oldest first, and whether it is a resume."""
    return sorted({(time, event.kind == RESUME) for time, event in events_of(history, SUSPEND, RESUME)})


def of_kind(kind: str) -> Json:
    return {"_type": kind}


def kind_of(written: Json) -> Any:
    return written.get("_type")


def pump_event(name: str, kind: str, time: float | str) -> Json:
    return {"id": name, "_type": kind, "timestamp": time}


def bolus_event(
    name: str, time: float | str, units: float, *, is_microbolus: bool = False, is_external: bool = False
) -> Json:
    detail = {"amount": units, "duration": 0, "isSMB": is_microbolus, "isExternal": is_external}
    return pump_event(name, BOLUS, time) | detail


def temp_basal_events(
    name: str, time: float | str, rate: float, minutes: float, temp: str = "absolute"
) -> tuple[Json, Json]:
    return (
        {"id": name, "_type": TEMP_DURATION, "timestamp": time, "duration (min)": minutes},
        {"id": f"_{name}", "_type": TEMP_RATE, "timestamp": time, "rate": rate, "temp": temp},
    )


def lasting(duration_event: Json, minutes: float) -> Json:
    return {**duration_event, "duration (min)": minutes}


TREATMENT_TYPES = (
    "Temp Basal",
    "Meal Bolus",
    "Correction Bolus",
    "Snack Bolus",
    "Bolus Wizard",
    "Carb Correction",
)
"""A rig mixes these rows of Nightscout into its history. Trio writes none of them."""
MEDTRONIC_CARBS = ("BolusWizard", "JournalEntryMealMarker")


def treatment_event(name: str, kind: str, time: float, *, is_pumps_type: bool) -> Json:
    return {
        "id": name,
        "_type" if is_pumps_type else "eventType": kind,
        "timestamp": time,
        "created_at": time,
    }


def medtronic_carbs(name: str, kind: str, time: float, grams: float) -> Json:
    return pump_event(name, kind, time) | {"carb_input": grams}
