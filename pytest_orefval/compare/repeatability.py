"""A side must agree with itself before it is held against another."""

from collections.abc import Sequence

from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import judge
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side

STATUS = "status"
"""This stands in place of a key when a side fails."""


def failure_of(answer: Answer) -> str | None:
    """Return its status and type, without the message."""
    return None if answer.is_ok else answer.describe().partition(":")[0]


def varying_keys(
    side: Side, record: Record, first: Answer, again: Answer, rules: Sequence[Rule] = ()
) -> Sequence[str]:
    """Return where two answers of one side differ. Two failures of one type are the same answer."""
    if not (first.is_ok or again.is_ok):
        return () if failure_of(first) == failure_of(again) else (STATUS,)
    masked = side.nondeterministic_keys.get(record.function, ())
    outcome = judge(record.path, record.function, record.timezone, (first, again), masked, rules).outcome
    return (STATUS,) if outcome.failed else outcome.open_keys
