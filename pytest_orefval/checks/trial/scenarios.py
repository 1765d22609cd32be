"""A scenario says what happens to each person. The built-in ones and the user's are TOML of one form."""

import difflib
import re
from collections.abc import Iterator, Sequence
from datetime import time
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import printable, shorten
from pytest_orefval.base.toml_text import MAX_BYTES, toml_document
from pytest_orefval.importing.given_settings import checked_setting
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.state import Override

_ONLY_WHEN_NAMED = ("day", "clock-change")
_MOST_SCENARIOS, _MOST_EVENTS = 100, 50

Minutes = Annotated[float, Meta(ge=0, le=72 * 60)]
Length = Annotated[float, Meta(ge=5, le=72 * 60)]
Grams = Annotated[float, Meta(ge=0, le=300)]
Glucose = Annotated[float, Meta(ge=40, le=400)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Meal(_Table, frozen=True):
    at: Minutes
    grams: Grams
    entered: Grams | None = None
    """Without it, the person counts the meal as well as people do."""
    bolus: bool = True


class Exercise(_Table, frozen=True):
    at: Minutes
    minutes: Length
    intensity: Annotated[float, Meta(gt=0, le=1)] = 0.25


class SensorFault(_Table, frozen=True):
    at: Minutes
    minutes: Length
    error: Annotated[float, Meta(ge=-400, le=400)] | None = None
    ramp: Minutes = 0
    stuck: Glucose | None = None
    gap: bool = False

    def __post_init__(self) -> None:
        if (self.error is not None) + (self.stuck is not None) + self.gap != 1:
            raise ValueError("give a sensor's fault one of `error`, `stuck` and `gap`")


class TempTarget(_Table, frozen=True):
    at: Minutes
    minutes: Length
    target: Annotated[float, Meta(ge=80, le=200)]


class Scenario(_Table, frozen=True):
    name: str
    about: Annotated[str, Meta(max_length=200)] = ""
    hours: Annotated[float, Meta(ge=1, le=72)] = 8
    start: time | None = None
    clocks: Literal["", "back", "forward"] = ""
    glucose: Annotated[float, Meta(ge=70, le=300)] = 110
    strength: Annotated[float, Meta(ge=0.3, le=3)] = 1
    preferences: dict[str, Any] = {}
    meal: Annotated[list[Meal], Meta(max_length=_MOST_EVENTS)] = []
    exercise: Annotated[list[Exercise], Meta(max_length=_MOST_EVENTS)] = []
    sensor: Annotated[list[SensorFault], Meta(max_length=_MOST_EVENTS)] = []
    temp_target: Annotated[list[TempTarget], Meta(max_length=1)] = []

    def __post_init__(self) -> None:
        # It becomes part of a file's name.
        if not re.fullmatch("[a-z0-9][a-z0-9_+-]{0,59}", self.name):
            raise ValueError("a scenario's name has 1 to 60 of a to z, digits and hyphens, and no space")
        if any(
            each.at >= 60 * self.hours
            for events in (self.meal, self.exercise, self.sensor, self.temp_target)
            for each in events
        ):
            raise ValueError(
                f"an event of {self.name} begins after its {self.hours:g} hours. `at` is in minutes"
            )
        if len({round(each.at / 5) for each in self.meal}) < len(self.meal):
            raise ValueError(f"{self.name} has two meals within five minutes: make them one")


class Planned(Struct, frozen=True):
    """A scenario may run with the settings of a record."""

    scenario: Scenario
    override: Override | None = None
    is_private: bool = False
    """The record is the user's, so all that comes of its settings is health data."""


class _File(_Table, frozen=True):
    version: Literal[1] = 1
    preferences: dict[str, Any] = {}
    scenario: Annotated[list[Scenario], Meta(max_length=_MOST_SCENARIOS)] = []


@cache
def built_in() -> dict[str, Scenario]:
    saved = files(__package__).joinpath("scenarios.toml").read_bytes()
    return {each.name: each for each in _parsed(saved).scenario}


def choose_scenarios(names: Sequence[str], paths: Sequence[Path]) -> tuple[list[Scenario], dict[str, Any]]:
    """Return them with the preferences for everybody. A name picks among a file's scenarios too."""
    own: dict[str, Scenario] = {}
    preferences: dict[str, Any] = {}
    for path in paths:
        with explaining_os_errors("read the scenario file"), path.open("rb") as stream:
            saved = stream.read(MAX_BYTES + 1)
        try:
            file = _parsed(saved)
            for each in file.scenario:
                if own.setdefault(each.name, each) is not each:
                    raise ValueError(f"two scenarios are named {each.name}")
        except ValueError as error:
            raise OrefvalError(printable(f"the scenario file {path}: {error}.")) from None
        preferences |= file.preferences
    known, names = built_in() | own, [name.lower() for name in names]
    for name in names:
        if name not in known:
            raise OrefvalError(
                f"there is no scenario {shorten(name, 60)!r}. Choose from {', '.join(known)}, or name a file "
                "that ends in .toml."
            )
    if names and own.keys().isdisjoint(names):
        names += own
    chosen = names or list(own) or [name for name in known if name not in _ONLY_WHEN_NAMED]
    return [known[name] for name in dict.fromkeys(chosen)], preferences


def _parsed(saved: bytes) -> _File:
    document = _normalised(toml_document(saved))
    if not document.keys() - {"version"}:
        raise ValueError("it has no [[scenario]] and no [preferences]")
    try:
        file = msgspec.convert(document, _File, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(_in_words(str(error))) from None
    scenarios = [replace(each, preferences=dict(_checked(each.preferences))) for each in file.scenario]
    return replace(file, scenario=scenarios, preferences=dict(_checked(file.preferences)))


def _normalised(table: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Letter case is free, one table may stand for a list of one, and a time may lack its seconds."""
    tidied: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        if key in tidied:
            raise ValueError(f"it gives {shorten(key, 60)} twice")
        if key != "preferences" and depth and isinstance(value, dict | list):
            listed = value if isinstance(value, list) else [value]
            value = [_normalised(each, depth - 1) if isinstance(each, dict) else each for each in listed]
        elif key == "start" and (clock := re.fullmatch(r"\s*(\d\d?):(\d\d)\s*", str(value))):
            value = f"{clock[1]:0>2}:{clock[2]}:00"
        elif key != "about" and isinstance(value, str):
            value = value.strip().lower()
        tidied[key] = value
    return tidied


def _checked(preferences: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, written in preferences.items():
        name, value = checked_setting(key, written)
        if not SETTINGS[name].allows(value):
            limits = SETTINGS[name].limits
            allowed = (
                f"{limits.least:g} to {limits.most:g}"
                if limits
                else " or ".join(map(str, SETTINGS[name].values))
            )
            raise ValueError(f"the app allows {allowed} for {name}")
        yield name, value


def _in_words(error: str) -> str:
    fault, _, place = error.partition(" - at ")
    place = re.sub(r"\[(\d+)\]", lambda at: f" {int(at[1]) + 1}", place.strip("`$.")).replace(".", ", ")
    if unknown := re.search("unknown field `(.*)`", fault):
        tables = (_File, Scenario, Meal, Exercise, SensorFault, TempTarget)
        near = difflib.get_close_matches(
            unknown[1][:60], {key for each in tables for key in each.__struct_fields__} - {unknown[1]}, 1
        )
        fault = f"the key {shorten(unknown[1], 60)!r} does not belong there" + "".join(
            f" (did it mean {each}?)" for each in near
        )
    elif place == "version":
        fault = "this release reads only version 1"
    for ours, theirs in (
        ("it needs", "Object missing required field"),
        ("a number", "`float`"),
        ("it takes", "Expected"),
    ):
        fault = fault.replace(theirs, ours)
    return f"in {place}: {shorten(fault, 200)}" if place else shorten(fault, 200)
