"""A draft is a record while it is edited. Parts that no edit touches are not parsed, and keep their bytes."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
import orjson

from pytest_orefval.oref.logs import logged_at
from pytest_orefval.oref.payloads import Json, Part, key_in
from pytest_orefval.oref.schedules import local_minute

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode

_IN_SECONDS = {
    *("timestamp", "dateString", "created_at", "actualDate", "time", "started_at"),
    *("activationDate", "sessionStartDate"),
}
_IN_MILLISECONDS = {"date", "lastBolusTime", "lastCarbTime"}
_TIMELESS = {Part.CLOCK, Part.PROFILE, Part.PREFERENCES, Part.BASAL, Part.VARIABLES}


class Original:
    """A record is taken apart once for all its drafts."""

    def __init__(self, content: bytes) -> None:
        self.content, self.envelope = content, _members(content)
        self.zone: str = orjson.loads(bytes(self.envelope["timezone"]))
        self.function: str = orjson.loads(bytes(self.envelope["function"]))
        self.inputs: dict[str, msgspec.Raw] = {}
        with suppress(msgspec.DecodeError, KeyError):  # Then no edit fits it.
            self.inputs = _members(self.envelope[f"{self.function}Input"])


class Draft:
    def __init__(self, original: Original) -> None:
        self._original, self.zone, self.function = original, original.zone, original.function
        self._parts: Json = dict(original.inputs)
        self._ids = 0
        self.added: Json = {}
        """This has the entry that an edit last put into each log."""

    def __contains__(self, part: str) -> bool:
        value = self._parts.get(key_in(self._parts, part))
        return value is not None and value != msgspec.Raw(b"null")

    def __getitem__(self, part: str) -> Any:
        if isinstance(value := self._parts[key_in(self._parts, part)], msgspec.Raw):
            value = self[part] = orjson.loads(memoryview(value))
        return value

    def __setitem__(self, part: str, value: object) -> None:
        self._parts[key_in(self._parts, part)] = value

    def __delitem__(self, part: str) -> None:
        del self._parts[key_in(self._parts, part)]

    def each(self, *parts: str) -> list[Any]:
        """Return those of these parts that the record has."""
        return [self[part] for part in parts if part in self]

    def ago(self, minutes: float) -> float:
        return float(round(self[Part.CLOCK] - minutes * 60, 3))

    @property
    def minute_of_day(self) -> int:
        return local_minute(self.zone, self[Part.CLOCK])

    def new_id(self) -> str:
        self._ids += 1
        return f"00000000-0000-4000-A000-{self._ids:012X}"

    def log(self, part: str, *entries: Json) -> None:
        """Put entries of one moment in their place in a log."""
        listed, time = self[part], logged_at(part, entries[0])
        place = next((n for n, entry in enumerate(listed) if logged_at(part, entry) <= time), len(listed))
        listed[place:place] = entries
        self.added[part] = entries[-1]

    def cut_log(self, part: str, since: float) -> bool:
        """Drop what is older, without parsing it. Say whether anything was."""
        value = self._parts[key_in(self._parts, part)]
        kept: list[Json] = []
        for each in _elements(value) if isinstance(value, msgspec.Raw) else value:
            entry = orjson.loads(memoryview(each)) if isinstance(each, msgspec.Raw) else each
            if logged_at(part, entry) < since:
                self[part] = kept
                return True
            kept.append(entry)
        return False

    def move(self, seconds: float) -> None:
        """Make everything happen this much later."""
        for part in self._parts.keys() - _TIMELESS:
            _shift(self[part], seconds)
        for variables in self.each(Part.VARIABLES):
            variables["date"] = round(variables["date"] + seconds, 3)
        self[Part.CLOCK] = round(self[Part.CLOCK] + seconds, 3)

    def time_under(self, key: str, minutes_ago: float) -> float | str:
        """Return a time as a record would spell it under this key."""
        time = self.ago(minutes_ago)
        if key in _IN_SECONDS or key in _IN_MILLISECONDS:
            return time if key in _IN_SECONDS else round(time * 1000)
        return datetime.fromtimestamp(time, UTC).isoformat()

    def content(self) -> bytes:
        return msgspec.json.encode({**self._original.envelope, f"{self.function}Input": self._parts})


def is_a_time(key: str) -> bool:
    return key in _IN_SECONDS or key in _IN_MILLISECONDS or key.endswith(("_at", "_time"))


def _shift(value: Any, seconds: float) -> None:
    if isinstance(value, list):
        for element in value:
            _shift(element, seconds)
    elif isinstance(value, dict):
        for key, member in value.items():
            # A time of 0 means never.
            if key in _IN_SECONDS and member:
                value[key] = round(member + seconds, 3)
            elif key in _IN_MILLISECONDS and member:
                value[key] = member + round(seconds * 1000)
            elif isinstance(member, dict | list):
                _shift(member, seconds)
