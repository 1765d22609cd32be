"""A record's settings go back to their defaults for as long as something stays true of it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_orefval.base.values import Number, Value, compact, parse
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import NO_SETTINGS
from pytest_orefval.oref.settings import DECIDE_THE_PEAK, PARTS_WITH_SETTINGS, PEAK, SETTINGS, peak_minutes
from pytest_orefval.search.shrink import shrink_lists


class Place(NamedTuple):
    holder: dict[str, Value]
    key: str
    value: Value


def changed_settings(payload: Any) -> dict[str, list[Place]]:
    """Find where each setting is not at its default, the profile last. An unknown one never is."""
    if not isinstance(payload, dict):
        return {}
    names = {each.pump: name for name, each in SETTINGS.items() if each.pump}
    changed: dict[str, list[Place]] = {}
    for section in PARTS_WITH_SETTINGS:
        holder = payload[section] if isinstance(payload.get(section), dict) else {}
        for key, value in holder.items():
            name = names.get(key) or key
            follows_curve = (section, key) == (Part.PROFILE, PEAK) and not holder.get("useCustomPeakTime")
            is_setting = not (key in NO_SETTINGS or isinstance(value, dict | list) or follows_curve)
            if is_setting and not _is_default(name, value):
                changed.setdefault(name, []).append(Place(holder, key, value))
    return changed


def restore_defaults(payload: Any, still_holds: Callable[[], bool]) -> bool:
    """Change `payload` in place, until no one setting can go back. Say whether any did.

    A setting that we do not know is left out, which is how a record asks for a default.
    """
    changed = changed_settings(payload)
    kept = list(changed)
    profile = payload.get(Part.PROFILE) if changed else None
    peak = profile.get(PEAK) if isinstance(profile, dict) else None

    def keep_only_those() -> None:
        if profile and peak is not None:
            profile[PEAK] = peak
        for name, places in changed.items():
            for holder, key, value in places:
                if name in kept or name in SETTINGS:
                    holder[key] = value if name in kept else _as_parsed(SETTINGS[name].default)
                else:
                    holder.pop(key, None)
        if profile and peak is not None and (changed.keys() - kept) & {*DECIDE_THE_PEAK}:
            _follow_the_curve(profile)

    def holds_with_those() -> bool:
        keep_only_those()
        return still_holds()

    shrink_lists(kept, holds_with_those)
    keep_only_those()
    return len(kept) < len(changed)


def _follow_the_curve(profile: dict[str, Any]) -> None:
    # A curve without a peak of its own, or a profile without these keys, stays as it is.
    with suppress(KeyError, TypeError, AttributeError):
        profile[PEAK] = _as_parsed(peak_minutes({**profile, PEAK: float(profile[PEAK].digits)}))


def _as_parsed(value: object) -> Value:
    return parse(compact(value))


def _is_default(name: str, value: Value) -> bool:
    if name not in SETTINGS:
        return False
    default = SETTINGS[name].default
    if isinstance(value, Number):
        return not isinstance(default, bool) and float(value.digits) == default
    return type(value) is type(default) and value == default
