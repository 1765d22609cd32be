"""An OpenAPS rig's folder is one snapshot. It gives a record for each function whose files are there."""

import heapq
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.fidelity import Audit, inputs_of
from pytest_orefval.importing.files import Source, SourceFile, whole
from pytest_orefval.importing.new_corpus import NewCorpus, envelope, stamp
from pytest_orefval.importing.oref_files import OrefFiles, plain, plain_object
from pytest_orefval.importing.values import (
    BadFileError,
    LeftOutError,
    Row,
    any_number,
    moment,
    number,
    object_at,
    seconds,
    time_of,
)
from pytest_orefval.oref.logs import logged_at
from pytest_orefval.oref.payloads import Part, payload_for
from pytest_orefval.oref.profile import basal_entries
from pytest_orefval.oref.schedules import glucose_units

SOURCE = "the rig"

# A rig keeps them in these folders, and oref0's examples/ in one.
_FOLDERS = ("monitor", "settings", "enact", "")
_NAMES = {
    "history": ("pumphistory-24h-zoned", "pumphistory-zoned", "pumphistory-merged", "pumphistory"),
    "clock": ("clock-zoned", "clock"),
    "autosens": ("autosens", "autosense"),
    "suggested": ("suggested", "smb-suggested"),
}
_OTHER_NAMES = (
    *(
        "profile",
        "pumpprofile",
        "basal_profile",
        "glucose",
        "carbhistory",
        "temptargets",
        "temp_basal",
        "iob",
    ),
    *("meal", "reservoir", "enacted", "settings", "bg_targets", "insulin_sensitivities", "carb_ratios"),
    *("model", "preferences"),
)
_SAME_CYCLE = 600


class _AbsentError(LeftOutError):
    """A rig lacks a file."""


def find_rigs(source: Source) -> dict[PurePosixPath, list[SourceFile]]:
    """Return each rig's folder with its files. oref0's profile, or what it is made from, marks one."""
    roots = set()
    for file in source.files:
        folder, name = file.path.parent, file.path.name.lower()
        if not file.is_named and name in ("profile.json", "bg_targets.json"):
            is_in_settings = folder.name.lower() == "settings"
            is_marked = is_in_settings and source.has(folder.parent / "monitor")
            with suppress(BadFileError):
                content = whole(file)
                is_marked |= isinstance(content, dict) and not {"current_basal", "targets"}.isdisjoint(
                    content
                )
            roots |= {folder.parent if is_in_settings else folder} if is_marked else set()
    # Autotune keeps profiles of its own in a rig's folder.
    outermost = sorted(root for root in roots if roots.isdisjoint(root.parents))
    # A bare profile.json must not make a rig of the exports and batches that lie around it.
    whole_rigs = {root for root in outermost if source.has(root / "monitor")}
    return {
        root: [
            file
            for file in source.files
            if root in file.path.parents and (root in whole_rigs or _is_a_rigs(file.path.relative_to(root)))
        ]
        for root in outermost
    }


def _is_a_rigs(place: PurePosixPath) -> bool:
    folder, name = place.parent.as_posix().lower(), place.stem.lower()
    names = (*_OTHER_NAMES, *(each for spellings in _NAMES.values() for each in spellings))
    return place.parts[0].lower() == "autotune" or folder in _FOLDERS or (folder == "." and name in names)


