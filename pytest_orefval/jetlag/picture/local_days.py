"""This module cuts a journey into the local dates that the traveller lives through.

Instants are POSIX seconds here, since arithmetic on zoned datetimes ignores clock changes.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pytest_orefval.jetlag.clock import in_zone
from pytest_orefval.jetlag.journey import Journey, Leg

HOUR = 3600
DAY = 24 * HOUR
MARGIN = 3 * DAY
"""The timeline grows this far, at either end, to take in what a plan puts there."""
FIRST_DAYS, LAST_DAYS = 21, 7
"""Only these days of a very long stay are drawn."""


@dataclass(frozen=True)
class LocalDay:
    date: date
    place: str
    zone: ZoneInfo
    leg: Leg | None
    """The flight to this place is drawn in this place's time. The origin has none."""
    midnight: float
    next_midnight: float
    start: float
    end: float
    """From `start` to `end` is the part of the date that the traveller spends on this clock."""
    dates_left_out_before: int

    @property
    def hours(self) -> float:
        return (self.next_midnight - self.midnight) / HOUR

    def times(self, *instants: datetime) -> str:
        """Write them on this date's clock, such as `23:00 to 07:00 next day`."""
        clocks = [in_zone(instant, self.zone) for instant in instants]
        # The zone's abbreviation tells a repeated hour's two passes apart.
        clocks_change = self.hours != 24 or len({clock.utcoffset() for clock in clocks}) > 1
        return " to ".join(self._time(clock, with_zone=clocks_change) for clock in clocks)

    def _time(self, clock: datetime, *, with_zone: bool) -> str:
        text = clock.time().isoformat("auto" if clock.second or clock.microsecond else "minutes")
        later = {0: "", 1: " next day"}.get((clock.date() - self.date).days, f" on {clock.date()}")
        return f"{text} {clock.tzname()}{later}" if with_zone else text + later

    def clock_hours(self) -> list[tuple[float, str]]:
        """Return the instants to label: every third hour, but each one if the clocks change."""
        if self.hours == 24:
            return [(self.midnight + hour * HOUR, f"{hour:02}") for hour in range(0, 25, 3)]
        quarters = range(int(self.midnight), int(self.next_midnight), HOUR // 4)
        clocks = ((instant, datetime.fromtimestamp(instant, self.zone)) for instant in quarters)
        labels = [(float(instant), f"{clock:%H}") for instant, clock in clocks if clock.minute == 0]
        return [*labels, (self.next_midnight, "24")]


def local_days(journey: Journey, instants: Sequence[float]) -> list[LocalDay]:
    """The days run from the reference instant to the horizon, and out to any `instants` near those."""
    first = journey.reference_instant.timestamp()
    last = journey.horizon.timestamp()
    near = [first, last, *(instant for instant in instants if first - MARGIN <= instant <= last + MARGIN)]
    places = [journey.legs[0].departure, *(leg.arrival for leg in journey.legs)]
    zones = [ZoneInfo(place.zone) for place in places]
    departures = [leg.departure.utc.timestamp() for leg in journey.legs]
    changes = [
        _midnight(_date_at(min(*near, departures[0]), zones[0]), zones[0]),
        *departures,
        _midnight(_date_at(max(near), zones[-1]) + timedelta(days=1), zones[-1]),
    ]
    return [
        day
        for number, leg in enumerate([None, *journey.legs])
        for day in _days_at(places[number].airport, zones[number], leg, changes[number], changes[number + 1])
    ]


def day_at(days: Sequence[LocalDay], instant: float) -> int | None:
    """Return the index of the day that holds an instant."""
    index = bisect_right(days, instant, key=lambda day: day.end)
    return index if index < len(days) and days[index].start <= instant else None


def days_during(days: Sequence[LocalDay], start: float, end: float) -> list[int]:
    if end <= start:
        index = day_at(days, start)
        return [] if index is None else [index]
    return [index for index, day in enumerate(days) if day.start < end and start < day.end]


def _days_at(place: str, zone: ZoneInfo, leg: Leg | None, start: float, end: float) -> Iterator[LocalDay]:
    first = _date_at(start, zone)
    count = (_date_at(end - 1, zone) - first).days + 1
    resumes = max(FIRST_DAYS, count - LAST_DAYS)
    for number in [*range(min(FIRST_DAYS, count)), *range(resumes, count)]:
        today = first + timedelta(days=number)
        midnight, next_midnight = _midnight(today, zone), _midnight(today + timedelta(days=1), zone)
        spent = max(start, midnight), min(end, next_midnight)
        left_out = resumes - FIRST_DAYS if number == resumes else 0
        if spent[0] < spent[1]:
            yield LocalDay(today, place, zone, leg, midnight, next_midnight, *spent, left_out)


def _date_at(instant: float, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(instant, zone).date()


def _midnight(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
