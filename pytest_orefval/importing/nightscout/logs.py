"""An export's rows become Trio's logs: the pump history, glucose, carbs and temp targets."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Generic, TypeVar

from pytest_orefval.importing.nightscout.export import Export, Reading, Treatment
from pytest_orefval.importing.nightscout.profiles import Therapy, Timeline
from pytest_orefval.importing.values import Row
from pytest_orefval.oref import pump
from pytest_orefval.oref.logs import carb_entry, sensor_reading, temp_target_entry
from pytest_orefval.oref.schedules import BasalSchedule
from pytest_orefval.oref.settings import tidy

_Entry = TypeVar("_Entry", Reading, Treatment)
_TIME = itemgetter(0)


class Log(Generic[_Entry]):
    """Entries become JSON objects only for the record at hand: a year of those would not fit in memory."""

    def __init__(self, entries: Sequence[_Entry], as_rows: Callable[[int, _Entry], Iterable[Row]]) -> None:
        self._entries: Sequence[_Entry] = entries
        self._as_rows: Callable[[int, _Entry], Iterable[Row]] = as_rows

    def between(self, start: float, end: float) -> range:
        return range(
            bisect_left(self._entries, start, key=_TIME), bisect_right(self._entries, end, key=_TIME)
        )

    def before(self, clock: float, hours: float) -> list[Row]:
        """The rows run newest first."""
        places = reversed(self.between(clock - hours * 3600, clock))
        return [row for place in places for row in self._as_rows(place, self._entries[place])]

    def last(self, clock: float) -> _Entry | None:
        places = self.between(0, clock)
        return self._entries[places[-1]] if places else None


class Logs:
    def __init__(self, export: Export, timeline: Timeline, zone_of: Callable[[Therapy], str]) -> None:
        def of_kind(*kinds: str) -> list[Treatment]:
            return [each for each in export.treatments if each.kind in kinds]

        temps = _absolute_temps(of_kind("temp", "percent"), timeline, zone_of)
        self.history = Log(sorted([*of_kind("bolus", "suspend", "resume"), *temps]), _pump_events)
        self.glucose = Log(export.readings, _reading)
        self.carbs = Log(of_kind("carbs"), _carb_entry)
        self.temp_targets = Log(of_kind("target"), _temp_target)


def _absolute_temps(
    temps: list[Treatment], timeline: Timeline, zone_of: Callable[[Therapy], str]
) -> Iterator[Treatment]:
    """oref ignores a temp basal in percent, and Trio's lasts a whole number of minutes."""
    # Of those set at one time, the longest is the one that ran.
    ran = [max(same, key=lambda each: each.minutes) for _, same in groupby(temps, key=_TIME)]
    for temp, following in zip(ran, [*(each.time for each in ran[1:]), math.inf], strict=False):
        end = temp.time + temp.minutes * 60
        is_percent = temp.kind == "percent"
        pieces = (
            list(_at_each_rate(temp, min(end, following), timeline, zone_of))
            if is_percent
            else [(temp.time, temp.amount)]
        )
        for (start, rate), stop in zip(pieces, [*map(_TIME, pieces[1:]), end], strict=False):
            # One that the next cuts short is rounded up, to leave no gap.
            minutes = (stop - start) / 60
            is_cut = stop != end or following <= end + 1
            yield Treatment(
                tidy(start), "temp", rate, math.ceil(minutes - 1e-6) if is_cut else round(minutes)
            )


def _at_each_rate(
    temp: Treatment, end: float, timeline: Timeline, zone_of: Callable[[Therapy], str]
) -> Iterator[tuple[float, float]]:
    changes = timeline.changes[bisect_right(timeline.changes, temp.time) : bisect_left(timeline.changes, end)]
    rate = None
    for first, last in pairwise([temp.time, *changes, end]):
        if therapy := timeline.at(first):
            for start, _, scheduled in BasalSchedule(dict(therapy.basal), zone_of(therapy)).stretches(
                first, last
            ):
                if rate != (rate := tidy(round(scheduled * (100 + temp.amount) / 100, 4))):
                    yield start, rate


def _pump_events(place: int, treatment: Treatment) -> Iterable[Row]:
    name, (time, kind, amount, minutes, detail) = f"event-{place}", treatment
    if kind == "temp":
        return pump.temp_basal_events(name, time, amount, minutes)
    if kind == "bolus":
        return [pump.bolus_event(name, time, amount, is_microbolus=detail == 1, is_external=detail == 2)]
    return [pump.pump_event(name, pump.SUSPEND if kind == "suspend" else pump.RESUME, time)]


def _reading(_: int, reading: Reading) -> Iterator[Row]:
    detail = {"direction": reading.direction, "noise": reading.noise}
    yield sensor_reading(reading.time, reading.glucose, **{key: each for key, each in detail.items() if each})


def _carb_entry(place: int, carbs: Treatment) -> Iterator[Row]:
    yield carb_entry(f"carbs-{place}", carbs.time, carbs.amount)


def _temp_target(place: int, target: Treatment) -> Iterator[Row]:
    yield temp_target_entry(
        f"target-{place}", target.time, tidy(target.minutes), target.amount, target.detail
    )
