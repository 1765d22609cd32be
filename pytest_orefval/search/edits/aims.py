"""An aim holds the names and numbers that bear on one change, so that edits can favour them."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import msgspec

from pytest_orefval.coverage.code_lines import CodeLine, Source
from pytest_orefval.coverage.values import words_of
from pytest_orefval.oref.settings import tidy

_NAME = re.compile(r"\w+")
_ASSIGNED = re.compile(
    r"(?<![\w.] )(\w+) (?:: \w+ (?:\? )?)?[-+*/]?= (?![=>])|(?:var|let|const) (\w+)|\. (\w+) ="
)
_LINES_AROUND, _STEPS_BACK, _LARGEST_NUMBER = 8, 3, 2000
# Inputs are in minutes, seconds or mg/dL, and source may count hours, milliseconds, readings or mmol/L.
_SCALES = (60, 1 / 60_000, 1 / 1000, 5, 18)


class Aim(msgspec.Struct, frozen=True):
    """Each list is sorted, and the names are plain."""

    names: list[str] = []
    """The changed lines have these."""
    guarding: list[str] = []
    """These are in the conditions that the changed lines lie under."""
    deciding: list[str] = []
    """These give the changed lines and their conditions their values."""
    nearby: list[str] = []
    numbers: list[float] = []
    """The changed lines and their conditions have these."""
    values: list[float] = []
    """These are both forms of each changed number, and those between them."""
    scaled: list[float] = []
    """These are the same in other units."""
    texts: list[str] = []


class Call(NamedTuple):
    """This line calls the function that a change lies in."""

    path: str
    source: Source
    line: CodeLine


def plain_name(name: str) -> str:
    """The result is the same for `half_basal_exercise_target` and Swift's `halfBasalExerciseTarget`."""
    return name.replace("_", "").lower()


def guards_of(source: Source, line: CodeLine) -> list[CodeLine]:
    """Return the lines that it is nested under, the outermost first."""
    found, depth = [], line.depth
    for above in reversed(source.code):
        if above.number < line.number and above.depth < depth:
            found.append(above)
            depth = above.depth
    return found[::-1]


def aim_at(
    source: Source,
    run: Sequence[CodeLine],
    guards: Sequence[CodeLine] | None,
    values: list[float],
    calls: Sequence[Call],
) -> Aim:
    """Without `guards`, only the lines themselves are read."""
    conditions = [line for line in guards or () if line.depth]
    first, last = run[0].number, run[-1].number
    nearby = [line for line in source.code if first - _LINES_AROUND <= line.number <= last + _LINES_AROUND]
    deciding = [] if guards is None else _deciding(source, [*conditions[-2:], *run])
    # A function that is called in one place lies under that place's conditions too.
    for _, caller, line in calls if len(calls) == 1 else ():
        outer = [each for each in guards_of(caller, line) if each.depth]
        conditions, deciding = conditions + outer, deciding + _deciding(caller, [*outer[-2:], line])
    words = words_of([*conditions, *run])
    numbers = {float(w.value) for w in words if isinstance(w.value, Fraction) and abs(w.value) < 1e15}
    between = {(one + other) / 2 for one, other in pairwise(values)}
    return Aim(
        names=_names(run),
        guarding=_names(conditions),
        deciding=_names(deciding),
        nearby=_names(nearby),
        numbers=_tidy(sign * each for each in numbers for sign in (1, -1)),
        values=_tidy({*values, *between}),
        scaled=_tidy(each * scale for each in {*values, *between} or numbers for scale in _SCALES),
        texts=sorted({str(w.value)[1:-1] for w in words if w.shape == "text" and 2 < len(str(w.value)) < 40}),
    )


def joined(aims: Sequence[Aim]) -> Aim:
    return Aim(
        *(sorted({each for aim in aims for each in getattr(aim, name)}) for name in Aim.__struct_fields__)
    )


def _deciding(source: Source, reading: Sequence[CodeLine]) -> list[CodeLine]:
    """Return the lines that set a variable that these read, and so on for a few steps back."""
    above = [(line, _assigned(line)) for line in source.code if line.number < reading[-1].number]
    found: list[CodeLine] = []
    for _ in range(_STEPS_BACK):
        wanted = {word for line in reading for word in line.meaning}
        reading = [line for line, assigned in above if assigned & wanted]
        found += reading
    return found


def _assigned(line: CodeLine) -> set[str]:
    return {
        name for names in _ASSIGNED.findall(" ".join(map(str, line.meaning[1:]))) for name in names if name
    }


def _names(lines: Iterable[CodeLine]) -> list[str]:
    return sorted(
        {plain_name(name) for line in lines for word in line.meaning[1:] for name in _NAME.findall(str(word))}
    )


def _tidy(numbers: Iterable[float]) -> list[float]:
    return sorted(
        {tidy(each) for each in numbers if abs(each) <= _LARGEST_NUMBER and (not each or abs(each) > 1e-4)}
    )
