"""An OpenAPS rig's folder, which is one snapshot: a record for each function whose files are there."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.files import BadFileError, Source, SourceFile, whole
from pytest_orefval.importing.new_corpus import NewCorpus, envelope, stamp
from pytest_orefval.importing.oref_files import OrefFiles, plain, plain_object
from pytest_orefval.importing.values import LeftOutError, Row, moment, number, time_of

SOURCE = "the rig"

# A rig keeps them in these folders, and oref0's examples/ in one.
_FOLDERS = ("monitor", "settings", "enact", "")
_NAMES = {
    "history": ("pumphistory-24h-zoned", "pumphistory-zoned", "pumphistory"),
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


class _AbsentError(LeftOutError):
    """A rig lacks a file."""


def find_rigs(source: Source) -> dict[PurePosixPath, list[SourceFile]]:
    """Each rig's folder with its files. oref0's profile, or what it is made from, marks one."""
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
        self._unread = set(self._files)
        self._parts = OrefFiles(SOURCE, zone, given, account)
        self._part = cache(self._read)

    def write_to(self, corpus: NewCorpus, *, has_autotune: bool) -> None:
        self._has_autotune = has_autotune
        self._check_zone()
        for function, make in self._payloads():
            with self._account.leaving_out(f"a rig's {function}", self._root):
                try:
                    payload = {name: part for name, part in make().items() if part is not None}
                except _AbsentError as absent:
                    self._account.note(f"{self._root}: no {function} record, since {absent}")
                    continue
                corpus.add(
                    f"rig-{stamp(payload['clock'])}", envelope("OpenAPS", function, self._zone, payload)
                )
        if self._unread:
            self._account.note(
                f"{self._root}: {counted(len(self._unread), 'other file')} of the rig not needed"
            )

    def _payloads(self) -> Iterator[tuple[str, Callable[[], Row]]]:
        yield "iob", self._iob
        yield "meal", self._meal
        yield "autosens", self._autosens
        yield "determineBasal", self._determination
        yield "makeProfile", self._profile_inputs

    def _iob(self) -> Row:
        return {
            "clock": self._clock(),
            "profile": self._part("profile", self._parts.profile),
            "history": self._part("history", self._parts.history),
            "autosens": self._optional("autosens", plain_object),
        }

    def _logs(self) -> Row:
        profile = self._part("profile", self._parts.profile)
        return {
            "profile": profile,
            "basalProfile": self._optional("basal_profile", plain) or profile.get("basalprofile", []),
            "glucose": self._part("glucose", self._parts.glucose),
            "carbs": self._optional("carbhistory", self._parts.carbs) or [],
        }

    def _meal(self) -> Row:
        return {
            "clock": self._clock(),
            **self._logs(),
            "pumpHistory": self._part("history", self._parts.history),
        }

    def _autosens(self) -> Row:
        logs = self._logs()
        if not logs["glucose"]:
            raise LeftOutError("there is no glucose reading")
        return {
            "clock": max(reading["dateString"] for reading in logs["glucose"]),
            **logs,
            "history": self._part("history", self._parts.history),
            "tempTargets": self._optional("temptargets", self._parts.temp_targets) or [],
        }

    def _determination(self) -> Row:
        profile, clock = self._part("profile", self._parts.profile), None
        # The clock file has the pump's time. A loop that fails leaves its suggestion empty.
        with suppress(LeftOutError):
            clock = time_of(self._part("suggested", _an_object), "deliverAt")
        is_allowed = self._given.get("microBolusAllowed")
        if is_allowed is None:
            is_allowed = self._has_autotune and "12" not in (self._optional("model", _model) or "")
            why = "allowed" if is_allowed else "not allowed, as on an x12 pump or with no autotune folder"
            self._account.assume(f"for the rig, microboluses are {why}. --settings takes microBolusAllowed")
        return {
            **self._parts.for_a_determination(
                clock or self._clock(), profile, self._part("temp_basal", _an_object)
            ),
            "glucose": self._part("glucose", self._parts.glucose),
            "iob": self._part("iob", self._parts.iob),
            "meal": self._optional("meal", self._parts.meal),
            "autosens": self._optional("autosens", plain_object),
            "reservoir": self._optional("reservoir", _amount),
            "microBolusAllowed": is_allowed,
        }

    def _profile_inputs(self) -> Row:
        return {
            "pumpSettings": self._part("settings", plain_object),
            "bgTargets": _with_units(self._part("bg_targets", plain_object)),
            "isf": _with_units(self._part("insulin_sensitivities", plain_object)),
            "basalProfile": self._part("basal_profile", plain),
            "carbRatios": self._part("carb_ratios", plain_object),
            "preferences": self._optional("preferences", plain_object) or {},
            "tempTargets": self._optional("temptargets", self._parts.temp_targets) or [],
            "model": f'"{self._optional("model", _model) or ""}"',
            "trioSettings": {},
            "clock": self._clock(),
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

    def _find(self, name: str) -> str | None:
        places = (
            f"{folder}/{each}.json".lstrip("/") for each in _NAMES.get(name, [name]) for folder in _FOLDERS
        )
        return next((place for place in places if place in self._files), None)

    def _optional(self, name: str, convert: Callable[[Any], Any]) -> Any:
        return self._part(name, convert) if self._find(name) else None

    def _read(self, name: str, convert: Callable[[Any], Any]) -> Any:
        if (place := self._find(name)) is None:
            raise _AbsentError(f"there is no {_NAMES.get(name, [name])[0]}.json")
        self._unread.discard(place)
        try:
            return convert(whole(self._files[place]))
        except (BadFileError, LeftOutError) as cause:
            raise LeftOutError(f"{place}: {cause}") from None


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
    return {"user_preferred_units": schedule.get("units"), **schedule}
