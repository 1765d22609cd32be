"""A day as the app logs it. Every log runs newest first."""

from collections.abc import Iterator
from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.synth.app_state import arrow, carb_entry, new_id
from pytest_orefval.synth.scenarios import LAST, STEP_SECONDS, STEPS
from pytest_orefval.synth.wide.day import Day
from pytest_orefval.synth.wide.situation import TempTarget

# Seconds after a step's reading.
TEMP_DELAY, BOLUS_DELAY, _FINGERSTICK_DELAY = 3, 6, 9

_SENSOR_ERROR, _SENSOR_LOW, _SENSOR_HIGH = 38, 39, 400


def _rng(day: Day, log: str) -> Random:
    """One for each log, so that a log is the same in every function's record."""
    return Random(f"{day.case.texture} {log}")


def _ids(rng: Random) -> Iterator[str]:
    """They share a stem, since a fresh UUID for each event would take a third of a record's time."""
    stem = new_id(rng)[:-4]
    return (f"{stem}{number}" for number in range(1000, 10_000))


def pump_history(day: Day) -> list[Json]:
    situation, ids = day.case.situation, _ids(_rng(day, "pump"))
    marks: dict[int, list[str]] = {}
    if situation.site_change_ago is not None:
        marks[LAST - situation.site_change_ago] = ["Prime", "Rewind"]
    first = STEPS - situation.history_steps
    for steps in day.suspends:
        marks.setdefault(steps.start, []).append("PumpSuspend")
        marks.setdefault(steps.stop, []).append("PumpResume")

    events: list[Json] = []
    for step in range(LAST, first - 1, -1):
        time = day.times[step]
        if dose := day.boluses.get(step):
            events.append(
                {
                    "id": next(ids),
                    "_type": "Bolus",
                    "timestamp": time + BOLUS_DELAY,
                    "amount": dose.units,
                    "duration": 0,
                    "isSMB": dose.is_microbolus,
                    "isExternal": dose.is_external,
                }
            )
        if temp := day.temps.get(step):
            pair, at = next(ids), time + TEMP_DELAY
            events += (
                {"id": pair, "_type": "TempBasalDuration", "timestamp": at, "duration (min)": temp.minutes},
                {
                    "id": f"_{pair}",
                    "_type": "TempBasal",
                    "timestamp": at,
                    "rate": temp.rate,
                    "temp": "absolute",
                },
            )
        if step in marks:
            events += ({"id": next(ids), "_type": kind, "timestamp": time} for kind in marks[step])
    return events


def _sensed(day: Day, first: int) -> dict[int, int]:
    """What the sensor reads in each step from `first` on, newest first."""
    situation, stick = day.case.situation, day.case.situation.fingerstick
    # Until it is calibrated, the sensor is off by what the meter then shows.
    calibrated, error = (LAST - stick.ago, stick.above_sensor) if stick and stick.calibrates else (0, 0)
    sensed: dict[int, int] = {}
    for step in range(LAST, -1, -1):
        if step < first and sensed:
            break
        value = day.glucose[step] + day.scatter[step] - (error if step < calibrated else 0)
        if step > LAST - situation.sensor_stuck_steps:
            value = situation.glucose
        if step not in day.unread:
            sensed[step] = round(_SENSOR_LOW if value < _SENSOR_LOW else min(_SENSOR_HIGH, value))
    if situation.sensor_error:
        sensed[next(iter(sensed))] = _SENSOR_ERROR
    return sensed


def glucose(day: Day, hours: float) -> list[Json]:
    situation, ids = day.case.situation, _ids(_rng(day, "glucose"))
    sensed = _sensed(day, STEPS - round(hours * 3600 / STEP_SECONDS))
    noise = {} if situation.sensor_noise is None else {"noise": situation.sensor_noise}
    stick, ahead = situation.fingerstick, 60 * situation.sensor_minutes_ahead

    def entry(time: float, **reading: object) -> Json:
        return {"id": next(ids), "type": "sgv", "date": round(time * 1000), "dateString": time, **reading}

    readings = []
    for step, value in sensed.items():
        time = day.times[step] + ahead
        if stick and step == LAST - stick.ago:
            if stick.calibrates:
                readings.append(entry(time + _FINGERSTICK_DELAY, glucose=value, type="cal"))
            else:
                measured = max(_SENSOR_LOW, round(value + stick.above_sensor))
                readings.append(entry(time + _FINGERSTICK_DELAY, glucose=measured))
        direction = arrow(value - sensed[step - 1]) if step - 1 in sensed else "NONE"
        readings.append(entry(time, sgv=value, direction=direction, **noise))
    return readings


def carbs(day: Day) -> list[Json]:
    rng, entries = _rng(day, "carbs"), []
    for step, meal in day.meals.items():
        if not meal.is_logged:
            continue
        time, each = day.times[step], meal.fat_and_protein // 2
        entries.append(carb_entry(rng, time, round(meal.grams)) | {"fat": each, "protein": each})
        # The app spreads fat and protein over the following hours as carbs, some of them still to come.
        for later in range(meal.fat_and_protein // 20):
            entries.append(carb_entry(rng, time + 3600 + 1800 * later, 6) | {"isFPU": True})
    return sorted(entries, key=lambda entry: entry["created_at"], reverse=True)


def temp_targets(day: Day) -> list[Json]:
    situation, ids = day.case.situation, _ids(_rng(day, "targets"))

    def entry(target: TempTarget, name: str, delay: int = 0) -> Json:
        half_basal = target.half_basal_target or day.case.person.preferences["half_basal_exercise_target"]
        return {
            "_id": next(ids),
            "created_at": day.times[LAST] - target.ago * STEP_SECONDS + delay,
            "duration": target.steps * STEP_SECONDS // 60,
            "targetTop": target.glucose,
            "targetBottom": target.glucose,
            "halfBasalTarget": half_basal,
            "name": name,
            "enteredBy": "Trio",
        }

    entries = []
    for target in filter(None, (situation.temp_target, situation.earlier_temp_target)):
        if target.is_cancelled and target.ago >= 0:
            ended_ago = max(0, target.ago - target.steps // 2)
            entries.append(entry(TempTarget(0, ended_ago, 0, None, is_cancelled=False), "Cancel", delay=1))
        entries.append(entry(target, "Exercise" if target.glucose > 100 else "Before a meal"))
    return entries
