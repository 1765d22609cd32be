"""An export's rows, each cut down to what oref reads, and without duplicates."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Literal, NamedTuple

from pytest_orefval.base.files import short_hash
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.nightscout.profiles import (
    HIGHEST_MMOL_L,
    Document,
    Switch,
    document_from,
    is_profile,
    switch_from,
)
from pytest_orefval.importing.values import LeftOutError, Row, number, switch, time_of, unwrapped
from pytest_orefval.oref.schedules import MG_DL_PER_MMOL_L
from pytest_orefval.oref.settings import tidy
from pytest_orefval.oref.trio_types import DIRECTIONS

Kind = Literal["bolus", "carbs", "temp", "percent", "target", "suspend", "resume"]

_LOWEST_GLUCOSE, _HIGHEST_GLUCOSE = 39, 1000
_MOST = {"insulin": 100, "carbs": 1000, "absolute": 100, "rate": 100, "amount": 1000}
_MOST_MINUTES = 30 * 1440
_SAME_EVENT, _SAME_READING_BY_ANOTHER_UPLOADER, _SAME_TRIO_ID = 2, 150, 600
_MINUTES_BETWEEN_EXTENDED_CARBS = 15
_SUSPENDS: dict[str, Kind] = {
    "pumpsuspend": "suspend",
    "suspend pump": "suspend",
    "pumpresume": "resume",
    "resume pump": "resume",
}


class Reading(NamedTuple):
    time: float
    glucose: int
    direction: str
    noise: int
    uploader: int


class Treatment(NamedTuple):
    time: float
    kind: Kind
    amount: float = 0
    """U, g, U/h, the change in percent, or a temp target's bottom in mg/dL."""
    minutes: float = 0
    detail: float = 0
    """A temp target's top, or 1 for a microbolus and 2 for insulin from a pen."""


class _Upload(NamedTuple):
    age: float
    """An edited row has a later copy, which wins."""
    treatment: Treatment
    identities: tuple[int, ...]
    trio_id: int


def collection_of(row: Row) -> str | None:
    if "eventType" in row or ("created_at" in row and ("carbs" in row or "insulin" in row)):
        return "treatment"
    if "sgv" in row or "mbg" in row or row.get("type") in ("sgv", "mbg", "cal"):
        return "entry"
    if is_profile(row):
        return "profile"
    return (
        "devicestatus"
        if not {"openaps", "loop", "pump", "uploader", "uploaderBattery"}.isdisjoint(row)
        else None
    )


