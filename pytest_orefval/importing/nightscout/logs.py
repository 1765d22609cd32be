"""An export's rows become Trio's logs: the pump history, glucose, carbs and temp targets."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Generic, TypeVar

from pytest_orefval.importing import doubts
from pytest_orefval.importing.doubts import Doubt
from pytest_orefval.importing.nightscout.clocks import Moment
from pytest_orefval.importing.nightscout.export import Export, Reading
from pytest_orefval.importing.nightscout.statuses import Status
from pytest_orefval.importing.nightscout.timeline import Timeline, ZoneOf
from pytest_orefval.importing.nightscout.treatments import (
    AUTOMATIC,
    FROM_A_PEN,
    MICROBOLUS,
    NO_RATE,
    Treatment,
    rates_agree,
)
from pytest_orefval.importing.values import Row
from pytest_orefval.oref import app, pump
from pytest_orefval.oref.app import DAY
from pytest_orefval.oref.logs import carb_entry, sensor_reading, temp_target_entry
from pytest_orefval.oref.schedules import BasalSchedule
from pytest_orefval.oref.settings import tidy
from pytest_orefval.oref.state import current_temp

_Entry = TypeVar("_Entry", Reading, Treatment, Status)
_TIME = itemgetter(0)
_PUMP_EVENTS = {"suspend": pump.SUSPEND, "resume": pump.RESUME, "rewind": "Rewind"}
# A rig lets its pump's clock stray this far, so a dose may be dated before the decision that gave it.
_STRAY = 90
_LOOPS_CYCLE = 30
_TIMES_MAX_BASAL = 2


class Log(Generic[_Entry]):
    """Entries become JSON objects only for the record at hand: a year of those would not fit in memory."""

    def __init__(self, entries: Sequence[_Entry]) -> None:
        self.entries: Sequence[_Entry] = entries

    def places(self, start: float, end: float) -> range:
        return range(bisect_left(self.entries, start, key=_TIME), bisect_right(self.entries, end, key=_TIME))

    def newest_first(self, start: float, end: float) -> Iterator[tuple[int, _Entry]]:
        return ((place, self.entries[place]) for place in reversed(self.places(start, end)))

    def last(self, clock: float) -> _Entry | None:
        return next((entry for _, entry in self.newest_first(0, clock)), None)


class Logs:
    def __init__(self, export: Export, timeline: Timeline, zone_of: ZoneOf) -> None:
        def of_kind(*kinds: str) -> list[Treatment]:
            return [each for each in export.treatments if each.kind in kinds]

        self._timeline, self._zone_of = timeline, zone_of
        self._doubted = {what: list(times) for what, times in export.doubted.items()}
        temps = self._absolute_temps(of_kind("temp", "percent"))
        self.pump = Log(sorted([*of_kind("bolus", *_PUMP_EVENTS), *temps]))
        self.readings, self.statuses = Log(export.readings), Log(export.statuses)
        self._carbs, self._temp_targets = Log(of_kind("carbs")), Log(of_kind("target"))
        marks = ((each.time, each.kind == "resume") for each in of_kind("suspend", "resume"))
        self._orphans = app.orphaned_resumes(marks)
        twins = [one.time for one, other in pairwise(of_kind("bolus")) if other.time - one.time < 1]
        self._doubted["two boluses of different size in one second"] = twins
        for times in self._doubted.values():
            times.sort()

    def history(self, moment: Moment) -> dict[int, Treatment]:
        """Return the pump's events by their places, newest first, as the app had them when it decided."""
        clock, status = moment
        own = set(self._own_dose(moment))
        keeps_orphans = (
            status and status.app == "Trio" and () < status.release < app.DROPS_ORPHANED_RESUMES_FROM
        )
        return {
            place: each
            for place, each in self.pump.newest_first(clock - DAY, clock)
            if place not in own and (keeps_orphans or each.kind != "resume" or each.time not in self._orphans)
        }

    def doubts(self, clock: float, history: Iterable[Treatment], max_basal: float) -> Iterator[Doubt]:
        found = [
            what
            for what, times in self._doubted.items()
            if bisect_left(times, clock - DAY) < bisect_right(times, clock)
        ]
        if any(each.kind == "temp" and each.amount > _TIMES_MAX_BASAL * max_basal for each in history):
            found.append("a temp basal far above `max_basal`")
        return (Doubt(doubts.TREATMENT, f"its day has {what}") for what in found)

    def running_temp(self, moment: Moment, history: Iterable[Treatment]) -> Row:
        clock, status = moment
        temp = next((each for each in history if each.kind in ("temp", "suspend")), None)
        if temp is None or temp.time + 60 * temp.minutes + _STRAY < clock:
            return current_temp(clock)
        minutes = temp.minutes
        # AndroidAPS and Loop shorten a temp basal's row when the next replaces it, which was yet to come.
        for _, earlier in self.statuses.newest_first(temp.time - 2 * _STRAY, temp.time):
            command = earlier.logged.command
            if minutes and earlier.app == "AndroidAPS" and command and command.minutes > minutes:
                minutes = command.minutes
                break
        left = (temp.time - clock) / 60 + minutes
        # Trio counts whole minutes, and a pump rounds.
        left = round(left) if status and status.app != "Trio" else int(left + 1 / 60)
        return current_temp(clock, temp.amount, left) if left > 0 else current_temp(clock)

    def glucose(self, clock: float, hours: float) -> list[Row]:
        rows = []
        for _, reading in self.readings.newest_first(clock - 3600 * hours, clock):
            detail = {
                key: each
                for key, each in (("direction", reading.direction), ("noise", reading.noise))
                if each
            }
            rows.append(sensor_reading(reading.time, reading.glucose, **detail))
        return rows

    def carbs(self, clock: float) -> list[Row]:
        """oref passes over negative carbs, so a correction is taken off the entries before it."""
        rows, owed = [], 0.0
        entries = sorted(
            self._carbs.newest_first(clock - DAY, clock), key=lambda each: (-each[1].time, each[1].amount)
        )
        for place, entry in entries:
            grams, owed = max(0, entry.amount - owed), max(0, owed - entry.amount)
            if grams:
                rows.append(carb_entry(f"carbs-{place}", entry.time, tidy(grams)))
        return rows

    def temp_targets(self, clock: float) -> list[Row]:
        return [
            temp_target_entry(f"target-{place}", each.time, tidy(each.minutes), each.amount, each.detail)
            for place, each in self._temp_targets.newest_first(clock - DAY, clock)
        ]

    def temp_target(self, clock: float) -> Treatment | None:
        last = self._temp_targets.last(clock)
        return last if last and clock < last.time + last.minutes * 60 else None

    def _own_dose(self, moment: Moment) -> Iterator[int]:
        """Yield the places of what this very cycle gave, which a pump may date before the clock."""
        clock, status = moment
        command = status.logged.command if status else None
        for place, each in self.pump.newest_first(
            clock - (_LOOPS_CYCLE if status and not command else 0), clock
        ):
            if each.kind == "temp" or each.detail in (MICROBOLUS, AUTOMATIC):
                yield place
        if not command:
            return
        before = self.statuses.last(clock - 0.001)
        start = max(clock - _STRAY, (before.clock + clock) / 2 if before else 0)
        near = sorted(
            self.pump.newest_first(start, clock + _STRAY), key=lambda each: abs(each[1].time - clock)
        )
        for kind, amount in (("temp", command.rate), ("bolus", command.units)):
            same = (
                place for place, each in near if each.kind == kind and rates_agree(each.amount, amount or 0)
            )
            if amount is not None and (place := next(same, -1)) >= 0:
                yield place

    def _absolute_temps(self, temps: list[Treatment]) -> Iterator[Treatment]:
        """oref ignores a temp basal in percent, and Trio's lasts a whole number of minutes."""
        # Of those set at one time, the longest is the one that ran.
        ran = [max(same, key=lambda each: each.minutes) for _, same in groupby(temps, key=_TIME)]
        for temp, following in zip(ran, [*(each.time for each in ran[1:]), math.inf], strict=False):
            end = temp.time + temp.minutes * 60
            is_percent = temp.kind == "percent"
            pieces = (
                list(self._at_each_rate(temp, min(end, following)))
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

    def _at_each_rate(self, temp: Treatment, end: float) -> Iterator[tuple[float, float]]:
        timeline, rate = self._timeline, None
        therapy = timeline.at(temp.time).therapy
        if temp.detail != NO_RATE and not (therapy and timeline.fits(temp, therapy)):
            self._doubted.setdefault("a temp basal whose percent and rate do not fit the profile", []).append(
                temp.time
            )
            yield temp.time, temp.detail
            return
        changes = timeline.changes[
            bisect_right(timeline.changes, temp.time) : bisect_left(timeline.changes, end)
        ]
        for first, last in pairwise([temp.time, *changes, end]):
            if not (therapy := timeline.at(first).therapy):
                self._doubted.setdefault("a temp basal in percent of a profile that is missing", []).append(
                    first
                )
                continue
            schedule = BasalSchedule(dict(therapy.basal), self._zone_of(therapy, first))
            for start, _, scheduled in schedule.stretches(first, last):
                if rate != (rate := tidy(round(scheduled * (100 + temp.amount) / 100, 4))):
                    yield start, rate


def pump_events(history: dict[int, Treatment]) -> list[Row]:
    events: list[Row] = []
    for place, (time, kind, amount, minutes, detail) in history.items():
        name = f"event-{place}"
        if kind == "temp":
            events += pump.temp_basal_events(name, time, amount, minutes)
        elif kind == "bolus":
            marks = {"is_microbolus": detail == MICROBOLUS, "is_external": detail == FROM_A_PEN}
            events.append(pump.bolus_event(name, time, amount, **marks))
        else:
            events.append(pump.pump_event(name, _PUMP_EVENTS[kind], time))
    return events
