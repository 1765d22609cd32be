"""The invariants read an `iob` record as a moment, and make varied records from it."""

from collections import Counter
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from pytest_orefval.checks.invariants.ledger import Ledger
from pytest_orefval.checks.invariants.outcome import CannotJudgeError
from pytest_orefval.oref import pump
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import Json, Part, Payload, number, part_of, payload_of
from pytest_orefval.oref.profile import NORMAL_TARGET, TARGET_RANGE, basal_entries, exercise_ratio
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.schedules import BASAL_RATES, RateSpan, Schedule, basal_rates, start_in_force

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_LEAST_HOURS, _LEAST_HOURS_EXPONENTIAL, _MOST_HOURS = 3, 5, 48
_OTHER_INSULIN = ("SMB", "External Insulin", "Temp Basal")


class Moment:
    """Each part raises CannotJudgeError if the record does not give it."""

    def __init__(self, entry: Input) -> None:
        self.content, self._payload = entry.content, payload_of(entry)
        self._inputs = inputs = Inputs(self._payload, entry.record.timezone)
        written = part_of(self._payload, Part.HISTORY, list[Json]) if inputs.has(Part.HISTORY) else None
        if inputs.clock is None or inputs.history is None or written is None:
            raise CannotJudgeError("the record has no readable clock and history")
        self.clock, self.history, self._written_history = inputs.clock, inputs.history, written

    @cached_property
    def since(self) -> float:
        """Insulin from before this time is spent."""
        hours = self._inputs.setting("dia")
        if hours is None or hours > _MOST_HOURS:
            # Any duration of action will do for a history that is shorter than the least.
            earliest = self.clock - _LEAST_HOURS * 3600
            if any((event.time or 0) <= earliest for event in self.history):
                raise CannotJudgeError("the profile has no usable duration of insulin action")
            return earliest
        is_bilinear = str(self._inputs.profile.get("curve", "bilinear")).lower() == "bilinear"
        return self.clock - 3600 * max(hours, _LEAST_HOURS if is_bilinear else _LEAST_HOURS_EXPONENTIAL)

    @cached_property
    def rates(self) -> Schedule:
        entries = basal_entries(self._inputs.profile)
        rates = basal_rates(entries)
        if not rates or min(rates) != 0 or list(rates) != sorted(rates) or len(rates) != len(entries):
            raise CannotJudgeError("the profile has no basal schedule that ascends from midnight")
        return rates

    @cached_property
    def boluses(self) -> list[tuple[float, float]]:
        """These are the time and the units of each bolus that has been given and can be read."""
        return [(time, units) for time, units in pump.boluses(self.history) if time <= self.clock]

    def require_plain_boluses(self) -> None:
        for event in self.history:
            time, units = event.time, number(event.amount)
            if time is not None and not self.since <= time <= self.clock:
                continue
            is_bad_bolus = event.kind == pump.BOLUS and (time is None or units is None or units < 0)
            if is_bad_bolus or event.kind in _OTHER_INSULIN or event.nightscout_kind is not None:
                raise CannotJudgeError(
                    "the history has a negative bolus, or insulin in a form we cannot add up"
                )

    @cached_property
    def ratios(self) -> list[float]:
        """The schedule may be multiplied by any of these. Only the JavaScript has an exercise mode."""
        inputs = self._inputs
        target = sum(inputs.setting(key) or 0 for key in TARGET_RANGE) / 2
        half_basal = inputs.setting("half_basal_exercise_target") or 160
        is_exercise = inputs.profile.get("exercise_mode") and inputs.has_temp_target and target >= 105
        if is_exercise and half_basal > NORMAL_TARGET:
            return [exercise_ratio(target, half_basal), inputs.autosens_ratio or 1]
        return [inputs.autosens_ratio or 1]

    @cached_property
    def ledger(self) -> Ledger:
        temps = pump.temp_basals(self.history)
        rates = sum(event.kind == pump.TEMP_RATE for event in self.history)
        durations = Counter(time for time, _ in pump.events_of(self.history, pump.TEMP_DURATION))
        if rates != len({temp.start for temp in temps}) or any(
            temp.rate < 0 or temp.end < temp.start or durations[temp.start] > 1 for temp in temps
        ):
            raise CannotJudgeError("a temp basal is unreadable, a percentage, or set at the time of another")
        begun = [temp for temp in temps if temp.start <= self.clock]
        suspends = self.suspends if self._inputs.profile.get("suspend_zeros_iob") else []
        return Ledger(self._inputs.zone, self.since, self.clock, self.rates, self.ratios[0], begun, suspends)

    @cached_property
    def suspends(self) -> list[RateSpan]:
        """A resume with no suspend before it ends nothing."""
        marks = [mark for mark in pump.suspend_marks(self.history) if mark[0] <= self.clock]
        found, start = [], None
        for time, is_resume in [*marks, (self.clock, True)]:
            if start is None and not is_resume:
                start = time
            elif start is not None and is_resume:
                found.append(RateSpan(start, time, 0))
                start = None
        return found

    def with_entries_at(self, minutes: Schedule) -> bytes:
        """The record's own entries stay as they are, and a new one is a copy of the one in force."""
        own = dict(zip(self.rates, basal_entries(self._inputs.profile), strict=True))
        entries = [
            own.get(minute) or own[start_in_force(self.rates, minute)] | BASAL_RATES.start(minute)
            for minute in sorted(minutes)
        ]
        profile = part_of(self._payload, Part.PROFILE, Payload) or {}
        return self._with(Part.PROFILE, {**profile, BASAL_RATES.in_profile: entries})

    def with_bolus(self, time: float, units: float) -> bytes:
        bolus = pump.bolus_event("one-more", self._timestamp(time), units)
        return self._with_events(self._written_history, time, bolus)

    def with_temp_split(self, temp: RateSpan, after_minutes: int) -> bytes:
        history, middle = list(self._written_history), temp.start + 60 * after_minutes
        place, event = next(
            (place, event)
            for place, event in enumerate(self.history)
            if (event.kind, event.time) == (pump.TEMP_DURATION, temp.start)
        )
        history[place], rest = pump.lasting(history[place], after_minutes), event.minutes - after_minutes
        second_half = pump.temp_basal_events("second-half", self._timestamp(middle), temp.rate, rest)
        return self._with_events(history, middle, *second_half)

    def _timestamp(self, time: float) -> float | str:
        is_text = isinstance(part_of(self._payload, Part.CLOCK, object), str)
        return datetime.fromtimestamp(time, UTC).isoformat() if is_text else time

    def _with_events(self, history: list[Json], time: float, *events: Json) -> bytes:
        """The events go where a pump would have put them: before the first one that is not newer."""
        times = (event.time for event in self.history)
        place = next((n for n, each in enumerate(times) if each is not None and each <= time), len(history))
        return self._with(Part.HISTORY, [*history[:place], *events, *history[place:]])

    def _with(self, part: str, value: object) -> bytes:
        envelope = msgspec.json.decode(self.content, type=Payload)
        return msgspec.json.encode({**envelope, "iobInput": {**self._payload, part: value}})
