"""Resolving the traveller's profile."""

import difflib
import re
from collections.abc import Callable
from datetime import datetime, timedelta

import msgspec

from pytest_orefval.jetlag.journey import Profile
from pytest_orefval.jetlag.journeys.fields import Field, quoted
from pytest_orefval.jetlag.journeys.limits import LONGEST_SLEEP, MOST_PREPARATION_DAYS, SHORTEST_SLEEP
from pytest_orefval.jetlag.journeys.times import length_text, read_clock

_A_PACE = 'one short word that your planner knows, such as "comfortable"'


def _read_pace(field: Field) -> str:
    """Each planner has its own paces, so only a slip in the shared one can be told from a word of its own."""
    pace, shared = field.text(_A_PACE).lower(), Profile().pace
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", pace):
        raise field.is_not(_A_PACE)
    if pace != shared and difflib.get_close_matches(pace, [shared], cutoff=0.8):
        raise field.error(f'found {quoted(pace)}. Did you mean "{shared}"?')
    return pace


_READERS: dict[str, Callable[[Field], object]] = {
    "bedtime": read_clock,
    "wakeTime": read_clock,
    "preparationDays": lambda field: field.whole_number(0, MOST_PREPARATION_DAYS),
    "pace": _read_pace,
    "caffeine": Field.switch,
    "naps": Field.switch,
    "supplements": Field.switch,
}


def _read_settings(field: Field | None) -> dict[str, object]:
    members = field.members(optional=list(_READERS)) if field else {}
    return {key: read(members[key]) for key, read in _READERS.items() if key in members}


def sleep_length(profile: Profile) -> timedelta:
    bedtime, wake_time = (datetime.strptime(clock, "%H:%M") for clock in (profile.bedtime, profile.wake_time))
    return (wake_time - bedtime) % timedelta(days=1)


def read_profile(resolved: Field | None, overrides: Field | None) -> tuple[Profile, dict[str, object]]:
    """The profile with its overrides applied, and the overrides."""
    stated, overridden = _read_settings(resolved), _read_settings(overrides)
    profile = msgspec.convert(stated | overridden, Profile)
    blamed = overrides if overridden else resolved
    if blamed is None:
        return profile, overridden
    for key, value in overridden.items():
        if stated.get(key, value) != value:
            raise blamed.error(
                f'{key} is {quoted(value)} here, but {quoted(stated[key])} in "profile", which has the '
                'overrides applied. Make them agree, or leave "profile" out.'
            )
    if not SHORTEST_SLEEP <= sleep_length(profile) <= LONGEST_SLEEP:
        raise blamed.error(
            f"bedtime {profile.bedtime} and wakeTime {profile.wake_time} give "
            f"{length_text(sleep_length(profile))} of sleep. Write times on the 24-hour clock that give "
            f"{length_text(SHORTEST_SLEEP)} to {length_text(LONGEST_SLEEP)}."
        )
    return profile, overridden
