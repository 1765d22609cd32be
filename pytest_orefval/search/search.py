"""A search hands out batches of tries, learns from each, and settles and confirms what differed."""

import os
import signal
import threading
import time
from collections import Counter, deque
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import count
from math import ceil
from random import Random

from pytest_orefval.base.helpers import Helpers
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, counted
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.coverage.measure import measure_coverage
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import Ran, spans_of
from pytest_orefval.search.candidates import Candidates, distinct
from pytest_orefval.search.guide import Guide
from pytest_orefval.search.results import Budget, Tries, changes_open_dose
from pytest_orefval.search.runner import serve_tries
from pytest_orefval.search.shares import Shares, usual_cost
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

_FIRST_BATCH, _BATCH, _WALK, _VALIDATOR_BATCH = 3, 12, 28, 48
_SECONDS_TO_SETTLE, _SECONDS_BETWEEN_LINES = 120, 15
_MOST_SECOND_CHANCES, _MOST_FOLLOWED = 4, 40
# It has gone quiet after this much work with nothing new, counted in determinations.
_QUIET, _QUIET_IF_HARMLESS = 4000, 800
# So many batches may go beyond the app's limits: with a finding, without one, and with lines yet to run.
_SHARES_BEYOND_LIMITS = (0.15, 0.3, 0.55)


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
        self._sides, (vocabulary, sites) = sides, read_sources(sides)
        self._may_stop_early = (
            not settings.has_two_implementations and settings.checks["dose-limits"] != "require"
        )
        at_start = measure_coverage(sides, Ran())
        self._is_harmless = not any(file.untested().changes for file in at_start.files.values())
        zones = len({start.record.timezone for each in starts.values() for start in each})
        self._setup = SearchSetup(pair, vocabulary, os.fsencode(settings.corpus_root), zones)
        self._requires_limits = settings.checks["dose-limits"] == "require"
        # Between two revisions, records that show only what both do would bury the differences.
        self._keeps_shared_breaches = self._requires_limits or not (
            settings.has_two_implementations or len({each.content for each in sides.revisions}) > 1
        )
        self._seed, self._rng = seed, Random(f"search {seed}")
        self._guides = {name: Guide(Random(f"guide {seed} {name}"), sites) for name in starts}
        self._candidates = Candidates(sites)
        self._shares = Shares(starts, sites, knows_every_change=not (at_start.why_not or at_start.unmeasured))
        self._work = self._work_at_news = 0.0
        self._news = (0, 0)
        self._followed: Counter[str] = Counter()
        self._with_findings: set[str] = set()
        self._starts_used: Counter[str] = Counter()
        self._second_chances: Counter[str] = Counter()
        self._corpus_starts: set[Start] = set()
        self._has_dose = self._has_failure = False
        self.ran = Ran()
        self.tries = {name: Tries() for name in starts}
        self.confirmed: list[Confirmed] = []
        self.seconds = 0.0
        self.was_interrupted = self.went_quiet = self._is_hurried = False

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
            most_waiting = 1 if number == len(self._starts) else min(256, 5 + number // 8)
            while waiting and (is_over or (number >= len(self._starts) and len(waiting) >= most_waiting)):
                for made in waiting.popleft().result().tries:
                    self._learn(made)
                self.went_quiet = bool(budget.seconds) and not is_over and self._is_quiet()
                has_tried_each = all(each.made for each in self.tries.values())
                is_done = budget.stops_at_first and self._has_failure and has_tried_each
                if self.went_quiet or (is_done and not self._owed_a_chance()):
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

    def _is_quiet(self) -> bool:
        """Say whether every change is tested, and nothing new has come for a while."""
        news, patience = (
            (self._shares.progress, len(self._candidates)),
            _QUIET_IF_HARMLESS if self._is_harmless else _QUIET,
        )
        if news != self._news and not self._is_harmless:
            self._news, self._work_at_news = news, self._work
        if self._work - self._work_at_news < patience or not self._may_stop_early:
            return False
        self._work_at_news += patience / 4  # Measuring takes time too.
        is_compared = all(each.compared for each in self.tries.values())
        return is_compared and measure_coverage(self._sides, self.ran).is_all_tested

    def _owed_a_chance(self) -> list[str]:
        """A function may get few tries, and chance alone must not leave it with only refusals."""
        return [
            name
            for name, tries in self.tries.items()
            if tries.made and not tries.compared and self._second_chances[name] < _MOST_SECOND_CHANCES
        ]

    def _plan(self, number: int, left: int, deadline: float | None) -> Batch:
        if owed := self._owed_a_chance():
            self._second_chances[function := owed[0]] += 1
            starts = self._starts[function]
            start = starts[self._second_chances[function] % len(starts)]
            return Batch(f"{self._seed} {number}", min(left, 2), start, tries_start=True, deadline=deadline)
        function, rng = self._shares.next_function(), self._rng
        guide, weights = self._guides[function], self._shares.weights[function]
        choice, is_batched = guide.choose(weights), any(side.wants_batches for side in self._pair.sides)
        cost = choice.parent.cost if choice.parent else usual_cost(function)
        can_walk = choice.parent and not (is_batched or choice.is_at_threshold) and (cost < 2 or weights)
        walks = bool(can_walk) and rng.random() < min(0.4, 1 / cost)
        size = _WALK if walks else ceil((_VALIDATOR_BATCH if is_batched else _BATCH) / max(1, cost / 3))
        # Until the first answers are in, nothing says which functions are worth a whole batch.
        size = min(
            left,
            size
            if self.tries[function].made or is_batched or not self._starts.keys() - {function}
            else _FIRST_BATCH,
        )
        self._shares.spend(function, size * cost)
        need = (
            0 if not weights else 2 if self._shares.has_unrun_sites else function not in self._with_findings
        )
        starts, used = self._starts[function], self._starts_used[function]
        self._starts_used[function] += not choice.parent
        return Batch(
            f"{self._seed} {number}",
            size,
            choice.parent.start if choice.parent else starts[used % len(starts)],
            choice.parent.edits if choice.parent else None,
            tries_start=not choice.parent and used < len(starts) and starts[used].seed is None,
            walks=walks,
            focus=choice.focus,
            deciding_edits=guide.deciding_edits,
            deadline=deadline,
            aim=choice.aim,
            may_exceed_limits=used > 0 and rng.random() < _SHARES_BEYOND_LIMITS[need],
            follows=function != DOSING_FUNCTION and self._followed[function] < _MOST_FOLLOWED,
        )

    def _learn(self, made: Try) -> None:
        outcome, coverage = made.outcome, [spans_of(each) for each in made.coverage]
        tries = self.tries[outcome.function]
        tries.count(outcome, made.failure)
        if (start := made.variation.start).seed is None and start not in self._corpus_starts:
            self._corpus_starts.add(start)
            tries.corpus_starts += 1
        self._work += min(made.variation.cost, usual_cost(outcome.function))
        if "ok" in outcome.statuses:
            self.ran.absorb(self._shares.learn(outcome.function, coverage, differs=outcome.differs))
        self._guides[outcome.function].learn(made, coverage)
        if outcome.passed and not (self._keeps_shared_breaches or outcome.newly_broken):
            return
        is_new = self._candidates.add(made, coverage)
        self._has_failure |= is_new and (self._requires_limits or not outcome.passed)
        if outcome.differs and not made.variation.is_beyond_limits:
            self._with_findings.add(outcome.function)
        self._followed[outcome.function] += (
            0 if not made.followed else 4 if made.shown is made.followed else 1
        )
        if is_new and changes_open_dose(made.shown) and not self._has_dose:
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
            for n, future in enumerate(
                [
                    jobs.submit(Settle(each.variation, deadline, each.shown is each.followed))
                    for each in unsettled
                ]
            ):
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
