"""A rig and AndroidAPS hold oref0's own inputs, which become a payload's parts here.

Each part keeps what the algorithm reads and nothing personal, and gains what Trio's types require.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from pytest_orefval.importing.account import Account
from pytest_orefval.importing.given_settings import tell_defaults
from pytest_orefval.importing.values import LeftOutError, Row, moment, number, seconds, time_of
from pytest_orefval.oref.logs import reading_at
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import FROM_SCHEDULES, SHOWN_UNITS, basal_entries, preferences_of
from pytest_orefval.oref.pump import BOLUS, kind_of, of_kind, pump_event
from pytest_orefval.oref.schedules import BASAL_RATES, SCHEDULES, glucose_units
from pytest_orefval.oref.state import IOB_TOTALS, current_temp, custom_variables
from pytest_orefval.oref.trio_types import DIRECTIONS, EVENT_TYPES, MEAL_NUMBERS, REQUIRED_SETTINGS

_TEXT_THAT_IS_READ = ("curve", SHOWN_UNITS, Part.MODEL, "start", "temp", *glucose_units(None, None))
_SCHEDULES = {key for each in SCHEDULES for key in (each.in_profile, each.entries)}
_NUMBERS = {
    *REQUIRED_SETTINGS,
    *FROM_SCHEDULES,
    "dia",
    "max_basal",
    "duration",
    "insulin_action_curve",
    "maxBasal",
}
_NUMBERS |= {key for each in SCHEDULES for key in (each.minute, *each.values)}
_WITH_CARBS = ("BolusWizard", "JournalEntryMealMarker")
_EVENT_NUMBERS = ("amount", "duration", "duration (min)", "rate", "carb_input")
# oref0 acts as if any other switch that it is not given were off.
_ABSENT_MEANS = {"A52_risk_enable": True, "curve": "bilinear"}


def plain(value: Any, depth: int = 4) -> Any:
    """Keep the numbers, switches and schedules. Other text may be a name, an address or a secret."""
    if isinstance(value, list):
        return [plain(each, depth - 1) for each in value if depth and isinstance(each, dict)]
    if not isinstance(value, dict):
        raise LeftOutError("it is not what oref0 writes there")
    kept: Row = {}
    for key, member in value.items():
        if isinstance(member, bool | int | float | Decimal | None) or (
            key in _TEXT_THAT_IS_READ and isinstance(member, str)
        ):
            kept[key] = member
        elif depth and key in _SCHEDULES and isinstance(member, list | dict):
            kept[key] = plain(member, depth - 1)
        elif isinstance(member, str) and key in _NUMBERS:
            kept[key] = member == "true" if member in ("true", "false") else number(value, key)
    return kept


def plain_object(value: Any) -> Row:
    if not isinstance(value, dict):
        raise LeftOutError("it is no object")
    kept: Row = plain(value)
    return kept


class OrefFiles:
    """A part that is not of its kind raises LeftOutError. A bad row in a list is only counted."""

    def __init__(self, source: str, zone: str, given: Row, account: Account) -> None:
        self._source, self._zone, self._given, self._account = source, ZoneInfo(zone), given, account

    def profile(self, written: Any) -> Row:
        profile = plain_object(written)
        if profile.get(BASAL_RATES.present) is None:
            raise LeftOutError("it has no `current_basal`")
        lacking = [key for key in (*REQUIRED_SETTINGS, "max_basal", "dia") if profile.get(key) is None]
        defaults = {
            key: _ABSENT_MEANS.get(key, False if setting.type is bool else setting.default)
            for key in lacking
            if key not in self._given and (setting := REQUIRED_SETTINGS.get(key))
        }
        tell_defaults(self._account, self._source, defaults)
        return profile | defaults | {key: self._given[key] for key in lacking if key in self._given}

    def history(self, written: Any) -> list[Row]:
        """The history keeps its order, since oref0 drops an event that is newer than one before it."""
        events: list[Row] = []
        newest = 0.0
        for row in reversed(list(self._rows(written, "pump event"))):
            with self._account.leaving_out("pump event"):
                time, event = self._event(row)
                if event or time < newest:  # One that is out of order hides those after it.
                    events.append(pump_event(f"event-{len(events)}", "Note", time) | (event or {}))
                newest = max(newest, time)
        return events[::-1]

    def _event(self, row: Row) -> tuple[float, Row | None]:
        if isinstance(row.get("bolus"), dict) and kind_of(row["bolus"]) == BOLUS:
            row = row["bolus"]
        time, kind = time_of(row, "created_at", "timestamp", zone=self._zone), kind_of(row)
        if kind is None:
            raise LeftOutError("it has no `_type`")
        event = of_kind(kind) | {key: n for key in _EVENT_NUMBERS if (n := _number(row, key)) is not None}
        if kind not in EVENT_TYPES and not (kind in _WITH_CARBS and event.get("carb_input")):
            return time, None
        if row.get("temp") in ("absolute", "percent"):
            event["temp"] = row["temp"]
        if (written := moment(row.get("timestamp"))) and written.utcoffset():
            event["timestampText"] = row["timestamp"]  # oref0 repeats it in an answer.
        return time, event

    def glucose(self, written: Any) -> list[Row]:
        readings, devices = [], {"fakecgm": "fakecgm"}  # oref0 makes an exception for its simulator.
        for row in self._rows(written, "glucose reading"):
            with self._account.leaving_out("glucose reading"):
                time = time_of(row, "date", "display_time", "dateString", zone=self._zone)
                reading = reading_at(time)
                reading |= {
                    key: n for key in ("sgv", "glucose", "noise") if (n := _number(row, key)) is not None
                }
                for key, known in (("direction", DIRECTIONS), ("type", ("sgv", "mbg", "cal"))):
                    reading |= {key: row[key]} if row.get(key) in known else {}
                if isinstance(device := row.get("device"), str):
                    reading["device"] = devices.setdefault(device, f"device {len(devices)}")
                readings.append(reading)
        return readings

    def carbs(self, written: Any) -> list[Row]:
        entries = []
        for row in self._rows(written, "carb entry"):
            with self._account.leaving_out("carb entry"):
                time = time_of(row, "created_at", zone=self._zone)
                entries.append({"created_at": time, "actualDate": time, "carbs": _number(row, "carbs") or 0})
        return entries

    def temp_targets(self, written: Any) -> list[Row]:
        targets: list[Row] = []
        for row in self._rows(written, "temp target"):
            with self._account.leaving_out("temp target"):
                bounds = {
                    key: n for key in ("targetTop", "targetBottom") if (n := _number(row, key)) is not None
                }
                when = {
                    "created_at": time_of(row, "created_at", zone=self._zone),
                    "duration": _number(row, "duration") or 0,
                }
                targets.append({"_id": f"target-{len(targets)}", **when, **bounds})
        return targets

    def iob(self, written: Any) -> list[Row]:
        steps = [written] if isinstance(written, dict) else written
        if not (isinstance(steps, list) and steps):
            raise LeftOutError("it holds no insulin on board")
        return [self._iob_step(step) for step in steps]

    def _iob_step(self, written: Any, *, is_inner: bool = False) -> Row:
        step = plain_object(written) | {"time": time_of(written, "time", "timestamp", zone=self._zone)}
        if (iob := _number(written, "iob")) is None:
            raise LeftOutError("it holds no insulin on board")
        step["iob"] = iob
        if lacking := [key for key in IOB_TOTALS if key not in step and key != "activity"]:
            self._account.assume(
                f"for {self._source}, 0 for the totals that no determination reads:", lacking
            )
            step |= dict.fromkeys(lacking, 0)
        if not is_inner and written.get("iobWithZeroTemp"):
            step["iobWithZeroTemp"] = self._iob_step(written["iobWithZeroTemp"], is_inner=True)
        if isinstance(last := written.get("lastTemp"), dict):
            times = {key: time for key in ("timestamp", "started_at") if (time := seconds(last.get(key)))}
            step["lastTemp"] = plain_object(last) | times
        return step

    def meal(self, written: Any) -> Row:
        meal = plain_object(written)
        if lacking := [key for key in MEAL_NUMBERS if meal.get(key) is None]:
            self._account.assume(f"for {self._source}, 0 for a meal's", lacking)
        deviations = written.get("allDeviations")
        listed = (
            [each for each in deviations if not isinstance(each, str | dict | list)]
            if isinstance(deviations, list)
            else []
        )
        return meal | dict.fromkeys(lacking, 0) | {"allDeviations": listed}

    def for_a_determination(self, clock: float, profile: Row, running: Any) -> Row:
        """The parts include those that only Trio reads."""
        self._account.assume(f"for {self._source}, no override and no daily dose, which only Trio reads")
        return {
            Part.CLOCK: clock,
            Part.PROFILE: profile,
            Part.CURRENT_TEMP: current_temp(clock) | plain_object(running) | {"timestamp": clock},
            Part.PREFERENCES: preferences_of(profile),
            Part.VARIABLES: custom_variables(clock),
            Part.BASAL: basal_entries(profile) or [],
            Part.HISTORY: [],
        }

    def _rows(self, written: Any, what: str) -> Iterator[Row]:
        if not isinstance(written, list) and written != {}:
            raise LeftOutError("it is no list")
        for row in written:
            if isinstance(row, dict):
                yield row
            else:
                self._account.leave_out(f"{what}: it is no object")


def _number(row: Row, key: str) -> Any:
    """The number keeps its own digits, unless it was text."""
    amount = number(row, key)
    return row[key] if isinstance(row.get(key), Decimal) else amount
