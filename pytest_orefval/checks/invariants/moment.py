"""An `iob` record as the invariants read it, and the varied records that they make from it."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec

from pytest_orefval.checks.invariants.ledger import Ledger
from pytest_orefval.checks.invariants.outcome import CannotJudgeError
from pytest_orefval.oref.payloads import Payload, instant, number, part_of, payload_of
from pytest_orefval.oref.pump import Event, RateSpan, events_of, temp_basals
from pytest_orefval.oref.record import Input

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Schedule = list[dict[str, Any]]

_LEAST_HOURS, _LEAST_HOURS_EXPONENTIAL, _MOST_HOURS = 3, 5, 48
_OTHER_INSULIN = ("SMB", "External Insulin", "Temp Basal")


class Moment:
    """Each part raises CannotJudgeError if the record does not give it."""

    def __init__(self, entry: Input) -> None:
        self.content, self.zone, self._payload = entry.content, entry.record.timezone, payload_of(entry)
        clock = instant(part_of(self._payload, "clock", object))
        history = part_of(self._payload, "history", list[Event])
        if clock is None or history is None:
            raise CannotJudgeError("the record has no readable clock and history")
        self.clock, self.history = clock, history
        self._profile = part_of(self._payload, "profile", dict[str, Any]) or {}

    @cached_property
    def since(self) -> float:
        """Insulin from before this time is spent."""
        hours = number(self._profile.get("dia"))
        if hours is None or hours > _MOST_HOURS:
            # Any duration of action will do for a history that is shorter than the least.
            earliest = self.clock - _LEAST_HOURS * 3600
            if any((instant(event.get("timestamp")) or 0) <= earliest for event in self.history):
                raise CannotJudgeError("the profile has no usable duration of insulin action")
            return earliest
        is_bilinear = str(self._profile.get("curve", "bilinear")).lower() == "bilinear"
        return self.clock - 3600 * max(hours, _LEAST_HOURS if is_bilinear else _LEAST_HOURS_EXPONENTIAL)

    @cached_property
    def schedule(self) -> Schedule:
        entries = self._profile.get("basalprofile")
        if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
            numbers = [(number(entry.get("minutes")), number(entry.get("rate"))) for entry in entries]
            minutes = [minute for minute, rate in numbers if minute is not None and rate is not None]
            if minutes[:1] == [0] and len(entries) == len(minutes) and minutes == sorted(set(minutes)):
                return entries
        raise CannotJudgeError("the profile has no basal schedule that ascends from midnight")

    @cached_property
    def boluses(self) -> list[tuple[float, float]]:
        """The time and amount of each one that has been given and can be read."""
        found = ((time, number(event.get("amount"))) for time, event in events_of(self.history, "Bolus"))
        return [(time, amount) for time, amount in found if amount is not None and time <= self.clock]

    def require_plain_boluses(self) -> None:
        for event in self.history:
            kind, time = event.get("_type"), instant(event.get("timestamp"))
            if time is not None and not self.since <= time <= self.clock:
                continue
            amount = number(event.get("amount"))
            if (
                kind in _OTHER_INSULIN
                or "eventType" in event
                or (kind == "Bolus" and (time is None or amount is None or amount < 0))
            ):
                raise CannotJudgeError(
                    "the history has a negative bolus, or insulin in a form we cannot add up"
                )

    @cached_property
    def ratios(self) -> list[float]:
        """What the schedule may be multiplied by. Only the JavaScript has an exercise mode."""
        profile, autosens = self._profile, part_of(self._payload, "autosens", dict[str, Any]) or {}
        ratios = [number(autosens.get("ratio")) or 1]
        target = sum(number(profile.get(key)) or 0 for key in ("min_bg", "max_bg")) / 2
        half = (number(profile.get("half_basal_exercise_target")) or 160) - 100
        if profile.get("exercise_mode") and profile.get("temptargetSet") and target >= 105 and half > 0:
            ratios.insert(0, half / (half + target - 100))
        return ratios

    @cached_property
    def ledger(self) -> Ledger:
        temps = temp_basals(self.history)
        rates = sum(event.get("_type") == "TempBasal" for event in self.history)
        durations = Counter(time for time, _ in events_of(self.history, "TempBasalDuration"))
        if rates != len({temp.start for temp in temps}) or any(
            temp.rate < 0 or temp.end < temp.start or durations[temp.start] > 1 for temp in temps
        ):
            raise CannotJudgeError("a temp basal is unreadable, a percentage, or set at the time of another")
        return Ledger(
            self.zone,
            self.since,
            self.clock,
            rates_of(self.schedule),
            self.ratios[0],
            [temp for temp in temps if temp.start <= self.clock],
            self.suspends if self._profile.get("suspend_zeros_iob") else [],
        )

    @cached_property
    def suspends(self) -> list[RateSpan]:
        """A resume with no suspend before it ends nothing."""
        marks = sorted(
            (time, event["_type"] == "PumpResume")
            for time, event in events_of(self.history, "PumpSuspend", "PumpResume")
            if time <= self.clock
        )
        found, start = [], None
        for time, is_resume in [*marks, (self.clock, True)]:
            if start is None and not is_resume:
                start = time
            elif start is not None and is_resume:
                found.append(RateSpan(start, time, 0))
                start = None
        return found

    def with_schedule(self, schedule: Schedule) -> bytes:
        profile = part_of(self._payload, "profile", Payload) or {}
        return self._with(profile={**profile, "basalprofile": schedule})

    def with_events(self, time: float, events: Sequence[Event], history: Sequence[Event] = ()) -> bytes:
        """They go where a pump would have put them: before the first event that is not newer."""
        history = history or self.history
        times = (instant(event.get("timestamp")) for event in history)
        place = next((n for n, each in enumerate(times) if each is not None and each <= time), len(history))
        is_text = isinstance(part_of(self._payload, "clock", object), str)
        stamp = datetime.fromtimestamp(time, UTC).isoformat() if is_text else time
        stamped = ({**event, "timestamp": stamp} for event in events)
        return self._with(history=[*history[:place], *stamped, *history[place:]])

    def _with(self, **parts: object) -> bytes:
        envelope = msgspec.json.decode(self.content, type=Payload)
        return msgspec.json.encode({**envelope, "iobInput": {**self._payload, **parts}})


def rates_of(schedule: Schedule) -> dict[float, float]:
    return {entry["minutes"]: entry["rate"] for entry in schedule}
