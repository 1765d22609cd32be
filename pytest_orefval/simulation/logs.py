"""These are a day's logs as the app holds them, up to the step that the day has reached."""

import math
from collections.abc import Iterator
from random import Random

from pytest_orefval.oref.logs import (
    arrow,
    logged_at,
    reading_at,
    sensor_reading,
    trio_carb_entry,
    trio_temp_target,
)
from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.oref.pump import bolus_event, pump_event, temp_basal_events
from pytest_orefval.oref.state import current_temp
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.day import Day
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEP_SECONDS, STEPS_AN_HOUR
from pytest_orefval.simulation.sensor import LOWEST

# Each comes this many seconds after its step's reading.
_BOLUS_DELAY, TEMP_DELAY, _MICROBOLUS_DELAY, _FINGERSTICK_DELAY = 1, 3, 6, 9


def ids(case: Case, log: str, skipped: int = 0) -> Iterator[str]:
    """The UUIDs share a stem, since a fresh one for each event would take a third of a record's time."""
    digits = f"{Random(f'{case.seed} {log}').getrandbits(104):026X}"
    stem = f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-A{digits[15:18]}-{digits[18:]}"
    return (f"{stem}{number}" for number in range(1000 + skipped, 10_000))


def pump_history(day: Day) -> list[Json]:
    names = ids(day.case, "pump")
    return [event for step in last_steps(day, 24) for event in pump_events(day, step, names)]


def last_steps(day: Day, hours: float) -> range:
    """The newest comes first."""
    return range(day.step, max(-1, math.floor(day.step - hours * STEPS_AN_HOUR)), -1)


def pump_events(day: Day, step: int, names: Iterator[str]) -> Iterator[Json]:
    pump, time = day.pump, day.case.times[step]
    if units := pump.microboluses.get(step):
        yield bolus_event(next(names), time + _MICROBOLUS_DELAY, units, is_microbolus=True)
    if temp := pump.temps.get(step):
        yield from temp_basal_events(next(names), time + TEMP_DELAY, temp.rate, temp.minutes)
    if dose := pump.boluses.get(step):
        yield bolus_event(next(names), time + _BOLUS_DELAY, dose.units, is_external=dose.is_external)
    for each in pump.other_events.get(step, ()):
        yield pump_event(next(names), each, time)


def boluses(day: Day) -> list[tuple[float, float]]:
    """Return the time and the units of each, oldest first."""
    times, pump = day.case.times, day.pump
    own = ((times[step] + _BOLUS_DELAY, dose.units) for step, dose in pump.boluses.items())
    return sorted(
        [*own, *((times[step] + _MICROBOLUS_DELAY, units) for step, units in pump.microboluses.items())]
    )


def running_temp(day: Day, clock: float) -> Json:
    if day.pump.running:
        step, temp = day.pump.running
        if (minutes_left := int(temp.minutes + (day.case.times[step] + TEMP_DELAY - clock) / 60)) > 0:
            return current_temp(clock, temp.rate, minutes_left)
    return current_temp(clock)


def reading_time(day: Day, step: int) -> float:
    return day.case.times[step] + 60 * day.case.script.sensor_minutes_ahead


def glucose(day: Day, hours: float) -> list[Json]:
    """The newest reading is there however old it is."""
    names, newest = ids(day.case, "glucose"), next(reversed(day.sensor.readings), 0)
    steps = last_steps(day, hours)
    return [each for step in (steps if newest in steps else [newest]) for each in readings(day, step, names)]


def readings(day: Day, step: int, names: Iterator[str]) -> Iterator[Json]:
    script, levels = day.case.script, day.sensor.readings
    if (level := levels.get(step)) is None:
        return
    time, meter = reading_time(day, step), script.fingerstick
    if meter and step == LAST - meter.ago:
        kind, measured = (
            ("cal", level) if meter.calibrates else ("sgv", max(LOWEST, level + meter.above_sensor))
        )
        yield reading_at(time + _FINGERSTICK_DELAY, id=next(names), type=kind, glucose=measured)
    direction = arrow(level - levels[step - 1]) if step - 1 in levels else "NONE"
    noise = {} if script.sensor_noise is None else {"noise": script.sensor_noise}
    yield sensor_reading(time, level, id=next(names), direction=direction, **noise)


def carbs(day: Day) -> list[Json]:
    names, entries = ids(day.case, "carbs"), []
    for step, meal in day.meals.items():
        if meal.is_logged:
            time, each = day.case.times[step], meal.fat_and_protein // 2
            entries.append(trio_carb_entry(next(names), time, round(meal.grams), fat=each, protein=each))
            for later in range(meal.fat_and_protein // 20):
                entries.append(
                    trio_carb_entry(next(names), time + 1800 * (2 + later), 6, is_fat_or_protein=True)
                )
    return sorted(entries, key=lambda entry: -logged_at(Part.CARBS, entry))


def temp_targets(case: Case) -> list[Json]:
    """The script alone decides them, and one may be yet to start."""
    names, entries, usual = ids(case, "targets"), [], case.person.preferences["half_basal_exercise_target"]
    for target in filter(None, (case.script.temp_target, case.script.earlier_temp_target)):
        start, half_basal = case.times[LAST] - target.ago * STEP_SECONDS, target.half_basal_target or usual
        if target.is_cancelled and target.ago >= 0:
            end = start + min(target.ago, target.length // 2) * STEP_SECONDS + 1
            entries.append(trio_temp_target(next(names), end, 0, 0, usual))
        entries.append(
            trio_temp_target(next(names), start, target.length * STEP_MINUTES, target.glucose, half_basal)
        )
    return entries
