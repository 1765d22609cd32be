"""A simulated day as the app logs it. Every list is newest first."""

from random import Random
from typing import Any

from pytest_orefval.synth.scenarios import LAST, STEP_SECONDS
from pytest_orefval.synth.simulation import TEMP_MINUTES, Day

Json = dict[str, Any]

# By the least change over five minutes, in mg/dL.
_ARROWS = (
    (15, "DoubleUp"),
    (10, "SingleUp"),
    (5, "FortyFiveUp"),
    (-4, "Flat"),
    (-9, "FortyFiveDown"),
    (-14, "SingleDown"),
)


def new_id(rng: Random) -> str:
    """A version 4 UUID in upper case, from the seed."""
    digits = f"{rng.getrandbits(120):030X}"
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-A{digits[15:18]}-{digits[18:]}"


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def pump_history(rng: Random, day: Day) -> list[Json]:
    events: list[Json] = []
    suspended = day.script.suspended
    for index in reversed(range(LAST)):
        step = day.steps[index]
        if step.bolus or step.microbolus:
            events.append(
                {
                    "id": new_id(rng),
                    "_type": "Bolus",
                    "timestamp": step.bolus_time,
                    "amount": step.bolus or step.microbolus,
                    "duration": 0,
                    "isSMB": not step.bolus,
                    "isExternal": False,
                }
            )
        if step.temp is not None:
            pair, at = new_id(rng), step.temp_time
            events += (
                {"id": pair, "_type": "TempBasalDuration", "timestamp": at, "duration (min)": TEMP_MINUTES},
                {
                    "id": f"_{pair}",
                    "_type": "TempBasal",
                    "timestamp": at,
                    "rate": step.temp,
                    "temp": "absolute",
                },
            )
        if suspended and index in (suspended.start, suspended.stop):
            kind = "PumpSuspend" if index == suspended.start else "PumpResume"
            events.append({"id": new_id(rng), "_type": kind, "timestamp": step.time})
    return events


def glucose(rng: Random, day: Day, steps: int) -> list[Json]:
    """The readings of the last `steps` steps."""
    readings = []
    for index in range(LAST, LAST - steps, -1):
        step = day.steps[index]
        if step.glucose is None:
            continue
        change = step.glucose - (day.steps[max(0, index - 1)].glucose or step.glucose)
        readings.append(
            {
                "id": new_id(rng),
                "type": "sgv",
                "sgv": step.glucose,
                "direction": next((arrow for least, arrow in _ARROWS if change >= least), "DoubleDown"),
                "date": milliseconds(step.time),
                "dateString": step.time,
            }
        )
    return readings


def carbs(rng: Random, day: Day) -> list[Json]:
    return [carb_entry(rng, step.time, step.carbs) for step in reversed(day.steps) if step.carbs]


def carb_entry(rng: Random, time: float, grams: int) -> Json:
    return {
        "_id": new_id(rng),
        "created_at": time,
        "actualDate": time,
        "carbs": grams,
        "fat": 0,
        "protein": 0,
        "isFPU": False,
        "enteredBy": "Trio",
    }


def temp_targets(rng: Random, day: Day) -> list[Json]:
    return [
        {
            "_id": new_id(rng),
            "created_at": day.steps[target.steps.start].time,
            "duration": len(target.steps) * STEP_SECONDS // 60,
            "targetTop": target.glucose,
            "targetBottom": target.glucose,
            "name": "Exercise" if target.glucose > 100 else "Before a meal",
            "enteredBy": "Trio",
        }
        for target in reversed(day.script.temp_targets)
    ]
