"""These edits change one setting each: Trio's own, and those that only a revision's source tells of."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.settings import (
    DECIDE_THE_PEAK,
    PARTS_WITH_SETTINGS,
    PEAK,
    SETTINGS,
    Setting,
    Value,
    peak_minutes,
)
from pytest_orefval.search.edits.aims import plain_name
from pytest_orefval.search.edits.kinds import SWITCH, Choice, Kind, Range
from pytest_orefval.search.edits.vocabulary import Field

# Most of the algorithm lies behind these.
_CHANCES = {
    "max_iob": 0.5,
    "enableSMB_always": 0.35,
    "enableUAM": 0.5,
    "useNewFormula": 0.3,
    "max_basal": 0.3,
    "curve": 0.3,
}
_CHANCE_OF_A_SWITCH, _CHANCE_OF_A_NUMBER = 0.25, 0.12
_BEYOND: dict[str, Sequence[Value]] = {
    "curve": ("bilinear", "bilinear"),
    "bolus_increment": (0, 0.01, 0.5, 1),
}


def setting_kinds() -> Iterator[Kind]:
    for name, setting in SETTINGS.items():
        words = f"^{plain_name(name)}$"
        if name == "target_bg":
            yield Kind(name, partial(_set, setting), (Range(72, 180),), 0.1, words, ("makeProfile",), True)
        elif len(setting.values) > 1:
            chance = _CHANCES.get(name, _CHANCE_OF_A_SWITCH if setting.type is bool else _CHANCE_OF_A_NUMBER)
            yield Kind(name, partial(_set, setting), (_domain_of(setting),), chance, words)


def default_kinds() -> Iterator[Kind]:
    """makeProfile has a default for each preference, as a rig's or an older app's may lack it."""
    for name, setting in SETTINGS.items():
        if setting.preference:
            words = f"^{plain_name(name)}$"
            yield Kind(f"default {name}", partial(_leave_out, [name]), (), 0.01, words, ("makeProfile",))
    yield Kind("default preferences", partial(_leave_out, None), (), 0.1, "default", ("makeProfile",))


def _leave_out(names: list[str] | None, draft: Draft) -> str | None:
    preferences = draft[Part.PREFERENCES]
    gone = [preferences.pop(name) for name in names or list(preferences) if name in preferences]
    return None if not gone else f"no `{names[0]}` in the preferences" if names else "no preferences"


def _domain_of(setting: Setting) -> Range | Choice:
    if setting.limits:
        # Code that few people run often lies at a picker's ends.
        return Range.of(setting.limits, None, float(setting.default), *setting.limits[:2])
    # The other value first, and more often: most records have the default.
    return Choice((*setting.choices * 3, setting.default), _BEYOND.get(setting.name, ()))


def _set(setting: Setting, draft: Draft, value: Value) -> str | None:
    sections = {key: draft[key] for key in PARTS_WITH_SETTINGS if key in draft}
    places = list(setting.places(sections))
    if not places and draft.function == "makeProfile" and not setting.pump:
        places = [(draft[Part.PREFERENCES], setting.name)]
    if all(holder.get(key) == value for holder, key in places):
        return None
    for holder, key in places:
        holder[key] = value
    profile = sections.get(Part.PROFILE)
    if setting.name in DECIDE_THE_PEAK and profile and profile["curve"] != "bilinear":
        profile[PEAK] = peak_minutes(sections.get(Part.PREFERENCES, profile))
    return _worded(setting.name, value)


def guessed_kind(field: Field) -> Kind:
    examples = field.examples
    numbers = [each for each in examples if not isinstance(each, bool | str)]
    domain: Range | Choice = Choice(examples) if isinstance(examples[0], str) else SWITCH
    if numbers:
        largest = max(1.0, *map(abs, numbers))
        step = 0.05 if largest <= 3 else 1 if largest > 20 else 0.5
        # Without a number in the source, it may be a share, minutes or a glucose value.
        most = 3 * largest if any(numbers) else 250
        domain = Range(min(0, *numbers), most, step, (0, 2 * largest), numbers)
    name = field.name if field.holder == Part.PROFILE else f"{field.holder}.{field.name}"
    chance = 0.1 if field.holder == Part.PROFILE else 0.03
    words = f"^{plain_name(field.name)}$"
    return Kind(name, partial(_set_guessed, field), (domain,), chance, words, is_guessed=True)


def _set_guessed(field: Field, draft: Draft, value: Value) -> str | None:
    if field.holder == Part.GLUCOSE:
        holders, name = draft[Part.GLUCOSE], f"every reading's {field.name}"
    elif field.holder == Part.PROFILE:
        holders, name = draft.each(Part.PROFILE, Part.PREFERENCES), field.name
    else:
        holders, name = [draft[field.holder]], f"{field.holder}.{field.name}"
    if all(holder.get(field.name) == value for holder in holders):
        return None
    for holder in holders:
        holder[field.name] = value
    return _worded(name, value)


def _worded(name: str, value: Value) -> str:
    text = ("on" if value else "off") if isinstance(value, bool) else f"at {json.dumps(value)}"
    return f"{name} {text}" if " " in name else f"`{name}` {text}"
