"""Taking values out of a JSON document, with errors that say where they were."""

import difflib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable, shorten


class ObjectWithRepeats(dict[str, object]):
    """Kept until the reader gets to it, because only then is its journey known."""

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
    """The file, and the journey once there is one."""
    path: str = ""
    """`legs[0].departure.local`"""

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
        """Without stray spaces."""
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
