"""This module reads values and times from JSON as people type them, with errors that say where."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable, shorten
from pytest_orefval.jetlag.journeys.limits import FIRST_YEAR, LAST_YEAR

_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::00(?:\.0+)?)? ?(?:([AP])\.?M\.?)?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?: ?T ?|,? )(.+)", re.ASCII)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d", re.ASCII)
_OFFSET = re.compile(r"(?:Z|[+-]\d\d(?::?\d\d)?)$")

_A_LOCAL_TIME = 'a local date and time, year first and in whole minutes, such as "2026-09-29T19:00"'
_A_CLOCK_TIME = 'a time from "00:00" to "23:59", in whole minutes'
_AN_INSTANT = 'an instant with its offset, such as "2026-09-29T23:00:00Z"'


class ObjectWithRepeats(dict[str, object]):
    """It is kept until the reader gets to it, because only then is its journey known."""

    repeated_key: str


def object_from_pairs(pairs: list[tuple[str, object]]) -> dict[str, object]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    marked = ObjectWithRepeats(plain)
    marked.repeated_key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return marked


def quoted(value: object) -> str:
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list | tuple):
        return "a list"
    return shorten(printable(json.dumps(value, ensure_ascii=False, default=str)), 70)


def suggestion(word: str, known: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:70].strip().lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


@dataclass(frozen=True)
class Field:
    value: object
    source: str
    """It names the file, and the journey once there is one."""
    path: str = ""
    """It is written like `legs[0].departure.local`."""

    def error(self, problem: str) -> OrefvalError:
        where = f"{self.source}, {self.path}" if self.path else self.source
        return OrefvalError(f"{where}: {problem}")

    def is_not(self, expected: str) -> OrefvalError:
        return self.error(f"found {quoted(self.value)}. Write {expected}.")

    def members(self, required: Sequence[str] = (), optional: Sequence[str] = ()) -> dict[str, "Field"]:
        known = [*required, *optional]
        if not isinstance(self.value, dict):
            raise self.is_not(f"an object with {', '.join(map(quoted, required or optional))}")
        if isinstance(self.value, ObjectWithRepeats):
            raise self.error(f"the key {quoted(self.value.repeated_key)} is repeated. Keep one.")
        for key in self.value:
            if key not in known:
                hint = suggestion(str(key), known)
                raise self.error(f"unknown key {quoted(key)}.{hint} The keys here are {', '.join(known)}.")
        for key in required:
            if key not in self.value:
                raise self.error(f'the key "{key}" is missing. Add it.')
        prefix = f"{self.path}." if self.path else ""
        return {key: Field(value, self.source, prefix + key) for key, value in self.value.items()}

    def entries(self, noun: str, most: int) -> list["Field"]:
        if not isinstance(self.value, list | tuple):
            raise self.is_not(f"a list of {noun}s, in square brackets")
        if not self.value:
            raise self.error(f"the list is empty. Add at least one {noun}.")
        if len(self.value) > most:
            raise self.error(f"{len(self.value)} {noun}s are more than the limit of {most}. Split them up.")
        return [Field(value, self.source, f"{self.path}[{index}]") for index, value in enumerate(self.value)]

    def text(self, expected: str) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.is_not(expected)
        return " ".join(self.value.split())

    def whole_number(self, least: int, most: int) -> int:
        number = int(self.value) if isinstance(self.value, float) and self.value.is_integer() else self.value
        if type(number) is not int or not least <= number <= most:
            raise self.is_not(f"a whole number from {least} to {most}, without quotes")
        return number

    def switch(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.is_not("true or false, without quotes")
        return self.value


def _clock(text: str) -> time | None:
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    hour, minute, half_of_day = int(match[1]), int(match[2]), match[3]
    if half_of_day:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half_of_day == "P" else 0)
    return time(hour, minute) if hour < 24 and minute < 60 else None


def read_clock(field: Field) -> str:
    clock = _clock(field.text(_A_CLOCK_TIME).upper())
    if clock is None:
        raise field.is_not(_A_CLOCK_TIME)
    return f"{clock:%H:%M}"


def read_local(field: Field) -> datetime:
    text, shown = field.text(_A_LOCAL_TIME).upper(), quoted(field.value)
    if _YEAR_LAST.match(text):
        raise field.error(f"{shown} has its year last, which can be ambiguous. Write {_A_LOCAL_TIME}.")
    match = _YEAR_FIRST.fullmatch(text)
    if match and _OFFSET.search(match[4]):
        raise field.error(f"{shown} has a UTC offset. Write what the airport's clock shows, without one.")
    if not match or (clock := _clock(match[4])) is None:
        raise field.is_not(_A_LOCAL_TIME)
    if not FIRST_YEAR <= int(match[1]) <= LAST_YEAR:
        raise field.is_not(f"a year from {FIRST_YEAR} to {LAST_YEAR}")
    try:
        return datetime(int(match[1]), int(match[2]), int(match[3]), clock.hour, clock.minute)
    except ValueError:
        raise field.error(f"the date in {shown} does not exist. Write year, month, then day.") from None


def read_instant(field: Field) -> datetime:
    try:
        instant = datetime.fromisoformat(field.text(_AN_INSTANT).upper())
        if instant.tzinfo is not None:
            return instant.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise field.is_not(_AN_INSTANT)
