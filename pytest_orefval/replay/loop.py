"""In a loop cycle, a side works out its own autosens, iob and meal, and then the determination."""

import re
from collections.abc import Callable

import msgspec

from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import CYCLE, Json, Part, key_of, payload_for, payload_of, record_for
from pytest_orefval.oref.profile import preferences_of
from pytest_orefval.oref.pump import SUSPEND, Event, boluses, events_of, temp_basals
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.oref.state import current_temp, custom_variables
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

HISTORY_KEYS = {function: key_of(Part.HISTORY, function) for function in ("autosens", "meal")}
"""The records of these functions hold all that a cycle starts from."""

ASSUMPTIONS = (
    "microboluses allowed, 100 U in the reservoir, no override, the preferences that the profile has, the "
    "running temp basal that the history shows, a daily dose of the schedule plus the last day's boluses, "
    "and no temp targets for a meal record's autosens"
)

# Our JavaScript workers spell these out. Between two calls, the app's JSON has null for them.
_NOT_FINITE = re.compile(rb'(?<=[:,\[])"(NaN|-?Infinity)"(?=[,\]}])')
_RESERVOIR, _DAY = 100, 86_400


class Cycle:
    def __init__(self, entry: Input) -> None:
        self._entry, payload = entry, payload_of(entry)
        self._parts: Json = {
            Part.TEMP_TARGETS: [],
            **payload,
            Part.HISTORY: payload.get(HISTORY_KEYS[entry.record.function]),
            **_assumed(Inputs(payload, entry.record.timezone)),
        }

    @property
    def dosing_input(self) -> Input:
        """This is the determination's record, but for what each side works out itself."""
        return self._input("determineBasal", self._parts)

    def run(self, ask: Callable[[Input], Answer], *, with_dose: bool = True) -> tuple[Input, list[Answer]]:
        """Return the last call's input, and each call's answer. The first failure ends the cycle."""
        parts, answers = dict(self._parts), []
        for function in CYCLE:
            entry = self._input(function, parts)
            if function == "determineBasal" and not with_dose:
                break
            answers.append(answer := ask(entry))
            if not answer.is_ok:
                answers[-1] = answer.within(function)
                break
            # As the side wrote it: each runtime has its own digits, and its own spelling of a time.
            parts[function] = msgspec.Raw(_NOT_FINITE.sub(b"null", answer.body))
        return entry, answers

    def _input(self, function: str, parts: Json) -> Input:
        own = self._entry.record
        record = Record(own.file, own.timezone, function)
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
