"""A draft may hold a schedule twice, and its profile holds the values in force. These keep all in step."""

from collections.abc import Iterator
from typing import Any

from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.oref.profile import HAS_TEMP_TARGET, HIGHEST_BASAL, SHOWN_UNITS, TARGET_RANGE
from pytest_orefval.oref.schedules import (
    BASAL_RATES,
    CARB_RATIOS,
    MG_DL_PER_MMOL_L,
    SENSITIVITIES,
    TARGETS,
    ScheduleKeys,
    glucose_units,
)
from pytest_orefval.oref.settings import PROFILE_TARGET, tidy


def _holders(draft: Draft, keys: ScheduleKeys) -> list[Any]:
    in_profile = (each[keys.in_profile] for each in draft.each(Part.PROFILE) if each.get(keys.in_profile))
    return [*draft.each(keys.part), *in_profile]


def copies_of(draft: Draft, keys: ScheduleKeys) -> list[list[Json]]:
    return [holder[keys.entries] if keys.entries else holder for holder in _holders(draft, keys)]


def _in_force(draft: Draft, keys: ScheduleKeys) -> list[Json]:
    """Return the entry for the record's time, from each copy of the schedule."""
    minute = draft.minute_of_day
    return [[entry for entry in each if entry[keys.minute] <= minute][-1] for each in copies_of(draft, keys)]


def _glucose_schedules(draft: Draft) -> Iterator[tuple[Json, list[tuple[Json, str]]]]:
    """Yield each with the places of its values."""
    for keys in (SENSITIVITIES, TARGETS):
        for holder in _holders(draft, keys):
            yield holder, [(entry, key) for entry in holder[keys.entries] for key in keys.values]


def use_mg_dl(draft: Draft) -> None:
    """Edits are in mg/dL, and makeProfile's schedules may not be."""
    for holder, places in _glucose_schedules(draft):
        if holder.get("units") == "mmol/L" and draft.function == "makeProfile":
            holder["units"] = "mg/dL"
            for entry, key in places:
                entry[key] = round(entry[key] * MG_DL_PER_MMOL_L)


def use_mmol_l(draft: Draft, *, is_stored_so: bool) -> None:
    use_mg_dl(draft)
    for profile in draft.each(Part.PROFILE):
        profile[SHOWN_UNITS] = "mmol/L"
    for holder, places in _glucose_schedules(draft):
        holder.update(glucose_units("mmol/L" if is_stored_so else holder["units"], "mmol/L"))
        for entry, key in places if is_stored_so else ():
            entry[key] = round(entry[key] / MG_DL_PER_MMOL_L, 1)


def follow_schedules(draft: Draft) -> None:
    """Make the profile's present values those of its schedules."""
    for profile in draft.each(Part.PROFILE):
        for keys in (BASAL_RATES, SENSITIVITIES, CARB_RATIOS):
            for entry in _in_force(draft, keys)[-1:]:
                profile[keys.present] = entry[keys.values[0]]
        for entries in copies_of(draft, BASAL_RATES)[-1:]:
            profile[HIGHEST_BASAL] = max(entry["rate"] for entry in entries)
        if has_temp_target(draft):
            aim_at(draft, profile["min_bg"], profile["max_bg"], is_temporary=True)
        else:
            for entry in _in_force(draft, TARGETS):
                aim_at(draft, entry["low"], entry["low"], is_temporary=False)


def has_temp_target(draft: Draft) -> bool:
    return any(profile.get(HAS_TEMP_TARGET) for profile in draft.each(Part.PROFILE))


def aim_at(draft: Draft, low: float, high: float, *, is_temporary: bool) -> None:
    for entry in _in_force(draft, TARGETS) if Part.PROFILE in draft or not is_temporary else ():
        entry.update(low=low, high=high)
    for profile in draft.each(Part.PROFILE):
        # A temp target that the app would not allow is marked as such, and reaches the algorithm as it is.
        ends = (low, high) if is_temporary else map(PROFILE_TARGET.nearest, (low, high))
        present: Json = dict(zip(TARGET_RANGE, ends, strict=True))
        for holder in (profile, *(entry for each in copies_of(draft, TARGETS) for entry in each)):
            for key in (*TARGET_RANGE, HAS_TEMP_TARGET):
                holder.pop(key, None)
        for holder in (profile, *_in_force(draft, TARGETS)):
            holder.update(present, **({HAS_TEMP_TARGET: True} if is_temporary else {}))


def widen_target(draft: Draft, width: float) -> None:
    use_mg_dl(draft)
    for entry in _in_force(draft, TARGETS):
        entry["high"] = entry["low"] + width
    for profile in draft.each(Part.PROFILE):
        aim_at(draft, profile["min_bg"], profile["min_bg"] + width, is_temporary=has_temp_target(draft))


def set_scheduled(draft: Draft, keys: ScheduleKeys, value: float, *, is_all_day: bool = False) -> None:
    for entries in copies_of(draft, keys) if is_all_day else [_in_force(draft, keys)]:
        for entry in entries:
            entry[keys.values[0]] = value
    follow_schedules(draft)


def add_entry(draft: Draft, keys: ScheduleKeys, minute: int, more: float) -> bool:
    """From this minute on, the value is `more` above the one before. Say whether the minute was free."""
    copies = [each for each in copies_of(draft, keys) if all(entry[keys.minute] != minute for entry in each)]
    for entries in copies:
        place = sum(entry[keys.minute] < minute for entry in entries)
        before = entries[place - 1]
        entries.insert(
            place, before | keys.start(minute) | {key: tidy(before[key] + more) for key in keys.values}
        )
        if "endOffset" in before:
            before["endOffset"] = minute
    follow_schedules(draft)
    return bool(copies)
