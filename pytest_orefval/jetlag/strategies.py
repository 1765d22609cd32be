"""These Hypothesis strategies draw valid journeys.

Each change to the original is picked from a sorted list in which the likelier changes are repeated. So a
pick towards midnight or a DST change shrinks like any other, step by step, to no change at all.
"""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo

import msgspec
from hypothesis import strategies as st

from pytest_orefval.jetlag.clock import happens_once, instant_of, local_at, local_text
from pytest_orefval.jetlag.journey import Endpoint, Journey, Leg, Profile
from pytest_orefval.jetlag.journeys import frozen_journeys, limits
from pytest_orefval.jetlag.journeys.airports import quickest_transfer

__all__ = ["journeys", "variations"]

_NO_CHANGE = timedelta(0)
_STEP = timedelta(minutes=5)
_QUARTER = timedelta(minutes=15)
_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_HALF_A_YEAR = timedelta(days=183)
_TIME_TO_CHANGE_AIRPORTS = 4 * _HOUR


def journeys() -> st.SearchStrategy[Journey]:
    """Draw variations of any of the frozen journeys."""
    return st.one_of([variations(journey) for journey in frozen_journeys()])


def variations(journey: Journey) -> st.SearchStrategy[Journey]:
    """Keep the id and route, and vary the departure, the lengths of flights and stays, and sleep hours."""
    # Two for the departure, two for sleep, one for each flight and two for each stay.
    size = _Picker.BYTES_EACH * (3 * len(journey.legs) + 2)
    date_changes = _date_changes(journey)
    return (
        st.binary(min_size=size, max_size=size)
        .map(lambda picks: _variant(journey, date_changes, _Picker(picks)))
        .filter(_within_limits)
    )


