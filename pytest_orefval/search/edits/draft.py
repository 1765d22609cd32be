"""A record while it is edited. Inputs that no edit touches are not parsed, and keep their bytes."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import orjson

from pytest_orefval.oref.payloads import Json

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Original:
    """A record, taken apart once for all its drafts."""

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
        self._inputs: dict[str, Any] = dict(original.inputs)
        self.history_key = "history" if "history" in self._inputs else "pumpHistory"
        self._ids = 0

    def __contains__(self, key: str) -> bool:
        value = self._inputs.get(key)
        return value is not None and value != msgspec.Raw(b"null")

    def __getitem__(self, key: str) -> Any:
        if isinstance(value := self._inputs[key], msgspec.Raw):
            value = self._inputs[key] = orjson.loads(memoryview(value))
        return value

    def __setitem__(self, key: str, value: object) -> None:
        self._inputs[key] = value

    def __delitem__(self, key: str) -> None:
        del self._inputs[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._inputs)

    def each(self, *keys: str) -> list[Any]:
        """Those of these inputs that it has."""
        return [self[key] for key in keys if key in self]

    def ago(self, minutes: float) -> float:
        return float(round(self["clock"] - minutes * 60, 3))

    @property
    def minute_of_day(self) -> int:
        local = datetime.fromtimestamp(self["clock"], ZoneInfo(self.zone))
        return local.hour * 60 + local.minute

    def new_id(self) -> str:
        self._ids += 1
        return f"00000000-0000-4000-A000-{self._ids:012X}"

    def log(self, key: str, time_key: str, *entries: Json) -> None:
        """Put entries of one moment in their place in a list that has the newest first."""
        listed, time = self[key], entries[0][time_key]
        place = next((n for n, entry in enumerate(listed) if entry[time_key] <= time), len(listed))
        listed[place:place] = entries

    def cut_log(self, key: str, time_key: str, since: float) -> bool:
        """Drop what is older, without parsing it. False if nothing is."""
        value = self._inputs[key]
        kept: list[Json] = []
        for each in _elements(value) if isinstance(value, msgspec.Raw) else value:
            entry = orjson.loads(memoryview(each)) if isinstance(each, msgspec.Raw) else each
            if entry[time_key] < since:
                self._inputs[key] = kept
                return True
            kept.append(entry)
        return False

    def content(self) -> bytes:
        return msgspec.json.encode({**self._original.envelope, f"{self.function}Input": self._inputs})
