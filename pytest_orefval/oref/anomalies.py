"""An anomaly is a sign that no pump or app could have made a record. It is replayed all the same."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import msgspec

from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.logs import CarbEntry
from pytest_orefval.oref.payloads import instant, number, payload_of
from pytest_orefval.oref.pump import BOLUS, RESUME, TEMP_RATE, Event, events_of, suspend_marks
from pytest_orefval.oref.record import Input

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

KINDS = ("events out of order", "negative bolus", "resume with no suspend", "same carbs twice")

# Real histories have neighbours that were logged in the other order.
_SLIGHTLY_OUT_OF_ORDER = 60
# A history covers a day, so it may begin in the middle of a suspend. oref looks back this far for one.
_LONG_AGO = 8 * 3600
_SAME_TIME = 2


class Anomaly(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    kind: str
    detail: str
    """It quotes values from the record."""


def anomalies_in(entry: Input) -> tuple[Anomaly, ...]:
    """Return at most one of each kind."""
    inputs = Inputs(payload_of(entry), entry.record.timezone)
    history, carbs = inputs.history or [], inputs.carbs or []
    signs = (_disorder(history), _negative(history), _lone_resumes(history, inputs.clock), _repeated(carbs))
    return tuple(
        Anomaly(entry.record.path, kind, detail)
        for kind, details in zip(KINDS, signs, strict=True)
        if (detail := next(details, None))
    )


def _disorder(history: Sequence[Event]) -> Iterator[str]:
    times = [time for event in history if (time := event.time) is not None]
    lead = max((time - oldest for time, oldest in zip(times, accumulate(times, min), strict=True)), default=0)
    if lead > _SLIGHTLY_OUT_OF_ORDER:
        yield f"an event is {lead / 60:.0f} min newer than one before it, and the newest must come first"


def _negative(history: Sequence[Event]) -> Iterator[str]:
    for event in history:
        amount = number(event.amount) or 0
        if event.kind in (BOLUS, "SMB", "External Insulin") and amount < 0:
            yield f"no pump gives {amount:g} U"


def _lone_resumes(history: Sequence[Event], clock: float | None) -> Iterator[str]:
    first = min((time for time, _ in events_of(history, BOLUS, TEMP_RATE, RESUME)), default=0)
    is_suspended = False
    for time, is_resume in suspend_marks(history):
        is_cut_off = time == first and clock is not None and clock - time > _LONG_AGO
        if is_resume and not (is_suspended or is_cut_off):
            when = "" if clock is None else f" {(clock - time) / 60:.0f} min ago"
            yield f"the pump resumed{when}, but was not suspended"
        is_suspended = not is_resume


def _repeated(carbs: Sequence[CarbEntry]) -> Iterator[str]:
    # The app spreads each meal's fat and protein over later hours, where two meals' shares may coincide.
    entries = sorted(
        (str(entry.name or entry.id) if entry.is_fat_or_protein else "", grams, time)
        for entry in carbs
        if (grams := number(entry.grams))
        and (time := instant(entry.eaten_at or entry.created_at)) is not None
    )
    for earlier, later in pairwise(entries):
        if earlier[:2] == later[:2] and later[2] - earlier[2] <= _SAME_TIME:
            yield f"{later[1]:g} g is entered twice at one time"
