"""One loop cycle on one side: its own autosens, iob and meal, and the determination that they lead to."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from pytest_orefval.oref.payloads import Payload, instant, number, part_of, payload_of
from pytest_orefval.oref.pump import BasalSchedule, Event, events_of, temp_basals
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

HISTORY_KEYS = {"autosens": "history", "meal": "pumpHistory"}
"""For each function whose records hold all that a cycle starts from."""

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
        history_key = HISTORY_KEYS[entry.record.function]
        self._parts: dict[str, Any] = {
            "tempTargets": [],
            **payload,
            **dict.fromkeys(HISTORY_KEYS.values(), payload.get(history_key)),
            **_assumed(payload, history_key, entry.record.timezone),
        }

    @property
    def dosing_input(self) -> Input:
        """The determination's record, but for what each side works out itself."""
        return self._input("determineBasal", self._parts)

    def run(self, ask: Callable[[Input], Answer], *, with_dose: bool = True) -> tuple[Input, list[Answer]]:
        """The last call's input, and each call's answer. The first failure ends the cycle."""
        parts, answers = dict(self._parts), []
        for function in _TAKES:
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

    def _input(self, function: str, parts: dict[str, Any]) -> Input:
        own = self._entry.record
        record = Record(own.file, own.timezone, function)
        if function == own.function:
            return Input(record, self._entry.content)
        payload = {name: parts[name] for name in _TAKES[function] if parts.get(name) is not None}
        envelope = {"timezone": own.timezone, "function": function, f"{function}Input": payload}
        return Input(record, msgspec.json.encode(envelope))


# In the order of the calls.
_TAKES = {
    "autosens": ("clock", "profile", "basalProfile", "glucose", "history", "carbs", "tempTargets"),
    "iob": ("clock", "profile", "history", "autosens"),
    "meal": ("clock", "profile", "basalProfile", "glucose", "pumpHistory", "carbs"),
    "determineBasal": (
        *("clock", "profile", "basalProfile", "glucose", "pumpHistory", "autosens", "iob", "meal"),
        *("currentTemp", "microBolusAllowed", "reservoir", "preferences", "trioCustomOrefVariables"),
    ),
}


def _assumed(payload: Payload, history_key: str, zone: str) -> dict[str, Any]:
    # Slow to import, and most runs have no cycle.
    from pytest_orefval.oref.profile import preferences_of
    from pytest_orefval.oref.state import without_override

    clock = instant(part_of(payload, "clock", object)) or 0
    profile = part_of(payload, "profile", dict[str, Any]) or {}
    history = part_of(payload, history_key, list[Event]) or []
    schedule = BasalSchedule.of(profile.get("basalprofile"), zone)
    basal = schedule.stretches(clock, clock + _DAY) if schedule else ()
    boluses = [event.get("amount") for time, event in events_of(history, "Bolus") if 0 <= clock - time < _DAY]
    daily_dose = sum((end - start) * rate / 3600 for start, end, rate in basal) + sum(
        number(amount) or 0 for amount in boluses
    )
    return {
        "currentTemp": {**_running_temp(history, clock), "temp": "absolute", "timestamp": clock},
        "microBolusAllowed": True,
        "reservoir": _RESERVOIR,
        "preferences": preferences_of(profile),
        "trioCustomOrefVariables": without_override(clock, daily_dose, daily_dose),
    }


def _running_temp(history: list[Event], clock: float) -> dict[str, float]:
    temps = [temp for temp in temp_basals(history) if temp.start <= clock]
    # A suspend ends a temp basal.
    if temps and not any(temps[-1].start <= time <= clock for time, _ in events_of(history, "PumpSuspend")):
        minutes = round((temps[-1].end - clock) / 60)
        if minutes > 0:
            return {"rate": temps[-1].rate, "duration": minutes}
    return {"rate": 0, "duration": 0}
