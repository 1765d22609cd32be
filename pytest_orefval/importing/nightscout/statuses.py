"""A devicestatus row says when the app decided, what it decided, and some of what it knew."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from pytest_orefval.importing.given_settings import known_settings
from pytest_orefval.importing.logged import Logged, logged_in, reason_of
from pytest_orefval.importing.nightscout.uploaders import App, app_of
from pytest_orefval.importing.values import NotNeededError, Row, any_number, object_at, seconds, time_of
from pytest_orefval.oref.settings import PEAK, Value

Uploaded = tuple[tuple[str, Value], ...]
"""These are settings by their names."""

# AndroidAPS numbers its insulins. The peak of number 4 is the user's.
_PEAKS = {2: 75, 3: 55, 5: 45}
_SAME_CYCLE = 120


class Status(NamedTuple):
    clock: float
    logged: Logged
    app: App
    release: tuple[int, ...] = ()
    ratio: float | None = None
    reservoir: float | None = None
    daily_dose: float | None = None
    settings: Uploaded = ()
    is_dynamic: bool | None = None
    """Trio says whether dynamic ISF was on."""
    is_suggestion: bool = True
    """Otherwise it is what was enacted, whose rate may be the pump's."""


def statuses_in(row: Row, zone: tzinfo | None) -> Iterator[Status]:
    """The suggestion comes first. `enacted` may be that of an earlier cycle. Raises LeftOutError."""
    app, openaps, loop = app_of(row), object_at(row, "openaps"), object_at(row, "loop")
    suggested, enacted, totals = (object_at(openaps, key) for key in ("suggested", "enacted", "iob"))
    # AndroidAPS puts the pump's own rate in `enacted`.
    is_usable = enacted.get("deliverAt") and "requested" not in enacted
    decisions = [
        each for each in (suggested, enacted if is_usable else {}) if "reason" in each or "bg" in each
    ]
    if not decisions:
        if (iob := any_number(object_at(loop, "iob"), "iob")) is None:
            raise NotNeededError("it holds no decision")
        yield Status(
            seconds(loop.get("timestamp"), zone) or time_of(row, "created_at", zone=zone),
            Logged(iob=iob),
            app,
        )
    for decision in decisions:
        logged, pump = logged_in(decision, is_trios=app == "Trio"), object_at(row, "pump")
        totalled = seconds(totals.get("time") or totals.get("timestamp"), zone) or 0
        clock = seconds(decision.get("deliverAt"), zone) or seconds(decision.get("timestamp"), zone)
        clock = (
            clock
            or (any_number(totals, "iob") == logged.iob and totalled)
            or time_of(row, "created_at", zone=zone)
        )
        if logged.iob is None and abs(totalled - clock) < _SAME_CYCLE:
            logged = logged._replace(iob=any_number(totals, "iob"))
        reason = reason_of(decision)
        yield Status(
            clock,
            logged,
            app,
            _release(str(openaps.get("version"))[:20]),
            any_number(decision, "sensitivityRatio") or None,
            any_number(decision, "reservoir") or any_number(pump, "reservoir"),
            any_number(decision, "TDD") or None,
            _shared(tuple(known_settings(_settings_in(row, reason)).items())),
            "Dynamic ISF: On" in reason if app == "Trio" and reason.startswith("Autosens ratio") else None,
            decision is suggested,
        )


def _settings_in(row: Row, reason: str) -> Row:
    """A rig uploads its preferences. The others let a few of theirs show."""
    found: Row = {"bolus_increment": object_at(row, "pump").get("bolusIncrement")}
    if "UAMpredBG" in reason:
        found["enableUAM"] = True
    if dynamic := re.search(r"Dynamic ISF: On, (Sigmoid|Logarithmic).*?, AF: ([\d.]+)", reason):
        is_sigmoid = dynamic[1] == "Sigmoid"
        found |= {"useNewFormula": True, "sigmoid": is_sigmoid, "tddAdjBasal": "Basal ratio" in reason}
        found["adjustmentFactorSigmoid" if is_sigmoid else "adjustmentFactor"] = dynamic[2]
    if share := re.search(r"SMB Ratio: ([\d.]+)", reason):
        found["smb_delivery_ratio"] = share[1]
    configuration = object_at(row, "configuration")
    own_peak = any_number(object_at(configuration, "insulinConfiguration"), "insulin_oref_peak")
    if peak := _PEAKS.get(int(any_number(configuration, "insulin") or 0), own_peak):
        found |= {
            "curve": "rapid-acting" if peak >= 75 else "ultra-rapid",
            "useCustomPeakTime": True,
            PEAK: peak,
        }
    return found | object_at(row, "preferences")


@lru_cache(maxsize=64)
def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


@lru_cache(maxsize=256)
def _shared(settings: Uploaded) -> Uploaded:
    """A year of rows would otherwise hold a year of copies."""
    return settings
