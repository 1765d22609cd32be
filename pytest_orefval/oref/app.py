"""Trio does these things to its data before it calls oref. Each is noted with the releases that do it."""

from collections.abc import Iterable, Sequence

from pytest_orefval.oref.logs import Reading
from pytest_orefval.oref.payloads import Json, number
from pytest_orefval.oref.profile import NORMAL_TARGET
from pytest_orefval.oref.pump import SUSPEND, Event, events_of, temp_basals
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.state import current_temp

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

DAY = 86_400
HALF_BASAL_TARGET = "half_basal_exercise_target"
DROPS_ORPHANED_RESUMES_FROM = (0, 7, 0)
MOST_READINGS, LAST_WITH_MOST_READINGS = 72, (0, 8, 4)
"""Up to that release, a meal and a determination get so many readings at most."""

_SENSORS_HIGHEST, _READINGS_AT_THE_HIGHEST = (400, 500), 4
_LEAST_EXERCISE_RATIO = 0.15


def hours_of_glucose(profile: Json) -> float:
    """A meal and a determination get the readings of so many hours, and autosens those of a day."""
    name = "maxMealAbsorptionTime"
    return min(24, max(number(profile.get(name)) or 0, number(SETTINGS[name].default) or 0)) + 0.5


def guard_against_high(readings: Sequence[Reading], clock: float) -> Json:
    """From 0.5.1 to 0.6.0, a custom variable says that the sensor is stuck at the top of its range."""
    newest = readings[:_READINGS_AT_THE_HIGHEST]
    levels = [each.level for each in newest if (each.time or 0) >= clock - 1800]
    is_high = any(levels == [top] * _READINGS_AT_THE_HIGHEST for top in _SENSORS_HIGHEST)
    return {"shouldProtectDueToHIGH": is_high}


def orphaned_resumes(marks: Iterable[tuple[float, bool]]) -> set[float]:
    """Of the suspends and resumes, oldest first, return the resumes with no suspend in the day before.

    oref takes such a pump to have been suspended for eight hours, and so finds insulin missing.
    """
    orphans, suspended_at = set(), None
    for time, is_resume in marks:
        if is_resume and (suspended_at is None or time - suspended_at > DAY):
            orphans.add(time)
        suspended_at = None if is_resume else time
    return orphans


def preferences_under(preferences: Json, temp_target: float | None, half_basal_target: float | None) -> Json:
    """The app changes two preferences before it makes a profile. A temp target may bring its own."""
    lowers = "low_temptarget_lowers_sensitivity"
    changed = preferences | {lowers: preferences[lowers] and preferences["autosens_max"] > 1}
    if temp_target:
        above = temp_target - NORMAL_TARGET
        least = round(NORMAL_TARGET + above * _LEAST_EXERCISE_RATIO / (1 - _LEAST_EXERCISE_RATIO))
        changed[HALF_BASAL_TARGET] = half_basal_target or max(least, preferences[HALF_BASAL_TARGET])
    return changed


def running_temp(history: Sequence[Event], clock: float) -> Json:
    """The app counts the whole minutes that are left."""
    temps = [temp for temp in temp_basals(history) if temp.start <= clock]
    # A suspend ends a temp basal.
    if temps and not any(temps[-1].start <= time <= clock for time, _ in events_of(history, SUSPEND)):
        minutes = int((temps[-1].end + 1 - clock) / 60)
        if minutes > 0:
            return current_temp(clock, temps[-1].rate, minutes)
    return current_temp(clock)
