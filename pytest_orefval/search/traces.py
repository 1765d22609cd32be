"""An answer tells which way a record went through the code, and an outcome what kind of difference it is."""

import re
from collections.abc import Hashable
from typing import Any

import orjson

from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import tier_of
from pytest_orefval.replay.answer import Answer
from pytest_orefval.search.results import changes_open_dose

_NUMBER = re.compile(r"[-+]?\d[\d.:]*")
_NAME_OF_A_DAY_OR_MONTH = re.compile(r"\b[A-Z][a-z]{2} [A-Z][a-z]{2} ")
_END_OF_A_CLAUSE = re.compile(r"[,;.] ")
_MOST_CHARACTERS = 1000


def trace_of(answer: Answer) -> list[str]:
    """Return the reason with its digits taken out, its clauses, and the signs of the numbers."""
    if not answer.is_ok:
        return [_NUMBER.sub("", answer.describe().partition("\n")[0])]
    try:
        output: Any = orjson.loads(answer.body)
    except orjson.JSONDecodeError:
        return []
    output = output[0] if isinstance(output, list) and output else output
    if not isinstance(output, dict):
        return [type(output).__name__]
    text = str(output.get("reason") or output.get("error") or "")[:_MOST_CHARACTERS]
    reason = _NAME_OF_A_DAY_OR_MONTH.sub("", _NUMBER.sub("", text))
    signs = (
        f"{key} {(value > 0) - (value < 0) if isinstance(value, int | float) else ''}"
        for key, value in sorted(output.items())[:100]
    )
    # Without a reason, the first number tells an answer that is held at a limit from one that is not.
    first = next((f"{value:.2f}" for value in output.values() if isinstance(value, int | float)), "")
    return [f"all of {reason or first}", *_END_OF_A_CLAUSE.split(reason), *signs]


def kind_of_difference(outcome: Outcome, failure: str) -> Hashable | None:
    """Return what taking an edit away must keep, or None if the try is no finding."""
    if "ok" not in outcome.statuses:
        return None
    if outcome.passed:
        return (tuple(outcome.broken_by(1)), tuple(outcome.newly_broken)) if outcome.broken_by(1) else None
    if outcome.failed:
        return outcome.statuses, failure.partition("): ")[0] if "): " in failure[:100] else ""
    if outcome.dose and changes_open_dose(outcome):
        return outcome.dose.consequences, tier_of(outcome), tuple(outcome.newly_broken)
    return outcome.open_keys
