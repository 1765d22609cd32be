"""From each side's answer for a record to its outcome."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple

import msgspec
import orjson

from pytest_orefval.compare.accept import Rule, coverage
from pytest_orefval.compare.amounts import change, relative_change
from pytest_orefval.compare.dose import DOSING_FUNCTION, UNKNOWN_DOSE, dose_of
from pytest_orefval.compare.exact import Comparison, compare
from pytest_orefval.compare.values import Number, UnreadableError
from pytest_orefval.report.examples import describe_answer
from pytest_orefval.verdict.mismatches import encode_mismatch
from pytest_orefval.verdict.result import Outcome, Source


class Said(NamedTuple):
    status: str
    body: bytes
    """JSON: the output if the status is `ok`, otherwise the error."""

    @property
    def output(self) -> bytes | None:
        return self.body if self.status == "ok" else None

    @classmethod
    def failure(cls, status: str, message: str, **details: str) -> "Said":
        return cls(status, orjson.dumps({"errorType": status, "message": message, **details}))

    def garbled(self, error: UnreadableError) -> "Said":
        text = self.body.decode(errors="replace")
        return Said.failure("garbled", f"the output cannot be compared: {error}", outputText=text)


class Judgement(msgspec.Struct, array_like=True):
    outcome: Outcome
    message: str = ""
    """Why the record did not pass."""
    mismatch: bytes = b""
    """Its entry for the mismatch file."""
    largest: dict[str, Decimal] = {}
    kinds: tuple[str, ...] = ()
    time_ratio: float | None = None
    """These three go into its function's `Survey`."""


def judge(
    path: str,
    function: str,
    timezone: str,
    sides: Sequence[Said],
    masked: Collection[str],
    also_differing: Collection[str] = (),
    sources: tuple[Source, ...] = (),
    rules: Sequence[Rule] = (),
) -> Judgement:
    """With one side, a record passes if it got an answer."""
    a, b = sides[0], sides[-1]
    comparison, dose = Comparison(), None
    if a.status == b.status == "ok" and a.body != b.body:
        try:
            found = compare(a.body, b.body, masked)
            dose = dose_of(found, masked) if found.differences and function == DOSING_FUNCTION else None
            comparison = found
        except UnreadableError as error:
            # If it takes both outputs to show the fault, both are blamed.
            at_fault = [said for said in sides if _is_unreadable(said)] or sides
            sides = [said.garbled(error) if said in at_fault else said for said in sides]
    keys = (
        tuple(sorted({*comparison.keys, *also_differing})) if comparison.differences or also_differing else ()
    )
    statuses = tuple(said.status for said in sides)
    outcome = Outcome(path, function, timezone, statuses, keys, comparison.respelled, sources)
    if outcome.identical:
        return Judgement(outcome)
    if len(sides) == 1:
        return Judgement(outcome, describe_answer(*a))

    covered = coverage(rules, function, comparison)
    largest, size = _measure(comparison)
    outcome = msgspec.structs.replace(
        outcome,
        accepted_keys=tuple(key for key in covered.keys if key not in also_differing),
        rules=covered.rules,
        dose=UNKNOWN_DOSE if outcome.failed and function == DOSING_FUNCTION else dose,
        size=size,
    )
    if outcome.failed:
        failures = ((letter, said) for letter, said in zip("AB", sides, strict=True) if said.status != "ok")
        message = "\n".join(f"{letter}: {describe_answer(*said)}" for letter, said in failures)
    else:
        message = "" if outcome.passed else outcome.difference()
    return Judgement(outcome, message, encode_mismatch(outcome, [said.body for said in sides]), largest)


def _measure(comparison: Comparison) -> tuple[dict[str, Decimal], float]:
    """The largest change at each key that has numbers, and the largest of all against its number's size."""
    largest, size = {}, 0.0
    for key, differences in comparison.by_key.items():
        pairs = [
            (d.a.value, d.b.value) for d in differences if isinstance(d.a, Number) and isinstance(d.b, Number)
        ]
        if pairs:
            a, b = max(pairs, key=lambda pair: change(*pair).copy_abs())
            largest[key], size = change(a, b), max(size, relative_change(a, b))
        # Changed text is slight, and a value that comes, goes or changes its type is not.
        if len(pairs) < sum(not (isinstance(d.a, str) and isinstance(d.b, str)) for d in differences):
            size = max(size, 1.0)
    return largest, size


def _is_unreadable(said: Said) -> bool:
    try:
        compare(said.body, said.body)
    except UnreadableError:
        return True
    return False
