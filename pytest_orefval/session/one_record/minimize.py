"""Making a small record that still shows a difference."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from pytest_orefval.compare.values import UnreadableError, parse
from pytest_orefval.corpus.shrink import shrink_lists
from pytest_orefval.errors import OrefvalError
from pytest_orefval.replay.engine import Input
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.report.trees.envelope import compact
from pytest_orefval.session.one_record.probes import Probe, Reply
from pytest_orefval.session.sides import Announce, Sides
from pytest_orefval.settings import Settings
from pytest_orefval.text import first_of

# A cut can send an algorithm into a loop, which must not use up the whole time.
_TIMES_AS_LONG, _LEAST_SECONDS = 20, 2.0


class Minimised(NamedTuple):
    content: bytes
    replies: list[Reply]
    """From new workers, for this content."""
    trials: int
    stopped_by: str | None


def minimize(settings: Settings, probe: Probe, seconds: float, announce: Announce) -> Minimised:
    record = probe.given.record
    try:
        document = parse(probe.given.content)
        smallest = compact(document, sort_keys=False)
    except UnreadableError as error:
        raise OrefvalError(f"{record.path} cannot be written again as it is: {error}.") from None
    sides = Sides(settings).start(record.timezone, announce)
    a, b = map(probe.ask_twice, sides)
    if failed := [reply.describe() for reply in (a, b) if not reply.is_ok]:
        raise OrefvalError("\n".join(["minimize needs an answer from both sides.", *failed]))
    probe.require_change(a, b, "minimise")
    wanted = _signature(probe, a, b)
    if wanted is None:
        raise OrefvalError("the outputs for this record cannot be compared. `orefval compare` says why.")
    announce(f"cutting, while the difference stays in {first_of(wanted[0], 10)}")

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
    return Minimised(smallest, replies, trials, stopped_by)


class _OutOfTimeError(Exception):
    pass


def _signature(probe: Probe, a: Reply, b: Reply) -> tuple[list[str], tuple[str, ...]] | None:
    """What a cut must keep: the differing keys, and what a changed dose means."""
    outcome = probe.judge(a, b).outcome
    if outcome.failed:
        return None
    dose = outcome.dose
    return probe.keys_that_count(outcome), dose.consequences if dose and dose.has_changed else ()
