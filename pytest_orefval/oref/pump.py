"""What a record says of the pump: its basal schedule, and the temp basals in its history."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.oref.payloads import instant, number

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Event = dict[str, Any]

_DAY = 86_400
# Clocks change only on a quarter of an hour.
_QUARTER_HOUR = 900


class RateSpan(NamedTuple):
    """A time at one rate, in epoch seconds and U/h."""

    start: float
    end: float
    rate: float


class BasalSchedule:
    def __init__(self, rates: dict[float, float], zone: str) -> None:
        """`rates` are by the local minute at which they start."""
        self._starts = [minute * 60 for minute in sorted(rates)]
        self._rates, self._zone = [rates[minute] for minute in sorted(rates)], ZoneInfo(zone)

    @classmethod
    def of(cls, entries: object, zone: str) -> "BasalSchedule | None":
        if not (isinstance(entries, list) and entries and all(isinstance(each, dict) for each in entries)):
            return None
        rates = {}
        for entry in entries:
            minute, rate = number(entry.get("minutes")), number(entry.get("rate"))
            if minute is None or rate is None:
                return None
            rates[minute] = rate
        return cls(rates, zone)

    def rate_at(self, time: float) -> float:
        return next(self.stretches(time, time + 1)).rate

    def stretches(self, start: float, end: float) -> Iterator[RateSpan]:
        """The pump follows the local clock, through a change of clocks too."""
        while start < end:
            whole = int(start)
            local = datetime.fromtimestamp(whole, self._zone)
            second = local.hour * 3600 + local.minute * 60 + local.second
            following = bisect_right(self._starts, second)
            boundary = self._starts[following] if following < len(self._starts) else _DAY
            stop = min(end, whole + max(1, boundary - second), whole - whole % _QUARTER_HOUR + _QUARTER_HOUR)
            yield RateSpan(start, stop, self._rates[following - 1])
            start = stop


def events_of(history: Sequence[Event], *kinds: str) -> Iterator[tuple[float, Event]]:
    """Each with its time."""
    for event in history:
        if event.get("_type") in kinds and (time := instant(event.get("timestamp"))) is not None:
            yield time, event


def temp_basals(history: Sequence[Event]) -> list[RateSpan]:
    """Oldest first, each for as long as it was set. A rate and its duration are two events at one time."""
    minutes = {
        time: number(each.get("duration (min)")) for time, each in events_of(history, "TempBasalDuration")
    }
    return sorted(
        RateSpan(time, time + length * 60, rate)
        for time, event in events_of(history, "TempBasal")
        if event.get("temp") != "percent"
        and (length := minutes.get(time)) is not None
        and (rate := number(event.get("rate"))) is not None
    )
