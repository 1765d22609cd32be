"""Each job makes tries: it edits a record, replays it through both sides, and judges the answers."""

import os
import re
import time
from collections.abc import Generator, Hashable, Sequence
from contextlib import closing, suppress
from functools import cache, lru_cache
from pathlib import Path
from random import Random

import msgspec

from pytest_orefval.base.helpers import read_setup, serve
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.compare.cycles import follow_to_dose
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.repeatability import STATUS, varying_keys
from pytest_orefval.corpus.records import load
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.oref.trio_types import why_undecodable
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.search.edits.editor import FOR_SPEED, Edited, Editor
from pytest_orefval.search.edits.kinds import Draws, Edits
from pytest_orefval.search.results import ORIGIN, Finding
from pytest_orefval.search.shares import cost_of
from pytest_orefval.search.shrink import shrink_lists
from pytest_orefval.search.starts import read_start
from pytest_orefval.search.tasks import (
    Batch,
    Confirmed,
    Reply,
    SearchSetup,
    Settle,
    Start,
    Task,
    Try,
    Variation,
)
from pytest_orefval.search.traces import kind_of_difference, trace_of
from pytest_orefval.search.walk import walk_to_a_threshold

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# An edit can send an algorithm into a loop, which must not use up the whole search.
_MOST_SECONDS_FOR_A_TRY = 10.0
_RATE = re.compile(rb'"rate": ?(\d{1,2}(?:\.\d{1,3})?)')
_NUMBER = re.compile(rb"(?<=[: ])-?\d{1,4}(?:\.\d{1,3})?(?=[^\d:-])")


