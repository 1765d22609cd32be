"""These edits change the glucose readings."""

from random import Random

from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.logs import level_of, logged_at, reading_at, set_level
from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.search.edits.kinds import WITH_GLUCOSE, Choice, Kinds, Range, when

KINDS = Kinds(WITH_GLUCOSE)

_LOWEST, _HIGHEST = 39, 401  # What a sensor reports for LOW and HIGH.
_SLOPE = Range(-30, 30, 0.25, (-6, 8), (0, -1, 1, 1, 2))
_POSITION = Range(0, 40, 1, (0, 4), (0, 1))
_OF_CHANGE = "delta|deviation"


def _time(reading: Json) -> float:
    return logged_at(Part.GLUCOSE, reading)


def _put(reading: Json, glucose: float, least: int = _LOWEST) -> None:
    set_level(reading, min(_HIGHEST, max(least, round(glucose))))


def _at(reading: Json, time: float) -> Json:
    return reading | reading_at(round(time, 3))


@KINDS.add(Choice((1, 2, 2.5, 3)), chance=0.03, words="minutesago|elapsed|bucket")
def frequent_readings(draft: Draft, minutes: float) -> str:
    readings = draft[Part.GLUCOSE]
    newest, recent = readings[0], [each for each in readings if _time(each) > draft.ago(50)]
    made = []
    for step in range(int((_time(newest) - _time(recent[-1])) / 60 / minutes) + 1):
        time = _time(newest) - step * minutes * 60
        nearest = min(recent, key=lambda each: abs(_time(each) - time))
        made.append({**_at(nearest, time), "id": draft.new_id()})
    readings[: len(recent)] = made
    return f"a reading every {minutes:g} min"


@KINDS.add(_SLOPE, chance=0.55, words=_OF_CHANGE)
def trend(draft: Draft, slope: float) -> str:
    _follow(draft[Part.GLUCOSE], slope, 0, 9)
    return f"a trend of {slope:+g} mg/dL in 5 min"


@KINDS.add(_SLOPE, Choice((1, 1, 2, 3, 3, 5)), chance=0.25, words=_OF_CHANGE)
def earlier_trend(draft: Draft, slope: float, since: int) -> str:
    _follow(draft[Part.GLUCOSE], slope, since, 9)
    return f"a trend of {slope:+g} mg/dL in 5 min until {since * 5} min before the newest reading"


@KINDS.add(Range(-6, 6, 0.25, (-2, 2), (0,)), Range(1, 24), chance=0.3, functions=("meal", "autosens"))
def drift(draft: Draft, slope: float, hours: int) -> str:
    _follow(draft[Part.GLUCOSE], slope, 0, hours * 12)
    return f"a trend of {slope:+g} mg/dL in 5 min for {hours} h"


def _follow(readings: list[Json], slope: float, first: float, last: float) -> None:
    """The slope holds between these steps back. Older readings move along, so that there is no jump."""
    start: tuple[float, int] | None = None
    moved = 0.0
    for reading in readings:
        if (back := round((_time(readings[0]) - _time(reading)) / 60) / 5) >= first:
            start = start or (back, level_of(reading))
            if back <= last:
                moved = start[1] - slope * (back - start[0]) - level_of(reading)
            _put(reading, level_of(reading) + moved)


@KINDS.add(Range(2, 30, 1, (2, 12), (9, 10)), chance=0.06, words="flat|unchanged|delta")
def stuck_readings(draft: Draft, count: int) -> str:
    readings = draft[Part.GLUCOSE]
    for reading in readings[1:count]:
        _put(reading, level_of(readings[0]))
    return f"the newest {len(readings[:count])} readings all alike"


@KINDS.add(Range(1, 30, 1, (1, 6), (1,)), Choice(range(50)), chance=0.08, words=_OF_CHANGE)
def scattered_readings(draft: Draft, size: int, pattern: int) -> str:
    rng = Random(pattern)
    for reading in draft[Part.GLUCOSE][1:]:
        _put(reading, level_of(reading) + rng.randint(-size, size))
    return f"readings that scatter by up to {size} mg/dL"


@KINDS.add(Range(1, 10), Range(-60, 60, 1, (-12, 12), (-1, 1)), chance=0.1, words=_OF_CHANGE)
def stray_reading(draft: Draft, position: int, size: int) -> str:
    reading = draft[Part.GLUCOSE][position]
    _put(reading, level_of(reading) + size)
    return f"reading {position + 1} off by {size:+} mg/dL"


