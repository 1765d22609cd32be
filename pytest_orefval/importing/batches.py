"""Trio's uploaded batches, whose elements are records already."""

from typing import Any

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.importing.values import LeftOutError, Row, zone_named

_OF_THE_ENVELOPE = (
    "id",
    "createdAt",
    "function",
    "resultType",
    "version",
    "isSimulator",
    "isDebugBuild",
    "synthetic",
)
_PERSONAL = {"note", "notes", "name", "reason", "transmitterID", "device", "enteredBy", "foodType"}
# oref0 reads a row differently if one of the first three entered it.
_APPS = ("xdrip", "HAPP_App", "openaps://AndroidAPS", "Trio", "freeaps-x", "iAPS")


def is_record(row: Row) -> bool:
    return isinstance(row.get("function"), str) and (
        "timezone" in row or "resultType" in row or f"{row['function']}Input" in row
    )


def record_from(row: Row, zone: str) -> Row:
    """With every digit and date as it was."""
    if row["function"] not in OREF_FUNCTIONS:
        raise LeftOutError("it is of none of oref's five functions")
    payload = row.get(key := f"{row['function']}Input")
    if not isinstance(payload, dict):
        raise LeftOutError("it has no payload, as when Trio logs a match")
    if not (zone := zone_named(row.get("timezone") or zone) or ""):
        raise LeftOutError("its timezone is no IANA zone")
    try:
        inputs = {name: _impersonal(part) for name, part in payload.items()}
    except RecursionError:
        raise LeftOutError("it is nested too deeply") from None
    if "trioSettings" in inputs:
        inputs["trioSettings"] = _without_text(inputs["trioSettings"])
    return {**{name: row[name] for name in _OF_THE_ENVELOPE if name in row}, "timezone": zone, key: inputs}


def _impersonal(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_impersonal, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _impersonal(member)
        for key, member in value.items()
        if key not in _PERSONAL or (key == "enteredBy" and member in _APPS)
    }


def _without_text(settings: Any) -> Any:
    """The app's own settings may hold an address, or a calendar's name."""
    if not isinstance(settings, dict):
        return {}
    return {
        key: value
        for key, value in settings.items()
        if key == "units" or not isinstance(value, str | list | dict)
    }
