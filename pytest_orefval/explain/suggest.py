"""This module drafts accept rules from a mismatch file, for a person to review. None is ever for a dose."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, ROUND_UP, Context, Decimal

from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.base.values import Number, UnreadableError, Value, change
from pytest_orefval.compare.accept import differing_errors, lies_under
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.exact import ABSENT, Difference, Place, compare, path_of
from pytest_orefval.compare.instants import is_same_instant
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.answer import STATUSES, Answer

_HEAD = """\
# Drafted by `orefval accept suggest`. Each rule hides differences: delete those that are not meant,
# and give the others a reason. A file with an empty reason is refused.
version = 1"""

_NOISE = Decimal("1e-9")
_FEWEST_IN_A_LIST = 4
# Besides the dose keys, these decide what reaches the pump.
_DECIDING = ("output", "output.error")
_TWO_DIGITS_UP = Context(2, ROUND_UP, MIN_EMIN, MAX_EMAX, traps=[])


@dataclass
class _KeyChanges:
    records: int = 0
    only_in: set[str] = field(default_factory=set)
    changes: set[Decimal] = field(default_factory=set)
    """It keeps only the least and the greatest change between two numbers."""
    is_other: bool = False


class _Drafter:
    def __init__(self, name: str) -> None:
        self._name = name
        self._keys: dict[str, _KeyChanges] = defaultdict(_KeyChanges)
        self._held: tuple[set[str], set[str]] = (set(), set())
        self._failures: Counter[tuple[tuple[str, str], tuple[str, ...]]] = Counter()
        self._respelled: set[str] = set()
        self._noise: dict[str, Decimal] = {}
        self._doses: Counter[str] = Counter()

    def add(self, answers: Sequence[Answer], masked: list[str]) -> None:
        a, b = answers
        if not (a.is_ok and b.is_ok):
            self._failures[(a.cause, b.cause), differing_errors(answers)] += 1
            return
        comparison = compare(a.body, b.body, masked)
        for held, output in zip(self._held, comparison.outputs, strict=True):
            held.update(path_of(place) for place in _named_places(output, ()))
        for key, differences in comparison.by_key.items():
            if self._name == DOSING_FUNCTION and _decides_the_dose(key, differences[0]):
                self._doses[key] += 1
            elif rest := [each for each in differences if not self._is_slight(key, each)]:
                self._note(self._keys[key], rest)

    def drafts(self) -> Iterator[str]:
        if self._respelled:
            yield self._rule(
                f"The same times, spelled another way: {_some(self._respelled)}",
                under="output",
                same_instant=True,
            )
        if self._noise:
            bound = Decimal(1).scaleb(max(self._noise.values()).adjusted() + 1)
            yield self._rule(
                f"Rounding in the last digits: {_some(set(self._noise))}", under="output", max_change=bound
            )
        keys = dict(sorted(self._keys.items()))
        for letter, of_the_other in zip("AB", reversed(self._held), strict=True):
            alone = [
                path
                for path, key in keys.items()
                if key.only_in == {letter}
                and not path.endswith("[]")
                and path.replace("[]", "[0]") not in of_the_other
            ]
            for paths in [alone] if len(alone) >= _FEWEST_IN_A_LIST else alone:
                yield self._rule(f"Only {letter} ever gives this", path=paths, only_in=letter)
            keys = {path: key for path, key in keys.items() if path not in alone}
        yield from (self._real_change(path, key) for path, key in keys.items())
        yield from (self._on_statuses(*kind, records) for kind, records in sorted(self._failures.items()))
        for path, records in sorted(self._doses.items()):
            yield self._remark(
                f"no rule is drafted for a dose, which differs in {counted(records, 'record')} at {path}"
            )

    def _is_slight(self, key: str, difference: Difference) -> bool:
        a, b = difference.a, difference.b
        if is_same_instant(a, b):
            self._respelled.add(key)
            return True
        if (
            isinstance(a, Number)
            and isinstance(b, Number)
            and (size := change(a.value, b.value).copy_abs()) < _NOISE
        ):
            self._noise[key] = max(size, self._noise.get(key, size))
            return True
        return False

    def _note(self, key: _KeyChanges, differences: list[Difference]) -> None:
        key.records += 1
        for each in differences:
            if isinstance(each.a, Number) and isinstance(each.b, Number):
                both = {*key.changes, change(each.a.value, each.b.value)}
                key.changes = {min(both), max(both)}
            else:
                key.is_other = True
            key.only_in.add("A" if each.b is ABSENT else "B" if each.a is ABSENT else "neither")

    def _real_change(self, path: str, key: _KeyChanges) -> str:
        records = counted(key.records, "record")
        if key.only_in in ({"A"}, {"B"}):
            (letter,) = key.only_in
            return self._rule(f"CHECK: only {letter} gives this in {records}", path=path, only_in=letter)
        if key.is_other:
            return self._rule(f"CHECK: it differs in {records}, and this accepts any change there", path=path)
        bound = _TWO_DIGITS_UP.normalize(max(each.copy_abs() for each in key.changes))
        way = (
            {"direction": "up"}
            if min(key.changes) > 0
            else {"direction": "down"}
            if max(key.changes) < 0
            else {}
        )
        return self._rule(
            f"CHECK: the number changes in {records}, by more than rounding",
            path=path,
            max_change=bound,
            **way,
        )

    def _on_statuses(self, pair: tuple[str, str], errors: tuple[str, ...], records: int) -> str:
        what = f"A gives {pair[0]} and B gives {pair[1]} in {counted(records, 'record')}"
        if not {*pair} <= {*STATUSES}:
            return self._remark(f"{what}, which no rule can accept")
        if self._name == DOSING_FUNCTION and "ok" in pair:
            return self._remark(f"no rule is drafted for a dose, which only one side gives: {what}")
        if errors:  # A message may quote a record, and an accept file is committed.
            advice = 'This accepts any messages, unless you narrow it to "Type: start of the message"'
            comment = f"CHECK: {what}, and the errors differ. {advice}"
            return self._rule(comment, statuses=list(pair), errors=list(errors))
        return self._rule(f"CHECK: {what}", statuses=list(pair))

    def _remark(self, text: str) -> str:
        return printable(f"# {self._name}: {text}.")[:500]

    def _rule(self, comment: str, **keys: object) -> str:
        members = {"function": self._name, **keys, "reason": ""}
        lines = (f"{name} = {_toml(value)}" for name, value in members.items())
        return "\n".join([printable(f"# {comment}.")[:500], "[[accept]]", *lines])


def suggest_rules(mismatches: Iterable[tuple[str, Sequence[Answer]]], masks: Mapping[str, list[str]]) -> str:
    """Each mismatch is a function's name and both sides' answers."""
    functions: dict[str, _Drafter] = {}
    for name, answers in mismatches:
        with suppress(UnreadableError):  # A comparison would have called it garbled.
            functions.setdefault(name, _Drafter(name)).add(answers, masks.get(name, []))
    return (
        "\n\n".join([_HEAD, *(draft for name in sorted(functions) for draft in functions[name].drafts())])
        + "\n"
    )


def _decides_the_dose(key: str, difference: Difference) -> bool:
    if key == "output.temp":  # It is absolute unless it says otherwise.
        return any(each not in ("absolute", None, ABSENT) for each in (difference.a, difference.b))
    return key in _DECIDING or lies_under(key, *DOSE_PATHS)


def _named_places(value: Value, place: Place) -> Iterator[Place]:
    """Any position in a list is given as 0."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield (*place, key)
            yield from _named_places(member, (*place, key))
    elif isinstance(value, list):
        yield from {each for element in value for each in _named_places(element, (*place, 0))}


def _some(paths: set[str]) -> str:
    return first_of(sorted(paths), 3)


def _toml(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}" if -4 < value.adjusted() < 9 else f"{value:e}"
    if isinstance(value, list) and len(value) > 2:
        return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
    return json.dumps(value, ensure_ascii=False)
