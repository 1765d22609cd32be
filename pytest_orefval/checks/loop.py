"""This check follows each side's profile, autosens, iob and meal to the dose that they lead to."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from pytest_orefval.base.section import Section
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment, Check, Compared, RunContext
from pytest_orefval.compare.cycles import follow_to_dose, judge_cycle
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.records import load
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.loop import ASSUMPTIONS, CALLS_FROM, WHOLE_MOMENTS, cycle_from
from pytest_orefval.replay.replayer import Replayer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_NAME = "loop"
_MOST_FOLLOWED = 10


class Loop(Check):
    ITEMS = dict.fromkeys(WHOLE_MOMENTS, (_NAME,))
    NOUN = "loop cycle"

    def passed_over(self, records: Sequence[Record]) -> Collection[Record]:
        return _meals_with_an_autosens(records)

    def run_items(self, entries: Sequence[Input], replayer: Replayer, pair: PairSetup) -> Iterator[Compared]:
        for entry in entries:
            judgement, calls = judge_cycle(entry, cycle_from(entry), replayer.ask, pair)
            judgement.amend(origin=_NAME)
            yield Compared(judgement, calls)

    def finish(self, context: RunContext) -> None:
        """Follow the worst differences of each function in the records that had no cycle."""
        evidence = context.evidence()
        outcomes = evidence.outcomes
        cycled = {each.path for each in outcomes if each.origin == _NAME}
        starts = [each for each in context.records if each.check == _NAME or each.function == "meal"]
        cycled.update(each.path for each in _meals_with_an_autosens(starts))
        # Another shard may have a record's cycle.
        functions = CALLS_FROM.keys() - (WHOLE_MOMENTS if evidence.is_shard else ())
        differing = worst_first(each for each in outcomes if each.differs and not each.origin)
        paths = {
            path
            for function in functions
            for path in islice(
                (each.path for each in differing if each.function == function and each.path not in cycled),
                _MOST_FOLLOWED,
            )
        }
        records = [each for each in context.records if not each.check and each.path in paths] if paths else []
        with Replayer(context.pair.sides, context.pair.timeout) as replayer:
            for record in sorted(records, key=lambda each: each.timezone):
                entry = load(context.settings.corpus_root, record)
                if judgement := follow_to_dose(entry, replayer, context.pair, _NAME):
                    context.add(judgement)

    def assess(self, evidence: Evidence) -> Assessment:
        if any(outcome.check == _NAME for outcome in evidence.outcomes):
            return Assessment([Section("loop cycles", notes=[f"assumed for each loop cycle: {ASSUMPTIONS}"])])
        why = "There is no loop cycle to compare: select one, of an autosens or meal record."
        return Assessment(shortfalls=() if evidence.is_shard or evidence.is_review else [why])


def _meals_with_an_autosens(records: Sequence[Record]) -> set[Record]:
    """A moment gets one cycle, from the record that has its whole day of glucose."""
    whole = {(each.timezone, each.moment) for each in records if each.moment and each.function == "autosens"}
    return {each for each in records if each.function == "meal" and (each.timezone, each.moment) in whole}


CHECK = Loop
