"""In a loop cycle, a side works out its own profile, autosens, iob and meal, and then the determination."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from pytest_orefval.oref.app import DAY, guard_against_high, hours_of_glucose, running_temp
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.logs import point_arrows, sensor_reading, trio_carb_entry
from pytest_orefval.oref.payloads import (
    CYCLE,
    Json,
    Part,
    key_of,
    part_of,
    payload_for,
    payload_of,
    record_for,
)
from pytest_orefval.oref.profile import basal_entries, preferences_of
from pytest_orefval.oref.pump import bolus_event, boluses
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.oref.state import custom_variables
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

WHOLE_MOMENTS = ("autosens", "meal")
"""The records of these functions hold all that a cycle starts from."""
CALLS_FROM = {**dict.fromkeys(WHOLE_MOMENTS, CYCLE), "iob": CYCLE[1:], "makeProfile": ("makeProfile", *CYCLE)}

RESERVOIR = 100
RECENT_GLUCOSE = "recentGlucose"
"""Where a cycle has this part, only autosens gets the whole log."""

ASSUMPTIONS = (
    "microboluses allowed, 100 U in the reservoir, no override, the preferences that the profile has, the "
    "running temp basal that the history shows, a daily dose of the schedule plus the last day's boluses, "
    "and no temp targets for a meal record's autosens, unless an imported record has its own"
)

# Our JavaScript workers spell these out. Between two calls, the app's JSON has null for them.
_NOT_FINITE = re.compile(rb'(?<=[:,\[])"(NaN|-?Infinity)"(?=[,\]}])')
_NO_PROFILE = re.compile(rb'\s*(-1\s*$|\{\s*"error")')
_READINGS = 13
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
    """Its calls are named after `own`. That record serves as it is for the call of its own function."""

    def __init__(self, own: Input, calls: Sequence[str], parts: Json) -> None:
        self._own, self.calls, self._parts = own, calls, parts

    def knowing(self, parts: Json) -> "Cycle":
        """A call is not made if its answer is among these parts."""
        known = {name: part for name, part in parts.items() if part is not None}
        return Cycle(self._own, [call for call in self.calls if call not in known], self._parts | known)

    def run(self, ask: Callable[[Input], Answer]) -> tuple[Input, list[Answer]]:
        """Return the last call's input, and each call's answer. The first failure ends the cycle."""
        parts, answers = dict(self._parts), []
        for function in self.calls:
            entry = self._input(function, parts)
            answers.append(answer := ask(entry))
            if function == "makeProfile" and (answer.status == "error" or _NO_PROFILE.match(answer.body)):
                answers[-1] = Answer.refusal("no profile was made")  # Then the app gives no dose.
                break
            if not answer.is_ok:
                answers[-1] = answer.within(function)
                break
            parts[Part.PROFILE if function == "makeProfile" else function] = as_part(answer)
        return entry, answers

    @property
    def dosing_input(self) -> Input:
        """This is the determination's record, but for what each side works out itself."""
        return self._input("determineBasal", self._parts)

    def _input(self, function: str, parts: Json) -> Input:
        own = self._own.record
        record = Record(own.file, own.timezone, function, folder=own.folder)
        if function == own.function:
            return Input(record, self._own.content)
        payload = payload_for(function, parts)
        if function != "autosens" and Part.GLUCOSE in payload:
            payload[Part.GLUCOSE] = parts.get(RECENT_GLUCOSE, parts[Part.GLUCOSE])
        return Input(record, msgspec.json.encode(record_for(function, own.timezone, payload)))


def as_part(answer: Answer) -> msgspec.Raw:
    """It stays as the side wrote it: each runtime has its own digits, and its own spelling of a time."""
    may_have_one = b'"NaN"' in answer.body or b'Infinity"' in answer.body
    return msgspec.Raw(_NOT_FINITE.sub(b"null", answer.body) if may_have_one else answer.body)


def cycle_from(entry: Input, situation: Situation | None = None) -> Cycle:
    """A record may hold parts that its function does not take. Those are used, and the rest are assumed."""
    payload, function = payload_of(entry), entry.record.function
    inputs = Inputs(payload, entry.record.timezone)
    parts: Json = {
        Part.TEMP_TARGETS: [],
        **(situation.logs(inputs.clock or 0) if situation else {}),
        **(
            {Part.BASAL: basal_entries(inputs.profile), Part.AUTOSENS: {"ratio": 1}}
            if function == "iob"
            else {}
        ),
        **assumed_parts(inputs),
        **{part: value for part, value in payload.items() if inputs.has(part)},
    }
    if (history := key_of(Part.HISTORY, function)) in payload:
        parts[Part.HISTORY] = payload[history]
    variables = inputs.section(Part.VARIABLES) if inputs.has(Part.VARIABLES) else parts[Part.VARIABLES]
    parts[Part.VARIABLES] = variables | guard_against_high(inputs.readings or (), inputs.clock or 0)
    if function == "autosens" and inputs.readings:
        since = (inputs.clock or 0) - 3600 * hours_of_glucose(inputs.profile)
        count = max((n for n, each in enumerate(inputs.readings) if (each.time or since) >= since), default=0)
        parts[RECENT_GLUCOSE] = (part_of(payload, Part.GLUCOSE, list[msgspec.Raw]) or [])[: count + 1]
    return Cycle(entry, CALLS_FROM[function], parts)


def assumed_parts(inputs: Inputs) -> Json:
    clock, history = inputs.clock or 0, inputs.history or []
    basal = inputs.schedule.stretches(clock, clock + DAY) if inputs.schedule else ()
    daily_dose = sum((end - start) * rate / 3600 for start, end, rate in basal)
    daily_dose += sum(units for time, units in boluses(history) if 0 <= clock - time < DAY)
    return {
        Part.CURRENT_TEMP: running_temp(history, clock),
        Part.MICROBOLUS_ALLOWED: True,
        Part.RESERVOIR: RESERVOIR,
        Part.PREFERENCES: preferences_of(inputs.profile),
        Part.VARIABLES: custom_variables(clock, daily_dose),
    }
