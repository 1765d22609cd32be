"""A search hands out batches of tries, learns from each, and settles and confirms what differed."""

import os
import signal
import threading
import time
from collections import Counter, deque
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import count
from random import Random

from pytest_orefval.base.helpers import Helpers
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, counted
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import CoveredSpans, spans_of
from pytest_orefval.search.candidates import Candidates, distinct
from pytest_orefval.search.guide import Guide
from pytest_orefval.search.results import Budget, Tries, changes_open_dose
from pytest_orefval.search.runner import serve_tries
from pytest_orefval.search.sources import read_sources
from pytest_orefval.search.tasks import (
    Batch,
    Confirm,
    Confirmed,
    Reply,
    SearchSetup,
    Settle,
    Start,
    Try,
)

# For each function: its share of the time, and what a try costs in determinations. They are fixed, since
# measured ones would make the findings depend on the machine.
_SHARES = {
    DOSING_FUNCTION: (14, 1),
    "iob": (1, 12),
    "meal": (1, 12),
    "autosens": (1, 30),
    "makeProfile": (0.4, 0.7),
}
_OF_ANOTHER_FUNCTION = (1, 1)
_TIMES_THE_SHARE_IF_CHANGED, _MOST_SHARE_IF_UNCHANGED = 5, 2
_BATCH, _WALK, _VALIDATOR_BATCH = 12, 28, 48
_SECONDS_TO_SETTLE, _SECONDS_BETWEEN_LINES = 120, 15
_MOST_SECOND_CHANCES = 4


