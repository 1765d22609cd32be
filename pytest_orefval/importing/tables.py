"""CSV, as Nightscout, mongoexport, Trio and spreadsheets write it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import msgspec

from pytest_orefval.importing.values import BadFileError, Row

_KEYS = (
    *("type", "sgv", "mbg", "date", "dateString", "sysTime", "mills", "direction", "noise", "device", "app"),
    *("eventType", "created_at", "timestamp", "enteredBy", "notes", "insulin", "carbs", "duration", "rate"),
    *("absolute", "percent", "amount", "temp", "targetTop", "targetBottom", "isValid", "isSMB", "identifier"),
    *("durationInMilliseconds", "profile", "profileJson", "percentage", "timeshift", "syncIdentifier"),
    *(
        "pumpId",
        "pumpSerial",
        "srvModified",
        "store",
        "defaultProfile",
        "startDate",
        "openaps",
        "pump",
        "loop",
    ),
    *("suggested", "enacted", "deliverAt", "reason", "units", "bg", "sensitivityRatio", "reservoir"),
)
_BY_LETTERS = {key.lower().replace("_", ""): key for key in _KEYS}
_TELLING = {"sgv", "eventType", "created_at", "store", "openaps"}
_HEADER = r"\b(sgv|event.?type|created.?at|store|openaps)\b|^\W*\d{4}-\d\d-\d\dT"
# API v1 writes its entries with no header.
_OF_API_V1 = ["dateString", "date", "sgv", "direction", "device"]
# API v3 takes the columns from its first row, and drops what later rows have besides.
_NEEDED = {
    "temp basal": (("duration", "durationInMilliseconds"), ("absolute", "rate", "percent")),
    "temporary target": (("targetTop", "targetBottom"), ("duration", "durationInMilliseconds")),
    "meal bolus": (("insulin", "carbs"),),
    "carb correction": (("carbs",),),
    **dict.fromkeys(("correction bolus", "bolus", "smb"), (("insulin",),)),
}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_MOST_LEVELS, _MOST_LINES_ABOVE = 8, 10
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def cells_in(lines: Iterator[str], header: str) -> Iterator[list[str]]:
    """Yield each row that is not blank, from the first line that the pattern fits. Raises BadFileError."""
    # Numbers writes a table's title above it, and Excel may write its separator there.
    top = list(islice((line for line in lines if line.strip()), _MOST_LINES_ABOVE))
    del top[: next((n for n, line in enumerate(top) if re.search(header, line, re.IGNORECASE)), 0)]
    separator = max(",;\t", key="".join(top[:1]).count)
    try:
        for cells in csv.reader(chain(top, lines), delimiter=separator, skipinitialspace=True, strict=True):
            if any(stripped := [cell.strip() for cell in cells]):
                # A spreadsheet that writes a decimal comma separates its cells with something else.
                is_number = _DECIMAL_COMMA.fullmatch if separator != "," else lambda _: None
                yield [cell.replace(",", ".") if is_number(cell) else cell for cell in stripped]
    except csv.Error:
        raise BadFileError(
            "it is CSV with a quotation mark that is never closed, or a cell over 128 KiB"
        ) from None


def rows_in(lines: Iterator[str]) -> Iterator[Row | None]:
    """Yield None for a row with more cells than columns. Raises BadFileError."""
    table = cells_in(lines, _HEADER)
    header = next(table, [])
    columns = [
        [_BY_LETTERS.get(re.sub(r"(?<=.)[ _]", "", key.lower()), key) for key in re.split("[./]", name)]
        for name in header
    ]
    if header[2:] and re.match(r"\d{4}-\d\d-\d\d|$", header[0]) and header[2].isdecimal():
        table, columns = chain([header], table), [[name] for name in _OF_API_V1]
    if _TELLING.isdisjoint(names := {keys[0] for keys in columns}):
        raise BadFileError("it is not JSON, and no CSV with Nightscout's columns")
    for cells in table:
        row = _row(columns, cells)
        for needed in _NEEDED.get(str(row.get("eventType")).lower(), ()):
            if names.isdisjoint(needed):
                raise BadFileError(f"it lacks the column `{needed[0]}`, which some of its treatments need")
        yield None if any(cells[len(columns) :]) else row


def _row(columns: list[list[str]], cells: list[str]) -> Row:
    """A column such as `openaps.suggested.rate`, or a cell of JSON, gives an object."""
    row: Row = {}
    for (*outer, key), cell in zip(columns, cells, strict=False):
        holder: Any = row
        if cell and cell != "null" and len(outer) < _MOST_LEVELS:
            for name in outer:
                holder = holder.setdefault(name, {}) if isinstance(holder, dict) else None
            if isinstance(holder, dict):
                holder[key] = _value(cell)
    return row


def _value(cell: str) -> Any:
    with suppress(msgspec.DecodeError, RecursionError, ArithmeticError):
        return _decode(cell) if cell[0] in "[{" else cell
    return cell