class _Picker:
    """It takes all the picks of a variant from one string of bytes. Zeros change nothing.

    Given a draw for each pick, Hypothesis spends most examples on copying one draw over another, and 25
    examples have only about 12 departure times.
    """

    BYTES_EACH = 3

    def __init__(self, picks: bytes) -> None:
        self._bytes = iter(picks)

    def __call__(self, changes: list[timedelta]) -> timedelta:
        high, low, side = islice(self._bytes, self.BYTES_EACH)
        earlier = sorted((change for change in changes if change < _NO_CHANGE), reverse=True)
        later = sorted(change for change in changes if change > _NO_CHANGE)
        outwards = later if side * (len(earlier) + len(later)) < 256 * len(later) else earlier
        unchanged = (len(changes) - len(earlier) - len(later) + 1) // 2
        outwards = [_NO_CHANGE] * unchanged + outwards
        return outwards[(high * 256 + low) * len(outwards) // 256**2]


def _variant(journey: Journey, date_changes: list[timedelta], pick: _Picker) -> Journey:
    origin = journey.legs[0].departure
    local = datetime.fromisoformat(origin.local)
    local += pick(_towards_midnight(local, _steps(-12 * _HOUR, 12 * _HOUR, _STEP)))
    local += pick(date_changes)
    departure = _moved(origin, instant_of(local, origin.zone))

    # Each flight and each stay may grow by its share of what the limit leaves.
    room = (limits.LONGEST_JOURNEY - (journey.legs[-1].arrival.utc - origin.utc)) / (2 * len(journey.legs))
    legs: list[Leg] = []
    for number, leg in enumerate(journey.legs):
        if legs:
            stay = leg.departure.utc - journey.legs[number - 1].arrival.utc
            departure = _after_stay(pick, legs[-1].arrival, leg.departure, stay, room)
        legs.append(Leg(departure, _after_flight(pick, departure, leg, room), leg.description))

    profile = _with_other_sleep(pick, journey.profile)
    before, after = msgspec.to_builtins(journey.profile), msgspec.to_builtins(profile)
    changed = {key: value for key, value in after.items() if value != before[key]}
    overrides = journey.profile_overrides | changed
    return msgspec.structs.replace(
        journey,
        legs=tuple(legs),
        reference_instant=legs[0].departure.utc - (origin.utc - journey.reference_instant),
        profile=profile,
        profile_overrides={key: overrides[key] for key in after if key in overrides},
    )


def _after_flight(pick: _Picker, departure: Endpoint, leg: Leg, room: timedelta) -> Endpoint:
    changes = _steps(-leg.length / 2, min(leg.length / 2, 20 * _HOUR - leg.length, room), _STEP)
    return _picked_near(pick, leg.arrival, departure.utc + leg.length, changes)


def _after_stay(
    pick: _Picker, arrival: Endpoint, place: Endpoint, length: timedelta, room: timedelta
) -> Endpoint:
    """A stay that is already shorter than `least` can only grow."""
    least = limits.SHORTEST_STAY
    if place.airport != arrival.airport:
        least = _TIME_TO_CHANGE_AIRPORTS + quickest_transfer(arrival.airport, place.airport)
    days = _steps(least - length, min(length + _DAY, 3 * _DAY, room / 2), _DAY)
    length += pick(_often_unchanged(days))
    changes = _steps(max(least - length, -12 * _HOUR), min(12 * _HOUR, room / 2), _QUARTER)
    return _picked_near(pick, place, arrival.utc + length, changes)


def _picked_near(pick: _Picker, place: Endpoint, instant: datetime, changes: list[timedelta]) -> Endpoint:
    weighted = _often_unchanged(_towards_midnight(local_at(instant, place.zone), changes))
    return _moved(place, instant + pick(weighted))


def _with_other_sleep(pick: _Picker, profile: Profile) -> Profile:
    length = profile.sleep_length
    bedtime = datetime.strptime(profile.bedtime, "%H:%M")
    bedtime += pick(_often_unchanged(_steps(-3 * _HOUR, 4 * _HOUR, _QUARTER)))
    length += pick(_often_unchanged(_steps(5 * _HOUR - length, 10 * _HOUR - length, _QUARTER)))
    return msgspec.structs.replace(profile, bedtime=f"{bedtime:%H:%M}", wake_time=f"{bedtime + length:%H:%M}")


def _moved(place: Endpoint, instant: datetime) -> Endpoint:
    """Move to `instant`, or as soon after it as the local time is not a repeated one."""
    while not happens_once(local_at(instant, place.zone), place.zone):
        instant += _STEP
    return Endpoint(place.airport, local_text(local_at(instant, place.zone)), place.zone, instant)


def _within_limits(journey: Journey) -> bool:
    """A variant breaks a limit only when the original is at its edge."""
    legs = journey.legs
    years = [int(end.local[:4]) for leg in legs for end in (leg.departure, leg.arrival)]
    return (
        limits.FIRST_YEAR <= min(years) <= max(years) <= limits.LAST_YEAR
        and legs[-1].arrival.utc - legs[0].departure.utc <= limits.LONGEST_JOURNEY
        and all(leg.length <= limits.LONGEST_FLIGHT for leg in legs)
    )


def _steps(least: timedelta, most: timedelta, step: timedelta) -> list[timedelta]:
    """Return the multiples of `step` in a range, which is widened to include no change."""
    return [step * count for count in range(min(0, -(-least // step)), max(0, most // step) + 1)]


def _often_unchanged(changes: list[timedelta]) -> list[timedelta]:
    """A variant would otherwise hardly ever keep what its journey shows, such as a short connection."""
    return changes + [_NO_CHANGE] * (len(changes) // 3)


def _towards_midnight(local: datetime, changes: list[timedelta]) -> list[timedelta]:
    since_midnight = timedelta(hours=local.hour, minutes=local.minute)
    near = [change for change in changes if (since_midnight + change + 2 * _QUARTER) % _DAY <= _HOUR]
    exact = [change for change in near if not (since_midnight + change) % _DAY]
    return changes + near * 3 + exact * (len(changes) // 20)


def _date_changes(journey: Journey) -> list[timedelta]:
    """They reach half a year either way. About half put a DST change within a day or two of a flight."""
    ends = [end for leg in journey.legs for end in (leg.departure, leg.arrival)]
    first, last = ends[0].utc, ends[-1].utc
    earliest = datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC) - first
    latest = datetime(limits.LAST_YEAR, 12, 31, tzinfo=UTC) - last
    days = _steps(max(-_HALF_A_YEAR, earliest), min(_HALF_A_YEAR, latest), _DAY)
    years = range((first - _HALF_A_YEAR).year, (last + _HALF_A_YEAR).year + 1)
    zones = {end.zone for end in ends}
    clock_changes = [at for zone in zones for year in years for at in _clock_changes(zone, year)]
    onto = {round((at - end.utc) / _DAY) * _DAY for at in clock_changes for end in ends}
    around = {change + days_off * _DAY for change in onto for days_off in (-1, 0, 1)}
    favoured = [change for change in (*onto, *around) if days[0] <= change <= days[-1]]
    return days + favoured * (len(days) // max(1, len(favoured)))


@cache
def _clock_changes(zone: str, year: int) -> list[datetime]:
    """Find them to the hour, since zoneinfo does not list them."""

    def differs(start: datetime, length: timedelta) -> bool:
        offsets = {at.astimezone(ZoneInfo(zone)).utcoffset() for at in (start, start + length)}
        return len(offsets) > 1

    days = (datetime(year, 1, 1, tzinfo=UTC) + count * _DAY for count in range(366))
    hours = (day + count * _HOUR for day in days if differs(day, _DAY) for count in range(24))
    return [hour + _HOUR for hour in hours if differs(hour, _HOUR)]