class Export:
    def __init__(self, zone: tzinfo | None, account: Account) -> None:
        self._zone, self._account = zone, account
        self.rows = 0
        self.readings: list[Reading] = []
        self.treatments: list[Treatment] = []
        self.documents: list[Document] = []
        self.switches: list[Switch] = []
        self._uploads: list[_Upload] = []

    def add(self, collection: str, row: Row) -> None:
        """Raises LeftOutError."""
        if collection == "devicestatus":
            raise LeftOutError("it holds answers, and no inputs")
        self.rows += 1
        if switch(row.get("isValid")) is False:
            raise LeftOutError("it was deleted")
        if collection == "profile":
            self.documents.append(document_from(row))
        elif collection == "entry":
            self.readings.append(self._reading(row))
        else:
            self._add_treatment(row)

    @property
    def has_profile(self) -> bool:
        return bool(self.documents) or any(each.own for each in self.switches)

    @property
    def kept_rows(self) -> int:
        return len(self.readings) + len(self._uploads) + len(self.switches)

    def settle(self) -> None:
        """Put everything in order of time, so that the order of the rows leaves no trace."""
        before = len(self.readings), len(self._uploads), len(self.documents) + len(self.switches)
        self.readings = list(_distinct_readings(sorted(self.readings)))
        treatments = list(_distinct_in_time(sorted(_distinct_uploads(self._uploads))))
        self.documents, self.switches = sorted(set(self.documents)), sorted(set(self.switches))
        after = len(self.readings), len(treatments), len(self.documents) + len(self.switches)
        for what, had, has in zip(("entry", "treatment", "profile"), before, after, strict=True):
            self._account.leave_out(f"Nightscout {what}: a duplicate", times=had - has)
        self._uploads.clear()
        self.treatments = sorted(part for each in treatments for part in _spread_out(each))

    def _reading(self, row: Row) -> Reading:
        if row.get("type") in ("mbg", "cal") or (glucose := number(row, "sgv")) is None:
            raise LeftOutError("it is no sensor reading")
        if not _LOWEST_GLUCOSE <= glucose < _HIGHEST_GLUCOSE:
            raise LeftOutError("`sgv` is a sensor's error code, or is not in mg/dL")
        time = time_of(row, "date", "mills", "dateString", "sysTime", "created_at", zone=self._zone)
        direction = next((each for each in DIRECTIONS if each == row.get("direction")), "")
        try:
            noise = round(number(row, "noise") or 0)
        except LeftOutError:
            noise = 0  # Some uploaders write a word.
        return Reading(time, round(glucose), direction, noise, _identity(row.get("device")))

    def _add_treatment(self, row: Row) -> None:
        time = time_of(row, "created_at", "date", "mills", "timestamp", zone=self._zone)
        event = str(row.get("eventType")).strip().lower()
        if event == "profile switch":
            self.switches.append(switch_from(row, time))
            return
        treatments = list(_treatments_in(row, event, time))
        for treatment in treatments:
            kind = treatment.kind.replace("percent", "temp")
            pump = row.get("pumpId") and (unwrapped(row["pumpId"]), row.get("pumpSerial"))
            names = (
                ("pump", pump),
                *((key, unwrapped(row.get(key))) for key in ("identifier", "_id", "syncIdentifier")),
            )
            identities = tuple(_identity(kind, *name) for name in names if name[1])
            trio_id = _identity(kind, row["id"]) if row.get("id") else 0
            self._uploads.append(_Upload(-(number(row, "srvModified") or 0), treatment, identities, trio_id))
            if treatment.kind == "percent" and row.get("percent") is None and row.get("rate") is None:
                self._account.assume(
                    "the scheduled rate for a temp basal that has none, as Nightscout drops a 0%"
                )
        if event == "combo bolus" and number(row, "relative"):
            raise LeftOutError("the extended part of a combo bolus, which oref has no event for")
        if not treatments:
            raise LeftOutError("it has nothing that oref reads, as with a note or a site change")


def _identity(*parts: object) -> int:
    return int(short_hash(" ".join(map(str, parts)).encode(errors="replace"))[:15], 16)


def _amount(row: Row, key: str) -> float | None:
    amount = number(row, key)
    if amount is not None and not 0 <= amount <= _MOST[key]:
        raise LeftOutError(f"`{key}` is negative, or above {_MOST[key]}")
    return amount