class Search:
    def __init__(
        self,
        sides: Sides,
        pair: PairSetup,
        starts: dict[str, list[Start]],
        settings: Settings,
        seed: int,
        announce: Announce,
    ) -> None:
        self._pair, self._starts, self._announce = pair, starts, announce
        vocabulary, changed_ranges = read_sources(sides)
        zones = len({start.record.timezone for each in starts.values() for start in each})
        self._setup = SearchSetup(pair, vocabulary, os.fsencode(settings.corpus_root), zones)
        self._requires_limits = settings.checks["dose-limits"] == "require"
        # Between two revisions, records that show only what both do would bury the differences.
        self._keeps_shared_breaches = self._requires_limits or not (
            settings.has_two_implementations or len({each.content for each in sides.revisions}) > 1
        )
        self._seed, self._rng = seed, Random(f"search {seed}")
        self._guides = {name: Guide(Random(f"guide {seed} {name}"), changed_ranges) for name in starts}
        self._candidates = Candidates(changed_ranges)
        self._spent = dict.fromkeys(starts, 0.0)
        self._starts_used: Counter[str] = Counter()
        self._second_chances: Counter[str] = Counter()
        self._corpus_starts: set[Start] = set()
        self._has_dose = self._has_failure = False
        self.covered_by_side = [CoveredSpans() for _ in pair.sides]
        self.tries = {name: Tries() for name in starts}
        self.confirmed: list[Confirmed] = []
        self.seconds = 0.0
        self.was_interrupted = self._is_hurried = False

    def run(self, budget: Budget, job_count: int) -> None:
        """Ctrl-C or SIGTERM ends the tries, and what they found is still confirmed."""
        jobs, started = Helpers(serve_tries, self._setup, Reply, job_count), time.monotonic()
        with ExitStack() as held:
            held.callback(jobs.stop)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGTERM, signal.SIGHUP):
                    if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                        held.callback(signal.signal, number, signal.signal(number, self._hurry))
            try:
                self._explore(jobs, budget)
            except KeyboardInterrupt:
                self._interrupted(jobs)
            finally:
                self.seconds = round(time.monotonic() - started, 1)
            self._settle_and_confirm(jobs)

    @property
    def _tries_made(self) -> int:
        return sum(each.made for each in self.tries.values())

    def _hurry(self, *_: object) -> None:
        """Whoever sent the signal will not wait long, and may send it more than once."""
        if not self._is_hurried:
            self._is_hurried = True
            raise KeyboardInterrupt

    def _explore(self, jobs: Helpers[Reply], budget: Budget) -> None:
        end = time.time() + budget.seconds if budget.seconds else None
        left, shown = budget.tries or 10**12, time.monotonic()
        waiting: deque[Future[Reply]] = deque()
        for number in count():
            # However short the time, each function gets its first batch.
            deadline = end if number >= len(self._starts) else None
            is_over = not left or time.time() >= (deadline or float("inf"))
            # A batch is planned from all but the latest few, whatever the number of jobs, so that the
            # findings do not depend on it.
            while waiting and (is_over or len(waiting) >= min(256, 8 + number // 8)):
                for made in waiting.popleft().result().tries:
                    self._learn(made)
                if budget.stops_at_first and self._has_failure:
                    for future in waiting:
                        future.cancel()
                    return
            if is_over:
                return
            batch = self._plan(number, left, deadline)
            left -= batch.size
            waiting.append(jobs.submit(batch))
            if time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
                shown, kinds = time.monotonic(), counted(len(self._candidates), "kind")
                self._announce(f"{self._tries_made:,} tries, {kinds} of difference")

    def _plan(self, number: int, left: int, deadline: float | None) -> Batch:
        function = min(self._spent, key=self._spent.__getitem__)
        for name, tries in self.tries.items():
            # A slow function gets few tries, and chance alone must not leave it with only refusals.
            if tries.made and not tries.compared and self._second_chances[name] < _MOST_SECOND_CHANCES:
                function = name
                self._second_chances[name] += 1
                break
        guide, (share, cost) = self._guides[function], _SHARES.get(function, _OF_ANOTHER_FUNCTION)
        choice = guide.choose()
        if function != DOSING_FUNCTION and guide.runs_changed_lines:
            share *= _TIMES_THE_SHARE_IF_CHANGED
        elif not guide.runs_changed_lines and any(each.runs_changed_lines for each in self._guides.values()):
            share = min(share, _MOST_SHARE_IF_UNCHANGED)
        is_batched = any(side.wants_batches for side in self._pair.sides)
        walks = bool(
            choice
            and not (is_batched or choice.is_at_threshold)
            and (cost <= 1 or guide.runs_changed_lines)
            and self._rng.random() < 0.4
        )
        size = (
            _WALK if walks else max(2, round((_VALIDATOR_BATCH if is_batched else _BATCH) / max(1, cost / 3)))
        )
        size, seed = min(size, left), f"{self._seed} {number}"
        self._spent[function] += size * cost / share
        if choice:
            return Batch(
                seed,
                size,
                choice.parent.start,
                choice.parent.edits,
                False,
                walks,
                choice.focus,
                guide.deciding_edits,
                deadline,
            )
        starts, used = self._starts[function], self._starts_used[function]
        self._starts_used[function] += 1
        return Batch(
            seed, size, starts[used % len(starts)], tries_start=used < len(starts), deadline=deadline
        )

    def _learn(self, made: Try) -> None:
        outcome, coverage = made.outcome, [spans_of(each) for each in made.coverage]
        tries = self.tries[outcome.function]
        tries.count(outcome, made.failure)
        if (start := made.variation.start).seed is None and start not in self._corpus_starts:
            self._corpus_starts.add(start)
            tries.corpus_starts += 1
        if not outcome.failed:
            for covered, spans in zip(self.covered_by_side, coverage, strict=True):
                covered.add(spans)
        self._guides[outcome.function].learn(made, coverage)
        if outcome.passed and not (self._keeps_shared_breaches or outcome.newly_broken):
            return
        is_new = self._candidates.add(made, coverage)
        self._has_failure |= is_new and (self._requires_limits or not outcome.passed)
        if is_new and changes_open_dose(outcome) and not self._has_dose:
            self._has_dose = True
            self._announce(f"try {self._tries_made:,} changes a dose. Going on: Ctrl-C keeps what was found")

    def _settle_and_confirm(self, jobs: Helpers[Reply]) -> None:
        tries = self._candidates.tries()
        if not tries:
            return
        self._announce(f"taking needless edits out of {counted(len(tries), 'record')}, and confirming them")
        try:
            deadline = time.time() + _SECONDS_TO_SETTLE
            unsettled = [] if self._is_hurried else tries
            for n, future in enumerate([jobs.submit(Settle(each.variation, deadline)) for each in unsettled]):
                (tries[n],) = future.result().tries
        except KeyboardInterrupt:
            self._interrupted(jobs)
        left = deque(distinct(tries))
        with suppress(KeyboardInterrupt):
            try:
                self._confirm(jobs, left)
            except KeyboardInterrupt:
                if self.was_interrupted:
                    raise
                self._interrupted(jobs)
                self._confirm(jobs, left)

    def _confirm(self, jobs: Helpers[Reply], left: deque[Try]) -> None:
        for future in [jobs.submit(Confirm(each.variation)) for each in left]:
            confirmed, start = future.result().confirmed, left.popleft().variation.start
            if confirmed is None:
                self.tries[start.record.function].unconfirmed += 1
            else:
                self.confirmed.append(confirmed)

    def _interrupted(self, jobs: Helpers[Reply]) -> None:
        self.was_interrupted = True
        jobs.stop()
