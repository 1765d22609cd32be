"""Trio uploads only an override's name and length. Its values come from the settings or the profile."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from pytest_orefval.importing import doubts
from pytest_orefval.importing.doubts import Doubt
from pytest_orefval.importing.nightscout.treatments import minutes_of
from pytest_orefval.importing.nightscout.uploaders import App
from pytest_orefval.importing.values import Row, any_number, in_mg_dl, number
from pytest_orefval.oref.state import Override

Presets = tuple[tuple[str, float, float], ...]
"""A profile has each preset's name, percentage and target, and not what it does to ISF or microboluses."""

_UNKNOWN = Doubt(
    doubts.OVERRIDE,
    "an override was on, and Nightscout lacks some of its values. Trio's settings CSV has those of a preset",
)


class OverrideRun(NamedTuple):
    time: float
    end: float
    name: str
    own: tuple[float, ...]
    """Loop's row has the percentage and the target."""


def override_in(row: Row, event: str, time: float, app: App) -> OverrideRun | None:
    if event == "exercise" and app == "Trio":
        return OverrideRun(time, time + 60 * minutes_of(row), preset_key(row.get("notes")), ())
    if event != "temporary override":
        return None
    bounds = row["correctionRange"] if isinstance(row.get("correctionRange"), list) else []
    targets = [in_mg_dl(each) for bound in bounds[:2] if (each := any_number({"": bound}, ""))]
    own = (round(100 * (number(row, "insulinNeedsScaleFactor") or 1)), sum(targets) // max(1, len(targets)))
    return OverrideRun(time, time + (60 * minutes_of(row) or math.inf), "", own)


def preset_key(name: object) -> str:
    return str(name).strip().casefold()


def presets_in(document: Row) -> Presets:
    listed = document["overridePresets"] if isinstance(document.get("overridePresets"), list) else []
    return tuple(
        (preset_key(each.get("name")), any_number(each, "percentage") or 100, any_number(each, "target") or 0)
        for each in listed
        if isinstance(each, dict)
    )


class Overrides:
    def __init__(self, runs: Sequence[OverrideRun], given: Mapping[str, Row]) -> None:
        # One that was ended early is uploaded again, with its real length.
        self._runs = sorted({each.time: each for each in sorted(runs, reverse=True)}.values())
        self._given = {preset_key(name): values for name, values in given.items()}

    def last(self, clock: float) -> OverrideRun | None:
        place = bisect_right(self._runs, clock, key=lambda each: each.time)
        return self._runs[place - 1] if place else None

    def at(self, clock: float, presets: Presets) -> tuple[Override | None, list[Doubt]]:
        """A later override ends the one before it."""
        run = self.last(clock)
        if run is None or run.end <= clock:
            return None, []
        listed = run.own or next((each[1:] for each in presets if each[0] == run.name), ())
        given = self._given.get(run.name)
        # The profile's values are those of the time, and the settings' are today's.
        values = dict(zip(("percentage", "target"), listed, strict=False))
        minutes = round(min(run.end - run.time, 30 * 86_400) / 60)
        override = Override(scales_both=True) if given is None else msgspec.convert(given, Override)
        override = msgspec.structs.replace(override, is_on=True, minutes=minutes, **values)
        return override, [] if run.own or given is not None else [_UNKNOWN]
