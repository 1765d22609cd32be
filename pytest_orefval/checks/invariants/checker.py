"""Both sides are asked what the invariants need to know, for a batch of items at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from pytest_orefval.checks.invariants.expectations import forecast_of, worst
from pytest_orefval.checks.invariants.moment import Moment
from pytest_orefval.checks.invariants.outcome import CannotJudgeError, Standing
from pytest_orefval.checks.invariants.probes import PROBES, Probe
from pytest_orefval.oref.payloads import UNREADABLE
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.


class Standings(NamedTuple):
    a: Standing
    b: Standing
    used: Sequence[Answer]
    """These answers were not given for an earlier item."""


class InvariantChecker:
    def __init__(self, masked: Collection[str]) -> None:
        self._masked = masked
        self._answers: dict[bytes, tuple[Answer, ...]] = {}
        """These are the latest batch's. One record's items follow each other, and ask the same."""

    def check(self, replayer: Replayer, batch: Sequence[Input]) -> Iterator[Standings]:
        """The records are of one zone, and the `check` of each names its invariant."""
        plans = list(map(_plan, batch))
        wanted = {
            content: entry.record
            for entry, probes in zip(batch, plans, strict=True)
            for probe in probes
            for content in probe.records
        }
        asked = [Input(record, content) for content, record in wanted.items() if content not in self._answers]
        replies = replayer.replay(asked) if asked else []
        fresh = {
            entry.content: tuple(msgspec.structs.replace(answer, coverage=b"") for answer in answers)
            for entry, answers in zip(asked, replies, strict=True)
        }
        if wanted:
            self._answers = {content: fresh.get(content) or self._answers[content] for content in wanted}
        for probes in plans:
            a, b = (worst(self._standing(probe, side) for probe in probes) for side in range(2))
            used = [each for probe in probes for content in probe.records for each in fresh.pop(content, ())]
            yield Standings(a, b, used)

    def _standing(self, probe: Probe, side: int) -> Standing:
        try:
            return probe.judge(
                *(forecast_of(self._answers[each][side], self._masked) for each in probe.records)
            )
        except CannotJudgeError as cause:
            return Standing("not judged", str(cause))


def _plan(entry: Input) -> list[Probe]:
    """The list is never empty, since nothing to judge must not pass for kept."""
    cause = "the record leaves no room to vary it"
    try:
        if probes := list(PROBES[entry.record.check](Moment(entry))):
            return probes
    except CannotJudgeError as error:
        cause = str(error)
    except UNREADABLE:
        cause = "the record cannot be read"
    return [Probe((), lambda: Standing("not judged", cause))]