class Rig:
    def __init__(
        self, root: PurePosixPath, files: list[SourceFile], zone: str, given: Row, account: Account
    ) -> None:
        self._root, self._zone, self._given, self._account = root, zone, given, account
        self._files = {str(file.path.relative_to(root)).lower(): file for file in files}
        if len(self._files) < len(files):
            raise OrefvalError(f"the rig {root} has two files with one name. Keep the one that it used.")
        self._unread = set(self._files)
        self._parts = OrefFiles(SOURCE, zone, given, account)
        self._part = cache(self._read)

    def write_to(self, corpus: NewCorpus, audit: Audit, *, has_autotune: bool) -> None:
        self._has_autotune = has_autotune
        self._check_zone()
        makers = {"iob": self._iob, "meal": self._meal, "autosens": self._autosens}
        makers |= {"determineBasal": self._determination, "makeProfile": self._profile_inputs}
        snapshot, doubt = None, None
        for function, make in makers.items():
            with self._account.leaving_out(f"a rig's {function}", self._root):
                try:
                    payload = payload_for(function, make())
                except _AbsentError as absent:
                    self._account.note(f"{self._root}: no {function} record, since {absent}")
                    continue
                clock = payload[Part.CLOCK]
                if function == "iob":
                    doubt = self._doubt(payload, audit)
                if doubt and function in ("iob", "meal", "autosens"):
                    raise doubt
                snapshot = snapshot or clock
                entry = corpus.add(
                    f"rig-{stamp(clock)}", envelope("OpenAPS", function, self._zone, payload, snapshot)
                )
                if function == "determineBasal":
                    with suppress(LeftOutError):
                        audit.replay(entry, self._part("suggested", _an_object))
        if self._unread:
            self._account.note(
                f"{self._root}: {counted(len(self._unread), 'other file')} of the rig not needed"
            )

    def _doubt(self, iob: Row, audit: Audit) -> LeftOutError | None:
        """Hold the history against the rig's own total, if that is of the same cycle."""
        logged = None
        with suppress(LeftOutError):
            totals = object_at({"": self._part("iob", _as_it_is)}, "")
            if abs((seconds(totals.get("time")) or iob[Part.CLOCK]) - iob[Part.CLOCK]) <= _SAME_CYCLE:
                logged = any_number(totals, "iob")
        try:
            audit.admit([], inputs_of(iob, self._zone), logged)
        except LeftOutError as doubt:
            return doubt
        return None

    @cached_property
    def _history(self) -> list[Row]:
        """An older rig refreshes its day's history rarely, and keeps the latest hours in another file."""
        places = list(self._places("history"))
        zoned = [place for place in places if "-" in place] or places[:1]
        if not zoned:
            raise _AbsentError(f"there is no {_NAMES['history'][0]}.json")
        histories = [self._convert(place, self._parts.history) for place in zoned]
        seen: set[str] = set()
        for history in sorted(histories, key=lambda events: -max(map(_time, events), default=0)):
            marks = [repr(event | {"id": None, "timestampText": None}) for event in history]
            history[:] = [event for event, mark in zip(history, marks, strict=True) if mark not in seen]
            seen.update(marks)
        merged = list(heapq.merge(*histories, key=_time, reverse=True))
        return [event | {"id": f"event-{len(merged) - 1 - place}"} for place, event in enumerate(merged)]

    def _iob(self) -> Row:
        return {
            Part.CLOCK: self._clock(),
            Part.PROFILE: self._part("profile", self._parts.profile),
            Part.HISTORY: self._history,
            Part.AUTOSENS: self._optional("autosens", plain_object),
        }

    def _meal(self) -> Row:
        return {Part.CLOCK: self._clock(), **self._logs()}

    def _autosens(self) -> Row:
        logs = self._logs()
        if not logs[Part.GLUCOSE]:
            raise LeftOutError("there is no glucose reading")
        return {
            Part.CLOCK: max(logged_at(Part.GLUCOSE, reading) for reading in logs[Part.GLUCOSE]),
            **logs,
            Part.TEMP_TARGETS: self._optional("temptargets", self._parts.temp_targets) or [],
        }

    def _logs(self) -> Row:
        profile = self._part("profile", self._parts.profile)
        return {
            Part.PROFILE: profile,
            Part.BASAL: self._optional("basal_profile", plain) or basal_entries(profile) or [],
            Part.GLUCOSE: self._part("glucose", self._parts.glucose),
            Part.CARBS: self._optional("carbhistory", self._parts.carbs) or [],
            Part.HISTORY: self._history,
        }

    def _determination(self) -> Row:
        profile, clock = self._part("profile", self._parts.profile), None
        # The clock file has the pump's time. A loop that fails leaves its suggestion empty.
        with suppress(LeftOutError):
            clock = time_of(self._part("suggested", _an_object), "deliverAt")
        is_allowed = self._given.get(Part.MICROBOLUS_ALLOWED)
        if is_allowed is None:
            is_allowed = self._has_autotune and "12" not in (self._optional("model", _model) or "")
            why = "allowed" if is_allowed else "not allowed, as on an x12 pump or with no autotune folder"
            self._account.assume(f"for the rig, microboluses are {why}. --settings takes microBolusAllowed")
        return {
            **self._parts.for_a_determination(
                clock or self._clock(), profile, self._part("temp_basal", _an_object)
            ),
            Part.GLUCOSE: self._part("glucose", self._parts.glucose),
            Part.IOB: self._part("iob", self._parts.iob),
            Part.MEAL: self._optional("meal", self._parts.meal),
            Part.AUTOSENS: self._optional("autosens", plain_object),
            Part.RESERVOIR: self._optional("reservoir", _amount),
            Part.MICROBOLUS_ALLOWED: is_allowed,
        }

    def _profile_inputs(self) -> Row:
        return {
            Part.PUMP_SETTINGS: self._part("settings", plain_object),
            Part.TARGETS: _with_units(self._part("bg_targets", plain_object)),
            Part.ISF: _with_units(self._part("insulin_sensitivities", plain_object)),
            Part.BASAL: self._part("basal_profile", plain),
            Part.CARB_RATIOS: self._part("carb_ratios", plain_object),
            Part.PREFERENCES: self._optional("preferences", plain_object) or {},
            Part.TEMP_TARGETS: self._optional("temptargets", self._parts.temp_targets) or [],
            Part.MODEL: f'"{self._optional("model", _model) or ""}"',
            Part.APP_SETTINGS: {},
            Part.CLOCK: self._clock(),
        }

    def _clock(self) -> float:
        return time_of(self._part("clock", _as_row), "clock", zone=ZoneInfo(self._zone))

    def _check_zone(self) -> None:
        with suppress(LeftOutError):
            written = moment(text := self._part("clock", _as_row)["clock"])
            local = datetime.fromtimestamp(self._clock(), ZoneInfo(self._zone))
            # A clock in UTC says nothing of the zone.
            if (
                written
                and written.tzinfo
                and not text.endswith("Z")
                and written.utcoffset() != local.utcoffset()
            ):
                raise OrefvalError(
                    f"the clock of the rig {self._root} has the offset {written:%z}, and {self._zone} had "
                    f"{local:%z} then. Correct --timezone. Nothing was imported."
                )

    def _places(self, name: str) -> Iterator[str]:
        places = (
            f"{folder}/{each}.json".lstrip("/") for each in _NAMES.get(name, [name]) for folder in _FOLDERS
        )
        return (place for place in places if place in self._files)

    def _optional(self, name: str, convert: Callable[[Any], Any]) -> Any:
        return self._part(name, convert) if any(self._places(name)) else None

    def _read(self, name: str, convert: Callable[[Any], Any]) -> Any:
        if (place := next(self._places(name), None)) is None:
            raise _AbsentError(f"there is no {_NAMES.get(name, [name])[0]}.json")
        return self._convert(place, convert)

    def _convert(self, place: str, convert: Callable[[Any], Any]) -> Any:
        self._unread.discard(place)
        try:
            return convert(whole(self._files[place]))
        except (BadFileError, LeftOutError) as cause:
            raise LeftOutError(f"{place}: {cause}") from None


def _time(event: Row) -> float:
    return logged_at(Part.HISTORY, event)


def _as_it_is(value: Any) -> Any:
    return value


def _as_row(clock: Any) -> Row:
    return {"clock": clock}


def _an_object(value: Any) -> Row:
    if not isinstance(value, dict):
        raise LeftOutError("it is no object")
    return value


def _amount(value: Any) -> Any:
    return value if isinstance(value, Decimal) else number({"reservoir": value}, "reservoir")


def _model(value: Any) -> str:
    return re.sub(r"\W", "", str(value))[:20]


def _with_units(schedule: Row) -> Row:
    return (glucose_units(units, units) if (units := schedule.get("units")) else {}) | schedule
