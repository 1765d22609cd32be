"""Our stand-in for Dawnward's planner: the same call and shape of answer, and none of its code or advice.

It keeps the traveller's usual hours at both ends, and leaves out whatever would not fit.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

# Tests rewrite this line in a copy, to make a revision that plans differently.
WAKE_DELAY_MINUTES = 0

DAYS_AT_DESTINATION = 8


@dataclass
class TripLeg:
    origin_tz: str
    dest_tz: str
    departure_datetime: str
    arrival_datetime: str


@dataclass
class ScheduleRequest:
    legs: list
    prep_days: int
    wake_time: str
    sleep_time: str
    uses_melatonin: bool = True
    uses_caffeine: bool = True
    uses_exercise: bool = False
    caffeine_cutoff_hours: int = 8
    light_exposure_minutes: int = 60
    nap_preference: str = "flight_only"
    schedule_intensity: str = "balanced"


@dataclass
class Intervention:
    type: str
    title: str
    phase_type: str
    origin_tz: str
    origin_date: str
    origin_time: str
    dest_tz: str
    dest_date: str
    dest_time: str
    duration_min: int | None = None


@dataclass
class DaySchedule:
    day: int
    date: str
    phase_type: str
    items: list


@dataclass
class ScheduleResponse:
    origin_tz: str
    dest_tz: str
    interventions: list


def generate_schedule_v2(request, current_datetime=None):
    first, last = request.legs[0], request.legs[-1]
    home, away = ZoneInfo(first.origin_tz), ZoneInfo(last.dest_tz)
    leaves = datetime.fromisoformat(first.departure_datetime).replace(tzinfo=home)
    lands = datetime.fromisoformat(last.arrival_datetime).replace(tzinfo=away)
    days_left = (leaves.date() - (current_datetime or datetime.now()).date()).days

    def group(number, date, phase, advice):
        items = []
        for kind, start, minutes in advice:
            here, there = start.astimezone(UTC).astimezone(home), start.astimezone(UTC).astimezone(away)
            labels = (home.key, f"{here:%Y-%m-%d}", f"{here:%H:%M}")
            labels += (away.key, f"{there:%Y-%m-%d}", f"{there:%H:%M}")
            items.append(Intervention(kind, kind.replace("_", " "), phase, *labels, minutes))
        return DaySchedule(number, date.isoformat(), phase, items)

    groups = []
    # The eve of the flight is left out, as its night may run past the departure.
    for number in range(-min(request.prep_days, days_left), -1):
        date = leaves.date() + timedelta(days=number)
        groups.append(group(number, date, "preparation", _usual_day(request, date, home)))
    rest = ("nap_window", leaves.astimezone(UTC) + timedelta(minutes=10), 15)
    groups.append(group(0, leaves.date(), "in_transit", [rest]))
    for number in range(1, DAYS_AT_DESTINATION):
        date = lands.date() + timedelta(days=number)
        groups.append(group(number + 1, date, "adaptation", _usual_day(request, date, away)))
    return ScheduleResponse(home.key, away.key, groups)


def _usual_day(request, date, zone):
    """As in Dawnward, a bedtime after midnight has the date of the day that it ends."""
    wake = datetime.combine(date, time.fromisoformat(request.wake_time), zone)
    wake += timedelta(minutes=WAKE_DELAY_MINUTES)
    advice = [
        ("wake_target", wake, None),
        ("light_seek", wake, request.light_exposure_minutes),
        ("sleep_target", datetime.combine(date, time.fromisoformat(request.sleep_time), zone), None),
    ]
    if request.uses_caffeine:
        advice.append(("caffeine_ok", wake, None))
    if request.uses_melatonin:
        advice.append(("melatonin", wake, None))
    return advice
