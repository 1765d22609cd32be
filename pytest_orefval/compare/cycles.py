"""Both sides run a loop cycle on a record, which follows a difference in its answer to a dose."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import msgspec

from pytest_orefval.compare.judgement import FOLLOWED, Judgement, judge
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.loop import CALLS_FROM, SITUATIONS, WHOLE_MOMENTS, Cycle, cycle_from
from pytest_orefval.replay.replayer import Replayer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.


def judge_cycle(
    entry: Input, cycle: Cycle, ask: Callable[[int, Input], Answer], pair: PairSetup
) -> tuple[Judgement, Sequence[Sequence[Answer]]]:
    """Also return each side's answers on the way."""
    given, calls = zip(*(cycle.run(partial(ask, side)) for side in range(2)), strict=True)
    answers = [msgspec.structs.replace(each[-1], coverage=b"") for each in calls]
    judgement = pair.judge(cycle.dosing_input, answers, given)
    differing = (
        function
        for function, a, b in zip(cycle.calls[:-1], *calls, strict=False)
        if judge("", function, "", (a, b), pair.masks.get(function, ())).outcome.keys
    )
    judgement.amend(differed_earlier=tuple(differing))
    if judgement.answers or judgement.outcome.breaches:
        judgement.amend(is_synthetic=is_synthetic(entry.content))
    return judgement, calls


def follow_to_dose(entry: Input, replayer: Replayer, pair: PairSetup, check: str) -> Judgement | None:
    """Return the first cycle with more or less insulin, or else the worst, unless none reaches a dose."""
    function, ask, judgements = entry.record.function, cache(replayer.ask), []
    if function not in CALLS_FROM:
        return None
    for situation in [None] if function in WHOLE_MOMENTS else SITUATIONS:
        judgement, _ = judge_cycle(entry, cycle_from(entry, situation), ask, pair)
        outcome = judgement.outcome
        if function in outcome.differed_earlier and not (outcome.failed or outcome.emptiness):
            judgement.amend(origin=check + FOLLOWED, followed_from=function, assumed=str(situation or ""))
            if (
                not outcome.passed
                and outcome.dose
                and {"more", "less"}.intersection(outcome.dose.consequences)
            ):
                return judgement
            judgements.append(judgement)
    differing = {id(each.outcome): each for each in judgements if not each.outcome.identical}
    ranked = sorted(worst_first(each.outcome for each in differing.values()), key=lambda each: each.passed)
    return differing[id(ranked[0])] if ranked else next(iter(judgements), None)
