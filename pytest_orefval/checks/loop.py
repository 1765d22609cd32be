"""This check follows each side's autosens, iob and meal to the dose that they lead to."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from pytest_orefval.base.section import Section
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment, Check, Compared
from pytest_orefval.compare.judgement import judge
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.loop import ASSUMPTIONS, HISTORY_KEYS, Cycle
from pytest_orefval.replay.replayer import Replayer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_NAME = "loop"
_CALLS_BEFORE_THE_DOSE = ("autosens", "iob", "meal")


class Loop(Check):
    ITEMS = dict.fromkeys(HISTORY_KEYS, (_NAME,))
    NOUN = "loop cycle"

    def run_items(self, entries: Sequence[Input], replayer: Replayer, pair: PairSetup) -> Iterator[Compared]:
        for entry in entries:
            cycle = Cycle(entry)
            given, calls = zip(*(cycle.run(partial(replayer.ask, side)) for side in range(2)), strict=True)
            answers = [msgspec.structs.replace(each[-1], coverage=b"") for each in calls]
            judgement = pair.judge(cycle.dosing_input, answers, given)
            judgement.amend(origin=_NAME, differed_earlier=tuple(_differing_functions(calls, pair)))
            if judgement.answers or judgement.outcome.breaches:
                judgement.amend(is_synthetic=is_synthetic(entry.content))
            yield Compared(judgement, calls)

    def assess(self, evidence: Evidence) -> Assessment:
        if any(outcome.origin == _NAME for outcome in evidence.outcomes):
            return Assessment([Section("loop cycles", notes=[f"assumed for each loop cycle: {ASSUMPTIONS}"])])
        why = "There is no loop cycle to compare: select one, of an autosens or meal record."
        return Assessment(shortfalls=() if evidence.is_shard else [why])


def _differing_functions(calls: Sequence[Sequence[Answer]], pair: PairSetup) -> Iterator[str]:
    for function, a, b in zip(_CALLS_BEFORE_THE_DOSE, *calls, strict=False):
        if judge("", function, "", (a, b), pair.masks.get(function, ())).outcome.keys:
            yield function


CHECK = Loop
