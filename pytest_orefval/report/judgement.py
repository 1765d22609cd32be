"""From each side's answer for a record to its outcome."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
import orjson

from pytest_orefval.compare.exact import Comparison, compare
from pytest_orefval.compare.values import UnreadableError
from pytest_orefval.report.examples import describe_answer
from pytest_orefval.report.mismatches import encode_mismatch
from pytest_orefval.report.result import Outcome, Source
from pytest_orefval.text import first_of, shorten


class Said(NamedTuple):
    status: str
    body: bytes
    """JSON: the output if the status is `ok`, otherwise the error."""

    @classmethod
    def failure(cls, status: str, message: str, **details: str) -> "Said":
        return cls(status, orjson.dumps({"errorType": status, "message": message, **details}))

    def garbled(self, error: UnreadableError) -> "Said":
        text = self.body.decode(errors="replace")
        return Said.failure("garbled", f"the output cannot be compared: {error}", outputText=text)


class Judgement(msgspec.Struct, frozen=True, array_like=True):
    outcome: Outcome
    message: str = ""
    """Why the record did not pass."""
    mismatch: bytes = b""
    """Its entry for the mismatch file."""


def judge(
    path: str,
    function: str,
    timezone: str,
    sides: Sequence[Said],
    masked: Collection[str],
    also_differing: Collection[str] = (),
    sources: tuple[Source, ...] = (),
) -> Judgement:
    """With one side, a record passes if it got an answer."""
    a, b = sides[0], sides[-1]
    comparison = Comparison()
    if a.status == b.status == "ok" and a.body != b.body:
        try:
            comparison = compare(a.body, b.body, masked)
        except UnreadableError as error:
            # If it takes both outputs to show the fault, both are blamed.
            at_fault = [said for said in sides if _is_unreadable(said)] or sides
            sides = [said.garbled(error) if said in at_fault else said for said in sides]
    keys = tuple(sorted({*comparison.keys, *also_differing}))
    outcome = Outcome(
        path, function, timezone, tuple(said.status for said in sides), keys, comparison.respelled, sources
    )
    if outcome.passed:
        return Judgement(outcome)
    if len(sides) == 1:
        return Judgement(outcome, describe_answer(*a))
    if outcome.failed:
        failures = ((letter, said) for letter, said in zip("AB", sides, strict=True) if said.status != "ok")
        message = "\n".join(f"{letter}: {describe_answer(*said)}" for letter, said in failures)
    else:
        message = f"A and B differ in {first_of([shorten(key, 80) for key in keys], 12)}"
    return Judgement(outcome, message, encode_mismatch(outcome, [said.body for said in sides]))


def _is_unreadable(said: Said) -> bool:
    try:
        compare(said.body, said.body)
    except UnreadableError:
        return True
    return False
