"""Making a small record that still shows a difference."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import first_of
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.ranking import tier_of
from pytest_orefval.compare.values import UnreadableError, parse
from pytest_orefval.investigate.probes import Probe, Reply
from pytest_orefval.investigate.shrink import shrink_lists
from pytest_orefval.replay.engine import Input
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.replay.sides import Announce, Sides
from pytest_orefval.verdict.result import Outcome
from pytest_orefval.verdict.trees.envelope import compact

# A cut can send an algorithm into a loop, which must not use up the whole time.
_TIMES_AS_LONG, _LEAST_SECONDS = 20, 2.0


class Minimised(NamedTuple):
    content: bytes
    probe: Probe
    replies: list[Reply]
    """From new workers, for this content."""
    original: Outcome
    trials: int
    stopped_by: str | None


def minimize(settings: Settings, probe: Probe, seconds: float, announce: Announce) -> Minimised:
    record = probe.given.record
    try:
        document = parse(probe.given.content)
        smallest = compact(document, sort_keys=False)
    except UnreadableError as error:
        raise OrefvalError(f"{record.path} cannot be written again as it is: {error}.") from None
    probe, a, b = probe.start(Sides(settings), announce)
    sides = (a.side, b.side)
    if failed := [reply.describe() for reply in (a, b) if not reply.is_ok]:
        raise OrefvalError("\n".join(["minimize needs an answer from both sides.", *failed]))
    probe.require_change(a, b, "minimise")
    wanted = _signature(probe, a, b)
    if wanted is None:
        raise OrefvalError("the outputs for this record cannot be compared. `orefval compare` says why.")
    announce(f"cutting, while the difference stays in {first_of(wanted.keys, 10)}")

    timeout = min(
        settings.timeout, max(_LEAST_SECONDS, _TIMES_AS_LONG * max(a.answer.seconds, b.answer.seconds))
    )
    deadline, trials, stopped_by = time.monotonic() + seconds, 0, None
    with ExitStack() as running:
        engines = [
            running.enter_context(closing(open_engine(side, record.timezone, timeout))) for side in sides
        ]

        def still_differs() -> bool:
            nonlocal smallest, trials
            if time.monotonic() > deadline:
                raise _OutOfTimeError
            given, replies, trials = Input(record, compact(document, sort_keys=False)), [], trials + 1
            for side, engine in zip(sides, engines, strict=True):
                replies.append(Reply(side, engine.replay_alone(given, None)))
                if not replies[-1].is_ok:
                    return False
            if is_kept := _signature(probe, *replies) == wanted:
                smallest = given.content
            return is_kept

        try:
            shrink_lists(document, still_differs)
        except _OutOfTimeError:
            stopped_by = f"the limit of {seconds:g} s (--seconds)"
        except KeyboardInterrupt:
            stopped_by = "Ctrl-C"

    replies = list(map(replace(probe, given=Input(record, smallest)).ask, sides))
    if _signature(probe, *replies) != wanted:
        raise OrefvalError(
            "new workers do not show the difference on the cut record, so nothing was written. "
            "A worker keeps state from one record to the next, or is not repeatable."
        )
    return Minimised(smallest, probe, replies, probe.judge(a, b).outcome, trials, stopped_by)


class _OutOfTimeError(Exception):
    pass


class _Signature(NamedTuple):
    """What a cut must keep."""

    keys: list[str]
    shapes: list[object]
    """Each output's own keys, so that a full answer does not become an early exit."""
    dose: object


def _signature(probe: Probe, a: Reply, b: Reply) -> _Signature | None:
    outcome = probe.judge(a, b).outcome
    if outcome.failed:
        return None
    keys = probe.keys_that_count(outcome)
    if not keys:
        return _Signature([], [], None)
    outputs = (parse(reply.answer.body) for reply in (a, b))
    shapes: list[object] = [sorted(each) if isinstance(each, dict) else type(each) for each in outputs]
    dose = outcome.dose
    if dose is None or not dose.has_changed or {"output", *DOSE_PATHS}.isdisjoint(keys):
        return _Signature(keys, shapes, None)
    # With the tier, a real change of dose cannot dwindle to one of rounding.
    return _Signature(keys, shapes, (dose.consequences, tier_of(outcome)))
