"""This module makes a small record that still shows a difference."""

import time
from dataclasses import replace
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.json_text import has_more_values
from pytest_orefval.base.text import Announce, first_of
from pytest_orefval.base.values import UnreadableError, Value, compact, parse
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import tier_of
from pytest_orefval.explain.defaults import changed_settings, restore_defaults
from pytest_orefval.explain.one_record import RecordQuery
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import MAX_VALUES, Answer
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.search.shrink import shrink_lists

# A cut can send an algorithm into a loop, which must not use up the whole time.
_TIMES_AS_LONG, _LEAST_SECONDS = 20, 2.0


class Minimised(NamedTuple):
    content: bytes
    query: RecordQuery
    answers: tuple[Answer, ...]
    """New workers gave them for this content."""
    original: Outcome
    trials: int
    stopped_by: str | None

    def settings(self) -> dict[str, Value]:
        """Return the settings that are not at their defaults."""
        changed = changed_settings(_payload(parse(self.content), self.query))
        return {name: places[-1].value for name, places in changed.items()}


def minimize(
    sides: list[Side], query: RecordQuery, seconds: float, announce: Announce, *, with_settings: bool = False
) -> Minimised:
    record, query = query.entry.record, query.with_masks_of(sides)
    try:
        if has_more_values(query.entry.content, MAX_VALUES):
            raise UnreadableError(f"it has more than the limit of {MAX_VALUES:,} values")
        document = parse(query.entry.content)
        smallest = compact(document, sort_keys=False)
    except UnreadableError as error:
        raise OrefvalError(f"{record.path} cannot be written again as it is: {error}.") from None
    a, b = query.ask_twice(sides)
    if not (a.is_ok and b.is_ok):
        raise OrefvalError(f"minimize needs an answer from both sides.\n{query.judge(a, b).message}")
    query.require_change(sides, a, b, "minimise")
    wanted = _signature(query, a, b)
    if wanted is None:
        raise OrefvalError("the outputs for this record cannot be compared. `orefval compare` says why.")
    announce(f"cutting, while the difference stays in {first_of(wanted.keys, 10)}")

    timeout = min(query.timeout, max(_LEAST_SECONDS, _TIMES_AS_LONG * max(a.seconds, b.seconds)))
    deadline, trials, stopped_by = time.monotonic() + seconds, 0, None
    with Replayer(sides, timeout) as replayer:

        def still_differs() -> bool:
            nonlocal smallest, trials
            if time.monotonic() > deadline:
                raise _OutOfTimeError
            content, trials = compact(document, sort_keys=False), trials + 1
            if is_kept := _signature(query, *replayer.replay([Input(record, content)])[0]) == wanted:
                smallest = content
            return is_kept

        try:
            # Settings go first, while the record is still one that a phone made. Cuts may then free more.
            payload = _payload(document, query) if with_settings else None
            restore_defaults(payload, still_differs)
            shrink_lists(document, still_differs)
            while restore_defaults(payload, still_differs):
                shrink_lists(document, still_differs)
        except _OutOfTimeError:
            stopped_by = f"the limit of {seconds:g} s (--seconds)"
        except KeyboardInterrupt:
            stopped_by = "Ctrl-C"

    answers = replace(query, entry=Input(record, smallest)).ask(sides)
    if _signature(query, *answers) != wanted:
        raise OrefvalError(
            "new workers do not show the difference on the cut record, so nothing was written. "
            "A worker keeps state from one record to the next, or is not repeatable."
        )
    return Minimised(smallest, query, answers, query.judge(a, b).outcome, trials, stopped_by)


def _payload(document: Value, query: RecordQuery) -> Value:
    return document.get(f"{query.entry.record.function}Input") if isinstance(document, dict) else None


class _OutOfTimeError(Exception):
    pass


class _Signature(NamedTuple):
    """A cut must keep all of this."""

    keys: list[str]
    shapes: list[object]
    """Each output must keep its own keys, so that a full answer does not become an early exit."""
    dose: object


def _signature(query: RecordQuery, a: Answer, b: Answer) -> _Signature | None:
    outcome = query.judge(a, b).outcome
    if outcome.failed:
        return None
    keys = query.keys_that_count(outcome)
    if not keys:
        return _Signature([], [], None)
    outputs = (parse(answer.body) for answer in (a, b))
    shapes: list[object] = [sorted(each) if isinstance(each, dict) else type(each) for each in outputs]
    dose = outcome.dose
    if dose is None or not dose.has_changed or {"output", *DOSE_PATHS}.isdisjoint(keys):
        return _Signature(keys, shapes, None)
    # With the tier, a real change of dose cannot dwindle to one of rounding.
    return _Signature(keys, shapes, (dose.consequences, tier_of(outcome)))
