"""This module reads from a journey the traveller and the places that they pass through.

Instants are in UTC, so that a difference is elapsed time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime

    @property
    def length(self) -> timedelta:
        """It is zero or less if the span is empty."""
        return self.end - self.start

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    def holds(self, instant: datetime) -> bool:
        return self.start <= instant < self.end

    def without(self, parts: Iterable["Span"]) -> Iterator["Span"]:
        """Yield what is left between `parts`, which are in order and start inside this span."""
        start = self.start
        for part in [*parts, Span(self.end, self.end)]:
            if start < part.start:
                yield Span(start, part.start)
            start = part.end


def _read_instant(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def write_instant(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")


class Traveller:
    def __init__(self, profile: dict[str, Any]) -> None:
        self.bedtime = _since_midnight(profile["bedtime"])
        self.sleep_length = (_since_midnight(profile["wakeTime"]) - self.bedtime) % DAY
        self.preparation: timedelta = profile["preparationDays"] * DAY
        self.caffeine: bool = profile["caffeine"]
        self.naps: bool = profile["naps"]


@dataclass(frozen=True)
class Stage:
    """A stage is a stay or a flight. The first starts with the plan, and the last ends at its horizon."""

    owner: str
    zone: ZoneInfo
    """A flight has its destination's zone."""
    span: Span
    is_flight: bool = False
    is_origin: bool = False
    is_final: bool = False

    def date_at(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()

    def dates(self, days_before: int = 0, days_after: int = 0) -> Iterator[date]:
        first, last = self.date_at(self.span.start), self.date_at(self.span.end)
        for number in range(-days_before, (last - first).days + days_after + 1):
            yield first + number * DAY

    def instant(self, day: date, clock: timedelta, *, fold: int = 0) -> datetime:
        """Return when the local clock reads `clock` past the midnight that starts `day`."""
        local = datetime.combine(day, time()) + clock
        return local.replace(tzinfo=self.zone, fold=fold).astimezone(UTC)

    def hours_east(self, instant: datetime) -> float:
        return (instant.astimezone(self.zone).utcoffset() or timedelta()) / HOUR


def read_stages(journey: dict[str, Any]) -> list[Stage]:
    legs = journey["legs"]
    flights = [
        Span(_read_instant(leg["departure"]["utc"]), _read_instant(leg["arrival"]["utc"])) for leg in legs
    ]
    horizon = flights[-1].end + journey["finalRecoveryDays"] * DAY
    stay_ends = [*(flight.start for flight in flights[1:]), horizon]
    at_home = Span(_read_instant(journey["referenceInstant"]), flights[0].start)
    stages = [Stage("stop:0", ZoneInfo(legs[0]["departure"]["zone"]), at_home, is_origin=True)]
    for number, (leg, flight, stay_end) in enumerate(zip(legs, flights, stay_ends, strict=True)):
        zone = ZoneInfo(leg["arrival"]["zone"])
        stages.append(Stage(f"flight:{number}", zone, flight, is_flight=True))
        stages.append(Stage(f"stop:{number + 1}", zone, Span(flight.end, stay_end), is_final=leg is legs[-1]))
    return stages


def _since_midnight(clock: str) -> timedelta:
    hours, minutes = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))
