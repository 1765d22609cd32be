"""An export's rows, each cut down to what oref reads, and without duplicates."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from pytest_orefval.base.files import short_hash
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.nightscout.overrides import OverrideRun, override_in
from pytest_orefval.importing.nightscout.profiles import (
    Document,
    Switch,
    document_from,
    is_profile,
    switch_from,
)
from pytest_orefval.importing.nightscout.statuses import Status, statuses_in
from pytest_orefval.importing.nightscout.treatments import (
    NO_RATE,
    Treatment,
    contradiction_in,
    spread_out,
    treatments_in,
)
from pytest_orefval.importing.nightscout.uploaders import App, app_of
from pytest_orefval.importing.values import (
    LeftOutError,
    NotNeededError,
    Row,
    any_number,
    number,
    switch,
    time_of,
    unwrapped,
)
from pytest_orefval.oref.trio_types import DIRECTIONS

_LOWEST_GLUCOSE, _HIGHEST_GLUCOSE = 39, 1000
_SAME_EVENT, _SAME_READING_BY_ANOTHER_UPLOADER, _SAME_TRIO_ID = 2, 150, 600


class Reading(NamedTuple):
    time: float
    glucose: int
    direction: str
    noise: int
    uploader: int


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
        self.statuses: list[Status] = []
        self.overrides: list[OverrideRun] = []
        self.doubted: dict[str, list[float]] = {}
        """This has the times of the treatments that we doubt, by what they are."""
        self.first_treatment: dict[App, float] = {}
        self.pump_model: str | None = None
        self._uploads: list[_Upload] = []

    def add(self, collection: str, row: Row) -> None:
        """Raises LeftOutError."""
        self.rows += 1
        if switch(row.get("isValid")) is False:
            raise NotNeededError("it was deleted")
        if collection == "profile":
            self.documents.append(document_from(row))
        elif collection == "devicestatus":
            self.statuses += statuses_in(row, self._zone)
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
        self.treatments = sorted(part for each in treatments for part in spread_out(each))
        # Later rows repeat a decision, and the fullest copy is kept.
        self.statuses.sort(key=attrgetter("clock"))
        self.statuses = [max(same, key=_fullness) for _, same in groupby(self.statuses, attrgetter("clock"))]

    def _reading(self, row: Row) -> Reading:
        if row.get("type") in ("mbg", "cal") or (glucose := number(row, "sgv")) is None:
            raise NotNeededError("it is no sensor reading")
        if not _LOWEST_GLUCOSE <= glucose < _HIGHEST_GLUCOSE:
            raise LeftOutError("`sgv` is a sensor's error code, or is not in mg/dL")
        time = time_of(row, "date", "mills", "dateString", "sysTime", "created_at", zone=self._zone)
        direction = next((each for each in DIRECTIONS if each == row.get("direction")), "")
        noise = round(any_number(row, "noise") or 0)  # Some uploaders write a word.
        return Reading(time, round(glucose), direction, noise, _identity(row.get("device")))

    def _add_treatment(self, row: Row) -> None:
        time = time_of(row, "created_at", "date", "mills", "timestamp", zone=self._zone)
        event, app = str(row.get("eventType")).strip().lower(), app_of(row)
        try:
            self._add_event(row, event, time, app)
        except LeftOutError as cause:
            if not isinstance(cause, NotNeededError):
                self.doubted.setdefault("a treatment that cannot be read", []).append(time)
            raise
        if model := re.match(r"openaps://medtronic/(\d{3})$", str(row.get("enteredBy"))):
            self.pump_model = max(model[1], self.pump_model or "")

    def _add_event(self, row: Row, event: str, time: float, app: App) -> None:
        # AndroidAPS writes a note when a switch takes effect, and when one runs out.
        if event == "profile switch" or (row.get("profileJson") and "originalProfileName" in row):
            self.switches.append(switch_from(row, time, app, is_in_effect=event != "profile switch"))
            return
        if override := override_in(row, event, time, app):
            self.overrides.append(override)
            return
        if contradiction := contradiction_in(row, event):
            self.doubted.setdefault(contradiction, []).append(time)
        if not (treatments := list(treatments_in(row, event, time, app))) and not contradiction:
            raise NotNeededError("it has nothing that oref reads, as with a note or a site change")
        self.first_treatment[app] = min(time, self.first_treatment.get(app, time))
        for treatment in treatments:
            kind = treatment.kind.replace("percent", "temp")
            pump = row.get("pumpId") and (unwrapped(row["pumpId"]), row.get("pumpSerial"))
            names = (
                ("pump", pump),
                *((key, unwrapped(row.get(key))) for key in ("identifier", "_id", "syncIdentifier", "uuid")),
            )
            identities = tuple(_identity(kind, *name) for name in names if name[1])
            trio_id = _identity(kind, row["id"]) if row.get("id") else 0
            self._uploads.append(
                _Upload(-(any_number(row, "srvModified") or 0), treatment, identities, trio_id)
            )
            if (*treatment[1:3], treatment.detail) == ("percent", 0, NO_RATE) and row.get("rate") is None:
                self._account.assume(
                    "the scheduled rate for a temp basal that has none, as Nightscout drops a 0%"
                )


def _identity(*parts: object) -> int:
    return int(short_hash(" ".join(map(str, parts)).encode(errors="replace"))[:15], 16)


def _fullness(status: Status) -> tuple[bool, int, str]:
    return status.is_suggestion, len(status.settings), repr(status)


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