class TryRunner:
    def __init__(self, setup: SearchSetup) -> None:
        self._pair, self._vocabulary = setup.pair, setup.vocabulary
        timeout = min(setup.pair.timeout, _MOST_SECONDS_FOR_A_TRY)
        self._replayer = Replayer(setup.pair.sides, timeout, most_zones=setup.zones)
        self._has_two_workers = len({side.worker for side in setup.pair.sides}) > 1
        self._editor = cache(lambda function: Editor(function, setup.vocabulary))
        self._corpus = Path(os.fsdecode(setup.corpus))
        self._original = lru_cache(300)(lambda start: read_start(start, self._corpus))

    def close(self) -> None:
        self._replayer.close()

    def run(self, batch: Batch) -> list[Try]:
        rng, words = Random(batch.seed), self._vocabulary
        draws = Draws(rng, words.numbers, words.aims[batch.aim], (), batch.may_exceed_limits)
        proposals = self._proposals(batch, draws)
        if any(side.wants_batches for side in self._pair.sides):
            return [each for each, _ in self._try(batch.start, [next(proposals) for _ in range(batch.size)])]
        tries: list[Try] = []
        edits = next(proposals)
        while len(tries) < batch.size and time.time() < (batch.deadline or float("inf")):
            follows = batch.follows and not any(each.outcome.open_keys for each in tries)
            ((made, answers),) = self._try(batch.start, [edits], follows=follows)
            tries.append(made)
            if "timeout" in made.outcome.statuses:
                break
            if len(tries) == 1:
                draws.in_answer = sorted(set(map(float, _NUMBER.findall(answers[0].body[:4000]))))
            if rate := _RATE.search(answers[0].body):
                draws.suggested_rate = float(rate[1])
            edits = proposals.send(made)
        return tries

    def settle(self, variation: Variation, deadline: float, *, follows: bool) -> Try:
        """Return it with as few edits as keep the kind of difference."""
        start, editor = variation.start, self._editor(variation.start.record.function)
        ((best, _),) = self._try(start, [variation.edits], follows=follows)
        wanted, edits = _kind(best), best.variation.edits
        # Those at the end go first.
        names = sorted(edits, key=editor.beyond_limits(edits).__contains__)
        for_speed = [name for name in names if name in FOR_SPEED]
        names = [name for name in names if name not in FOR_SPEED]

        def still_differs() -> bool:
            nonlocal best
            if time.time() > deadline:
                raise TimeoutError
            ((made, _),) = self._try(
                start, [{name: edits[name] for name in (*for_speed, *names)}], follows=follows
            )
            if is_kept := _kind(made) == wanted:
                best = made
            return is_kept

        if wanted is not None and "timeout" not in best.outcome.statuses:
            with suppress(TimeoutError):
                shrink_lists(names, still_differs)
                shrink_lists(for_speed, still_differs)
        return best

    def confirm(self, variation: Variation) -> Confirmed | None:
        """New workers must agree with the used ones, since noise and kept state are no findings."""
        start, editor = variation.start, self._editor(variation.start.record.function)
        edited = self._edit(start, variation.edits)
        entry = Input(start.record, edited.content)
        (used,) = self._replayer.replay([entry])
        with Replayer(self._pair.sides, self._pair.timeout) as replayer:
            (new,) = replayer.replay([entry])
        judgement = self._pair.judge(entry, [msgspec.structs.replace(each, coverage=b"") for each in new])
        outcome = judgement.outcome
        varying = {
            key
            for side, first, again in zip(self._pair.sides, used, new, strict=True)
            for key in varying_keys(side, start.record, first, again)
        }
        is_noise = STATUS in varying or (outcome.open_keys and varying.issuperset(outcome.open_keys))
        if is_noise or kind_of_difference(outcome, judgement.message) is None:
            return None
        beyond_limits = editor.beyond_limits({name: variation.edits[name] for name in edited.words})
        if (
            not beyond_limits
            and _is_refused_by_trio(entry)
            and not _is_refused_by_trio(Input(start.record, self._original(start).content))
        ):
            beyond_limits = list(edited.words)
        judgement.amend(origin=ORIGIN)
        followed = self._follow(entry, outcome)
        for each in filter(None, (judgement, followed)):
            each.amend(
                is_synthetic=start.seed is not None or is_synthetic(load(self._corpus, start.record).content),
                is_beyond_limits=bool(beyond_limits),
            )
        named_first = sorted(edited.words, key=lambda name: name not in editor.named_by_changes)
        words = {name: edited.words[name] for name in named_first}
        failure = judgement.message if outcome.failed else ""
        finding = Finding(
            judgement.outcome,
            start.record.path,
            words,
            beyond_limits,
            failure,
            followed.outcome if followed else None,
        )
        return Confirmed(judgement, edited.content, finding, followed)

    def _follow(self, entry: Input, outcome: Outcome) -> Judgement | None:
        is_worth_it = not outcome.passed and outcome.differs and "timeout" not in outcome.statuses
        return follow_to_dose(entry, self._replayer, self._pair, ORIGIN) if is_worth_it else None

    def _proposals(self, batch: Batch, draws: Draws) -> Generator[Edits, Try, None]:
        editor = self._editor(batch.start.record.function)
        if batch.tries_start:
            yield {}
        while batch.parent is None:
            yield editor.from_scratch(draws)
        parent = batch.parent
        if draws.rng.random() < 0.5 and not draws.may_exceed_limits:
            beyond = editor.beyond_limits(parent)
            parent = {name: values for name, values in parent.items() if name not in beyond}
        parents = (
            (yield from walk_to_a_threshold(editor, parent, batch.focus, batch.deciding_edits, draws))
            if batch.walks
            else [parent]
        )
        while True:
            yield editor.vary(draws.rng.choice(parents), draws)

    def _edit(self, start: Start, edits: Edits) -> Edited:
        return self._editor(start.record.function).apply(self._original(start), edits)

    def _try(
        self, start: Start, proposals: Sequence[Edits], *, follows: bool = False
    ) -> list[tuple[Try, Sequence[Answer]]]:
        editor, edited = self._editor(start.record.function), [self._edit(start, each) for each in proposals]
        entries = [Input(start.record, each.content) for each in edited]
        replies = self._replayer.replay(entries)
        tries: list[tuple[Try, Sequence[Answer]]] = []
        for proposed, (_, words), entry, answers in zip(proposals, edited, entries, replies, strict=True):
            edits = {name: proposed[name] for name in words}
            kinds = [editor.kinds[name] for name in edits]
            is_odd = any(kind.is_odd for kind in kinds)
            # We may have guessed the wrong type for a new setting, and only Swift checks types at all.
            if any(each.status == "decodeError" for each in answers) and (
                any(kind.is_guessed for kind in kinds) or (is_odd and self._has_two_workers)
            ):
                answers = (next(each for each in answers if not each.is_ok),) * 2
            judgement = self._pair.judge(entry, answers)
            if is_odd and judgement.outcome.passed:
                judgement.amend(breaches=(), unjudged=())  # A malformed record has no limits to keep.
            outcome = judgement.outcome
            trace = trace_of(answers[-1]) + ([] if outcome.identical else trace_of(answers[0]))
            made = Try(
                Variation(start, edits, bool(editor.beyond_limits(edits)), cost_of(entry)),
                outcome,
                [answer.coverage for answer in answers],
                list(dict.fromkeys([*trace, *outcome.broken_by(1)])),
                judgement.message if outcome.failed else "",
            )
            if follows and (followed := self._follow(entry, outcome)):
                made.followed = followed.outcome
            tries.append((made, answers))
        return tries


def _kind(made: Try) -> Hashable | None:
    return kind_of_difference(made.shown, made.failure)


def _is_refused_by_trio(entry: Input) -> bool:
    function = entry.record.function
    return function in OREF_FUNCTIONS and why_undecodable(function, entry.content) is not None


def serve_tries() -> None:
    """Each of a search's helper processes runs this."""

    def answer(task: Task) -> Reply:
        if isinstance(task, Batch):
            return Reply(runner.run(task))
        if isinstance(task, Settle):
            return Reply([runner.settle(task.variation, task.deadline, follows=task.follows)])
        return Reply(confirmed=runner.confirm(task.variation))

    with closing(TryRunner(read_setup(SearchSetup))) as runner:
        serve(Task, answer)
