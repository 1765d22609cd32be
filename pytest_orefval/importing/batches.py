"""Trio's uploaded batches, whose elements are records already."""

from typing import Any

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.importing.values import LeftOutError, Row, zone_named
from pytest_orefval.oref.logs import impersonal
from pytest_orefval.oref.payloads import Part

_OF_THE_ENVELOPE = (
    *("id", "createdAt", "function", "resultType", "version"),
    *("isSimulator", "isDebugBuild", "synthetic"),
)


def is_record(row: Row) -> bool:
    return isinstance(row.get("function"), str) and (
        "timezone" in row or "resultType" in row or f"{row['function']}Input" in row
    )


def record_from(row: Row, zone: str) -> Row:
    """Every digit and date stays as it was."""
    if row["function"] not in OREF_FUNCTIONS:
        raise LeftOutError("it is of none of oref's five functions")
    payload = row.get(key := f"{row['function']}Input")
    if not isinstance(payload, dict):
        raise LeftOutError("it has no payload, as when Trio logs a match")
    if not (zone := zone_named(row.get("timezone") or zone) or ""):
        raise LeftOutError("its timezone is no IANA zone")
    try:
        inputs = {name: impersonal(part) for name, part in payload.items()}
    except RecursionError:
        raise LeftOutError("it is nested too deeply") from None
    if Part.APP_SETTINGS in inputs:
        inputs[Part.APP_SETTINGS] = _without_text(inputs[Part.APP_SETTINGS])
    return {**{name: row[name] for name in _OF_THE_ENVELOPE if name in row}, "timezone": zone, key: inputs}


def _without_text(settings: Any) -> Any:
    """The app's own settings may hold an address, or a calendar's name."""
    if not isinstance(settings, dict):
        return {}
    return {
        key: value
        for key, value in settings.items()
        if key == "units" or not isinstance(value, str | list | dict)
    }
