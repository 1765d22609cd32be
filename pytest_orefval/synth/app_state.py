"""A simulated day as the app holds it: its logs, newest first, and what it has worked out from them."""

import math
from functools import cache
from operator import mul
from random import Random

from pytest_orefval.oref.payloads import Json, milliseconds
from pytest_orefval.oref.schedules import value_at
from pytest_orefval.oref.state import custom_variables as variables_at
from pytest_orefval.synth.scenarios import LAST, STEP_SECONDS
from pytest_orefval.synth.simulation import TEMP_MINUTES, Day, Step

# By the least change over five minutes, in mg/dL.
_ARROWS = (
    (15, "DoubleUp"),
    (10, "SingleUp"),
    (5, "FortyFiveUp"),
    (-4, "Flat"),
    (-9, "FortyFiveDown"),
    (-14, "SingleDown"),
)

FORECAST_STEPS = 48
_MEAL_STEPS = 72


def new_id(rng: Random) -> str:
    """A version 4 UUID in upper case, from the seed."""
    digits = f"{rng.getrandbits(120):030X}"
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-A{digits[15:18]}-{digits[18:]}"


def envelope(function: str, zone: str, payload: Json, identity: str, **marks: str) -> Json:
    """A record around a function's inputs. Its id follows from `identity`."""
    return {
        "id": new_id(Random(identity)),
        "createdAt": round(payload["clock"] + 0.5, 3),
        "timezone": zone,
        "function": function,
        "synthetic": True,
        **marks,
        "resultType": "valueDifference",  # the app logs no inputs with "matching"
        "version": "4",
        "isSimulator": False,
        "isDebugBuild": False,
        f"{function}Input": payload,
    }


@cache
def arrow(change: float) -> str:
    return next((name for least, name in _ARROWS if change >= least), "DoubleDown")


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
                "direction": arrow(change),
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


@cache
def insulin_curve(peak: int, hours: int) -> tuple[list[float], list[float]]:
    """For a unit given so many steps ago: the share that is left, and the share that acts each minute."""
    end = hours * 60
    decay = peak * (end - peak) / (end - 2 * peak)  # puts the top of the curve at `peak`
    shape = [minute * (end - minute) * math.exp(-minute / decay) for minute in range(end)]
    area = math.fsum(shape)
    ages = range(0, end, STEP_SECONDS // 60)
    return [math.fsum(shape[age:]) / area for age in ages], [shape[age] / area for age in ages]


def iob(day: Day) -> list[Json]:
    left, acting = insulin_curve(day.therapy.peak_minutes, int(day.therapy.action_hours))

    def totals(time: float, basal: list[float], boluses: list[float]) -> Json:
        """The lists hold units by their age in steps."""
        basal_left, bolus_left = (math.fsum(map(mul, units, left)) for units in (basal, boluses))
        return {
            "iob": round(basal_left + bolus_left, 3),
            "activity": round(math.fsum([*map(mul, basal, acting), *map(mul, boluses, acting)]), 4),
            "basaliob": round(basal_left, 3),
            "bolusiob": round(bolus_left, 3),
            "netbasalinsulin": round(math.fsum(basal[: len(left)]), 3),
            "bolusinsulin": round(math.fsum(boluses[: len(left)]), 3),
            "time": time,
        }

    past = day.steps[LAST - 1 : LAST - len(left) : -1]
    basal = [0.0, *(step.net_basal for step in past)]
    boluses = [0.0, *(step.bolus + step.microbolus for step in past)]
    withheld = -day.steps[LAST].scheduled * STEP_SECONDS / 3600
    forecast = []
    for ahead in range(FORECAST_STEPS):
        time, wait = round(day.clock + ahead * STEP_SECONDS, 3), [0.0] * ahead
        element = totals(time, wait + basal, wait + boluses)
        element["iobWithZeroTemp"] = totals(time, [withheld] * ahead + basal, wait + boluses)
        forecast.append(element)

    bolus_times = [step.bolus_time for step in day.steps if step.bolus or step.microbolus]
    temp = _last_temp(day)
    forecast[0]["lastBolusTime"] = milliseconds(max(bolus_times, default=0))
    forecast[0]["lastTemp"] = {
        "rate": temp.temp,
        "date": milliseconds(temp.temp_time),
        "timestamp": temp.temp_time,
        "started_at": temp.temp_time,
        # oref cuts a running temp off one minute after the clock.
        "duration": round(min(TEMP_MINUTES, (day.clock - temp.temp_time) / 60 + 1), 2),
    }
    return forecast


def _last_temp(day: Day) -> Step:
    return next(step for step in reversed(day.steps) if step.temp is not None)


def current_temp(day: Day) -> Json:
    temp = _last_temp(day)
    minutes_left = max(0, TEMP_MINUTES - round((day.clock - temp.temp_time) / 60))
    if LAST - 1 in day.script.suspended:
        minutes_left = 0
    rate = temp.temp if minutes_left else 0
    return {"rate": rate, "duration": minutes_left, "temp": "absolute", "timestamp": day.clock}


def meal(day: Day) -> Json:
    eaten = [step for step in day.steps[-_MEAL_STEPS:] if step.carbs]
    grams = sum(step.carbs for step in eaten)
    deviations = [round(step.deviation, 2) for step in day.steps[:-8:-1]]
    now, highest, lowest = deviations[0], max(deviations), min(deviations)
    return {
        "carbs": grams,
        "mealCOB": min(grams, round(day.steps[LAST].carbs_on_board)),
        "lastCarbTime": milliseconds(eaten[-1].time) if eaten else 0,
        "currentDeviation": now,
        "maxDeviation": highest,
        "minDeviation": lowest,
        "slopeFromMaxDeviation": round((now - highest) / max(1, deviations.index(highest)), 3),
        "slopeFromMinDeviation": round((now - lowest) / max(1, deviations.index(lowest)), 3),
        "allDeviations": [round(deviation) for deviation in deviations],
    }


def autosens(day: Day) -> Json:
    ratio = round(day.resistance, 2)
    newisf = round(value_at(day.therapy.isf, day.minute) / ratio)
    return {"ratio": ratio, "newisf": newisf, "timestamp": day.steps[LAST - 3].temp_time}


def custom_variables(day: Day) -> Json:
    total = math.fsum(step.rate * STEP_SECONDS / 3600 + step.bolus + step.microbolus for step in day.steps)
    return variables_at(day.clock, total)
