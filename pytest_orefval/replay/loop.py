"""In a loop cycle, a side works out its own profile, autosens, iob and meal, and then the determination."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.logs import point_arrows, sensor_reading, trio_carb_entry
from pytest_orefval.oref.payloads import CYCLE, Json, Part, key_of, payload_for, payload_of, record_for
from pytest_orefval.oref.profile import basal_entries, preferences_of
from pytest_orefval.oref.pump import SUSPEND, Event, bolus_event, boluses, events_of, temp_basals
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.oref.state import current_temp, custom_variables
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

WHOLE_MOMENTS = ("autosens", "meal")
"""The records of these functions hold all that a cycle starts from."""
CALLS_FROM = {**dict.fromkeys(WHOLE_MOMENTS, CYCLE), "iob": CYCLE[1:], "makeProfile": ("makeProfile", *CYCLE)}

ASSUMPTIONS = (
    "microboluses allowed, 100 U in the reservoir, no override, the preferences that the profile has, the "
    "running temp basal that the history shows, a daily dose of the schedule plus the last day's boluses, "
    "and no temp targets for a meal record's autosens"
)

# Our JavaScript workers spell these out. Between two calls, the app's JSON has null for them.
_NOT_FINITE = re.compile(rb'(?<=[:,\[])"(NaN|-?Infinity)"(?=[,\]}])')
_NO_PROFILE = re.compile(rb'\s*(-1\s*$|\{\s*"error")')
_RESERVOIR, _DAY, _READINGS = 100, 86_400, 13
_ID = "00000000-0000-4000-A000-000000000000"


class Situation(NamedTuple):
    """An iob or makeProfile record has no glucose and no carbs, so a cycle takes them from this."""

    glucose: int
    trend: int
    grams: int = 0

    def __str__(self) -> str:
        carbs = f", {self.grams} g of carbs 30 min ago" if self.grams else ""
        return f"glucose at {self.glucose}, {self.trend:+} in 5 min{carbs}"

    def logs(self, clock: float) -> Json:
        readings = [
            sensor_reading(clock - 60 - 300 * n, self.glucose - self.trend * n, direction="Flat")
            for n in range(_READINGS)
        ]
        point_arrows(readings)
        eaten = clock - 1800
        return {
            Part.GLUCOSE: readings,
            Part.CARBS: [trio_carb_entry(_ID, eaten, self.grams)] if self.grams else [],
            Part.HISTORY: [bolus_event(_ID, eaten, 1)] if self.grams else [],
        }


# A dose that is held at a limit, or at zero, hides a difference.
SITUATIONS = (
    *(Situation(130, 1), Situation(105, 1), Situation(220, 3), Situation(160, 4, 40)),
    *(Situation(85, 1), Situation(70, 1), Situation(120, -2), Situation(300, 1)),
)


class Cycle:
    def __init__(self, entry: Input, situation: Situation | None = None) -> None:
        self._entry, payload, function = entry, payload_of(entry), entry.record.function
        self.calls, inputs = CALLS_FROM[function], Inputs(payload, entry.record.timezone)
        self._parts: Json = {
            Part.TEMP_TARGETS: [],
            **(situation.logs(inputs.clock or 0) if situation else {}),
            **(
                {Part.BASAL: basal_entries(inputs.profile), Part.AUTOSENS: {"ratio": 1}}
                if function == "iob"
                else {}
            ),
            **_assumed(inputs),
            **{part: value for part, value in payload.items() if inputs.has(part)},
        }
        if (history := key_of(Part.HISTORY, function)) in payload:
            self._parts[Part.HISTORY] = payload[history]

    def run(self, ask: Callable[[Input], Answer], *, with_dose: bool = True) -> tuple[Input, list[Answer]]:
        """Return the last call's input, and each call's answer. The first failure ends the cycle."""
        parts, answers = dict(self._parts), []
        for function in self.calls:
            entry = self._input(function, parts)
            if function == "determineBasal" and not with_dose:
                break
            answers.append(answer := ask(entry))
            if function == "makeProfile" and (answer.status == "error" or _NO_PROFILE.match(answer.body)):
                answers[-1] = Answer.refusal("no profile was made")  # Then the app gives no dose.
                break
            if not answer.is_ok:
                answers[-1] = answer.within(function)
                break
            # As the side wrote it: each runtime has its own digits, and its own spelling of a time.
            part = Part.PROFILE if function == "makeProfile" else function
            parts[part] = msgspec.Raw(_NOT_FINITE.sub(b"null", answer.body))
        return entry, answers

    @property
    def dosing_input(self) -> Input:
        """This is the determination's record, but for what each side works out itself."""
        return self._input("determineBasal", self._parts)

    def _input(self, function: str, parts: Json) -> Input:
        own = self._entry.record
        record = Record(own.file, own.timezone, function, folder=own.folder)
        if function == own.function:
            return Input(record, self._entry.content)
        return Input(
            record, msgspec.json.encode(record_for(function, own.timezone, payload_for(function, parts)))
        )


def _assumed(inputs: Inputs) -> Json:
    clock, history = inputs.clock or 0, inputs.history or []
    basal = inputs.schedule.stretches(clock, clock + _DAY) if inputs.schedule else ()
    daily_dose = sum((end - start) * rate / 3600 for start, end, rate in basal)
    daily_dose += sum(units for time, units in boluses(history) if 0 <= clock - time < _DAY)
    return {
        Part.CURRENT_TEMP: _running_temp(history, clock),
        Part.MICROBOLUS_ALLOWED: True,
        Part.RESERVOIR: _RESERVOIR,
        Part.PREFERENCES: preferences_of(inputs.profile),
        Part.VARIABLES: custom_variables(clock, daily_dose),
    }


def _running_temp(history: list[Event], clock: float) -> Json:
    temps = [temp for temp in temp_basals(history) if temp.start <= clock]
    # A suspend ends a temp basal.
    if temps and not any(temps[-1].start <= time <= clock for time, _ in events_of(history, SUSPEND)):
        minutes = round((temps[-1].end - clock) / 60)
        if minutes > 0:
            return current_temp(clock, temps[-1].rate, minutes)
    return current_temp(clock)
