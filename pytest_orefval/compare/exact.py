"""Every verdict comes from `compare`."""

import enum
import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from pytest_orefval.base.json_text import nests_too_deep
from pytest_orefval.base.values import Number, Value, parse, too_deep


class Absent(enum.Enum):
    """It stands for a key or list position that one side lacks. It is not `null`."""

    ABSENT = enum.auto()


ABSENT = Absent.ABSENT

Place = tuple[str | int, ...]

_PLAIN_KEY = re.compile(r"[A-Za-z0-9_-]+")
_STEP = re.compile(rf'\.({_PLAIN_KEY.pattern})|\[("(?:[^"\\]|\\.)*")\]|\[\]')


def path_of(place: Place, *, positions: bool = True) -> str:
    """Write `output.predBGs.IOB[3]` or `output.predBGs.IOB[]`. Odd keys are quoted, to be unambiguous."""
    steps = ["output"]
    for step in place:
        if isinstance(step, int):
            steps.append(f"[{step}]" if positions else "[]")
        else:
            steps.append(f".{step}" if _PLAIN_KEY.fullmatch(step) else f"[{json.dumps(step)}]")
    return "".join(steps)


def read_key(text: str) -> str:
    """Return a key that a user wrote, as `path_of` writes it, or raise ValueError."""
    steps = text[len("output") :]
    if text[: len("output")].lower() == "output" and re.fullmatch(f"(?:{_STEP.pattern})*", steps):
        with suppress(json.JSONDecodeError):
            place = (plain or (json.loads(quoted) if quoted else 0) for plain, quoted in _STEP.findall(steps))
            return path_of(tuple(place), positions=False)
    raise ValueError(
        "a path is written as the summary lists it, such as output.rate or output.predBGs.IOB[]: "
        "it starts with output, has [] for any list position, and has no wildcard"
    )


def top_level_key(path: str) -> str | None:
    step = _STEP.match(path, len("output")) if path.startswith("output") else None
    return step and (step[1] or (step[2] and json.loads(step[2])))


@dataclass(frozen=True, slots=True)
class Difference:
    place: Place
    a: "Value | Absent"
    b: "Value | Absent"

    @property
    def path(self) -> str:
        return path_of(self.place)

    @property
    def key(self) -> str:
        return path_of(self.place, positions=False)


@dataclass
class Comparison:
    outputs: tuple[Value, Value] = (None, None)
    """They have null for what is masked."""
    differences: list[Difference] = field(default_factory=list)
    respelled: bool = False
    """Some equal number was written differently, such as 1 and 1.0."""

    @cached_property
    def by_key(self) -> dict[str, list[Difference]]:
        grouped: dict[str, list[Difference]] = {}
        for difference in self.differences:
            grouped.setdefault(difference.key, []).append(difference)
        return dict(sorted(grouped.items()))

    @property
    def keys(self) -> list[str]:
        return list(self.by_key)


def compare(a: bytes, b: bytes, masked: Collection[str] = ()) -> Comparison:
    """Compare two JSON documents exactly, but for the values of the `masked` top-level keys.

    Raises UnreadableError rather than guess at a document that is not JSON or repeats a key.
    """
    value_a, value_b = parse(a), parse(b)
    if nests_too_deep(a) or nests_too_deep(b):
        raise too_deep()
    if isinstance(value_a, dict) and isinstance(value_b, dict):
        for key in masked:
            if key in value_a and key in value_b:
                value_a[key] = value_b[key] = None
    comparison = Comparison((value_a, value_b))
    _walk(value_a, value_b, (), comparison)
    return comparison


def _walk(a: "Value | Absent", b: "Value | Absent", place: Place, found: Comparison) -> None:
    if isinstance(a, Number) and isinstance(b, Number):
        if a.digits == b.digits:
            return
        # Decimal's == is exact at any length; its arithmetic is not.
        if a.value == b.value:
            found.respelled = True
        else:
            found.differences.append(Difference(place, a, b))
    elif isinstance(a, dict) and isinstance(b, dict):
        for key in sorted(a.keys() | b.keys()):
            _walk(a.get(key, ABSENT), b.get(key, ABSENT), (*place, key), found)
    elif isinstance(a, list) and isinstance(b, list):
        for position, (in_a, in_b) in enumerate(zip_longest(a, b, fillvalue=ABSENT)):
            _walk(in_a, in_b, (*place, position), found)
    elif a != b:
        found.differences.append(Difference(place, a, b))