def _treatments_in(row: Row, event: str, time: float) -> Iterator[Treatment]:
    """Its fields decide, since a `Meal Bolus` may have carbs, insulin or both."""
    if kind := _SUSPENDS.get(event) or _SUSPENDS.get(str(row.get("notes")).strip().lower()):
        yield Treatment(time, kind)
        if kind == "suspend" and (minutes := _minutes(row)):
            yield Treatment(time + minutes * 60, "resume")
    elif event == "temp basal":
        yield _temp_basal(row, time)
    elif event.startswith("temporary target"):
        yield _temp_target(row, time)
    else:
        if units := _amount(row, "insulin"):
            is_microbolus = event == "smb" or row.get("type") == "SMB" or switch(row.get("isSMB"))
            yield Treatment(
                time, "bolus", units, detail=2 if event == "external insulin" else int(bool(is_microbolus))
            )
        if grams := _amount(row, "carbs"):
            milliseconds = number(row, "duration") or 0
            yield Treatment(time, "carbs", grams, min(milliseconds // 60_000, 1440))


def _minutes(row: Row) -> float:
    milliseconds = number(row, "durationInMilliseconds")
    minutes = milliseconds / 60_000 if milliseconds else number(row, "duration") or 0
    if not 0 <= minutes <= _MOST_MINUTES:
        raise LeftOutError("`duration` is negative, or over 30 days")
    return minutes


def _temp_basal(row: Row, time: float) -> Treatment:
    if not (minutes := _minutes(row)):
        return Treatment(time, "temp")
    if (delivered := _amount(row, "amount")) is not None and minutes >= 1:
        return Treatment(time, "temp", tidy(round(delivered * 60 / minutes, 3)), minutes)
    rate, percent = _amount(row, "absolute"), number(row, "percent")
    if rate is None and percent is None:
        if str(row.get("temp")).startswith("percent"):
            percent = (number(row, "rate") or 0) - 100  # A pump's own is a share, not a change.
        else:
            rate = _amount(row, "rate")
    if rate is not None:
        return Treatment(time, "temp", rate, minutes)
    if not -100 <= (percent or 0) <= 1000:
        raise LeftOutError("`percent` is under -100, or above 1000")
    return Treatment(time, "percent", percent or 0, minutes)  # The server drops a percent of 0.


def _temp_target(row: Row, time: float) -> Treatment:
    if not (minutes := _minutes(row)):
        return Treatment(time, "target")
    bottom, top = number(row, "targetBottom"), number(row, "targetTop")
    bounds = [each for each in (bottom or top, top or bottom) if each and each > 0]
    if len(bounds) < 2:
        raise LeftOutError("a temp target with no target")
    bottom, top = (round(each * MG_DL_PER_MMOL_L if each < HIGHEST_MMOL_L else each) for each in bounds)
    return Treatment(time, "target", bottom, minutes, top)


def _distinct_readings(readings: list[Reading]) -> Iterator[Reading]:
    latest: dict[int, Reading] = {}
    last_time = 0.0
    for reading in readings:
        twin = latest.get(reading.glucose)
        is_copy = (
            twin
            and twin.uploader != reading.uploader
            and reading.time - twin.time <= _SAME_READING_BY_ANOTHER_UPLOADER
        )
        if not is_copy and reading.time - last_time > _SAME_EVENT:
            latest[reading.glucose], last_time = reading, reading.time
            yield reading


def _distinct_uploads(uploads: list[_Upload]) -> Iterator[Treatment]:
    seen: set[int] = set()
    # Trio gives one id to all the later carbs that stand for a meal's fat and protein.
    trio_times: dict[int, float] = {}
    for _, treatment, identities, trio_id in sorted(uploads):
        is_copy = trio_id and abs(treatment.time - trio_times.get(trio_id, 0)) < _SAME_TRIO_ID
        if not is_copy and seen.isdisjoint(identities):
            trio_times[trio_id] = treatment.time
            yield treatment
        seen.update(identities)


def _distinct_in_time(treatments: list[Treatment]) -> Iterator[Treatment]:
    latest: dict[tuple[str, float, bool], float] = {}
    for each in treatments:
        if each.time - latest.get(key := (each.kind, each.amount, each.minutes > 0), 0) > _SAME_EVENT:
            latest[key] = each.time
            yield each


def _spread_out(treatment: Treatment) -> Iterator[Treatment]:
    """AndroidAPS's extended carbs."""
    parts = round(treatment.minutes / _MINUTES_BETWEEN_EXTENDED_CARBS) if treatment.kind == "carbs" else 0
    if parts < 2:
        yield treatment
        return
    for part in range(parts):
        grams = round(treatment.amount * (part + 1) / parts, 1) - round(treatment.amount * part / parts, 1)
        yield Treatment(treatment.time + part * _MINUTES_BETWEEN_EXTENDED_CARBS * 60, "carbs", tidy(grams))