@KINDS.add(
    Range(_LOWEST, _HIGHEST, 1, (55, 240), (60, 70, 80, 100, 110, 120)), chance=0.7, words="^bg$|glucose"
)
def glucose_level(draft: Draft, glucose: int) -> str:
    readings = draft[Part.GLUCOSE]
    moved = glucose - level_of(readings[0])
    for reading in readings:
        _put(reading, level_of(reading) + moved)
    return f"glucose at {glucose}"


@KINDS.add(_POSITION, Range(1, 39, 1, None, (5, 10, 38, 38, 39)), chance=0.03, words="^3[89]$|calibrat")
def sensor_error(draft: Draft, position: int, code: int) -> str:
    _put(draft[Part.GLUCOSE][position], code, least=1)
    return f"the sensor's code {code} as reading {position + 1}"


@KINDS.add(Choice((0, 1, 1, 2, 2, 2, 3, 4)), chance=0.1, words="nois|raw")
def sensor_noise(draft: Draft, level: int) -> str:
    for reading in draft[Part.GLUCOSE]:
        reading["noise"] = level
    return f"a sensor noise level of {level}"


@KINDS.add(Range(1, 40, 1, (1, 5)), Range(1, 60, 1, (1, 8)), chance=0.07, words="minutesago|elapsed|gap")
def gap(draft: Draft, position: int, count: int) -> str | None:
    missing = len(draft[Part.GLUCOSE][position : position + count])
    del draft[Part.GLUCOSE][position : position + count]
    return f"{missing} missing after reading {position}" if missing else None


@KINDS.add(Range(1, 100, 1, (1, 12), (1, 4, 72)), chance=0.03, words="length|count")
def few_readings(draft: Draft, count: int) -> str | None:
    if len(draft[Part.GLUCOSE]) <= count:
        return None
    del draft[Part.GLUCOSE][count:]
    return f"only the newest {count} of the readings"


@KINDS.add(
    Range(0, 45, 0.5, (0, 12), (0, 2)), Range(-60, 60, 1, (-20, 20), (0,)), words="device|mbg|^type$|sgv"
)
def meter_reading(draft: Draft, minutes: float, offset: int) -> str:
    readings = draft[Part.GLUCOSE]
    time, glucose = _time(readings[0]) - minutes * 60, max(20, level_of(readings[0]) + offset)
    entry = {"id": draft.new_id(), "type": "mbg", "glucose": glucose, "device": "meter"}
    draft.log(Part.GLUCOSE, _at(entry, time))
    return f"a meter reading of {glucose}, {minutes:g} min before the sensor's newest"


@KINDS.add(Range(0, 45, 0.5, (0, 16)), Choice((True, True, False)), words="cal$|calibrat|^type$")
def calibration(draft: Draft, minutes: float, has_glucose: bool) -> str:
    newest = draft[Part.GLUCOSE][0]
    entry = {"id": draft.new_id(), "type": "cal", **({"glucose": level_of(newest)} if has_glucose else {})}
    draft.log(Part.GLUCOSE, _at(entry, _time(newest) - minutes * 60 - 1))
    words = f"a calibration {minutes:g} min before the newest reading"
    return words if has_glucose else f"{words}, with no value"


@KINDS.add(
    Range(0, 30, 0.5, (0, 8)), Range(-20, 20, 1, (-4, 4), (0,)), chance=0.04, words="device|minutesago"
)
def extra_reading(draft: Draft, minutes: float, offset: int) -> str:
    newest = draft[Part.GLUCOSE][0]
    entry = {**_at(newest, _time(newest) - minutes * 60 - 1), "id": draft.new_id()}
    _put(entry, level_of(newest) + offset)
    draft.log(Part.GLUCOSE, entry)
    return f"one more reading, of {level_of(entry)}, {minutes:g} min before the newest"


@KINDS.add(Range(1, 12), chance=0.02, words="device")
def new_sensor(draft: Draft, count: int) -> str:
    for reading in draft[Part.GLUCOSE][count:]:
        reading["device"] = "earlier sensor"
    return f"all but the newest {count} readings from another device"


@KINDS.add(Range(-15, 90, 0.1, (0, 14), (-5, 0, 5, 12, 15)), chance=0.08, words="minago|bgtime|stale")
def age_of_readings(draft: Draft, minutes: float) -> str:
    moved = draft.ago(minutes) - _time(draft[Part.GLUCOSE][0])
    draft[Part.GLUCOSE] = [_at(reading, _time(reading) + moved) for reading in draft[Part.GLUCOSE]]
    return f"the newest reading {when(minutes)}"
