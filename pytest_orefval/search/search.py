"""The course of a search: hand out batches of tries, learn from each, settle and confirm what differed."""

import os
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, counted
from pytest_orefval.compare.dose import masked_dose_keys
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import CoveredSpans, spans_of
from pytest_orefval.search.candidates import Candidates, distinct
from pytest_orefval.search.found_folder import write_found
from pytest_orefval.search.guide import Guide
from pytest_orefval.search.jobs import Jobs
from pytest_orefval.search.results import Finding, SearchResult, Tries
from pytest_orefval.search.sources import read_sources
from pytest_orefval.search.tasks import (
    Batch,
    Confirm,
    Reply,
    SearchSetup,
    Settle,
    Start,
    Try,
)
from pytest_orefval.search.traces import changes_dose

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


@dataclass(frozen=True)
class Budget:
    seconds: float | None = None
    tries: int | None = None
    stops_at_first: bool = False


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
        self._setup = SearchSetup(
            pair, vocabulary, os.fsencode(settings.corpus_root), zones, settings.dose_limits != "off"
        )
        is_required = settings.dose_limits == "require"
        # Between two revisions, records that show only what both do would bury the differences.
        self._keeps_shared_breaches = is_required or not (
            settings.has_two_implementations or len({each.content for each in sides.revisions}) > 1
        )
        self._rng = Random(f"search {seed}")
        self._guides = {name: Guide(Random(f"guide {seed} {name}"), changed_ranges) for name in starts}
        self._candidates = Candidates(changed_ranges)
        self._spent = dict.fromkeys(starts, 0.0)
        self._starts_used: Counter[str] = Counter()
        self._corpus_starts: set[Start] = set()
        self._has_dose = self._has_failure = False
        self.covered_by_side = [CoveredSpans() for _ in pair.sides]
        self.searched = SearchResult(seed, {name: Tries() for name in starts}, requires_limits=is_required)

    def run(self, budget: Budget, job_count: int, folder: Path, *, needs_each: bool) -> SearchResult:
        """Writes the findings to `folder`. With `needs_each`, a function that was not compared is no pass."""
        jobs, started = Jobs(self._setup, job_count), time.monotonic()
        found: list[tuple[Finding, bytes]] = []
        try:
            try:
                self._explore(jobs, budget)
            except KeyboardInterrupt:
                self._interrupted(jobs)
            finally:
                self.searched.seconds = round(time.monotonic() - started, 1)
            self._settle_and_confirm(jobs, found)
        finally:
            jobs.stop()
            self.searched.found = write_found(folder, found)
        self.searched.shortfalls = list(self._shortfalls(needs_each))
        return self.searched

    def _explore(self, jobs: Jobs, budget: Budget) -> None:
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
                self._announce(f"{self.searched.tries_made:,} tries, {kinds} of difference")

    def _plan(self, number: int, left: int, deadline: float | None) -> Batch:
        function = min(self._spent, key=self._spent.__getitem__)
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
        size, seed = min(size, left), f"{self.searched.seed} {number}"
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
        tries = self.searched.tries[outcome.function]
        tries.made += 1
        tries.compared += not outcome.failed
        tries.accepted += outcome.accepted
        if (start := made.variation.start).seed is None and start not in self._corpus_starts:
            self._corpus_starts.add(start)
            tries.corpus_starts += 1
        if "ok" not in outcome.statuses:
            tries.both_failed += 1
            tries.failure = tries.failure or made.failure
        if not outcome.failed:
            for covered, spans in zip(self.covered_by_side, coverage, strict=True):
                covered.add(spans)
        self._guides[outcome.function].learn(made, coverage)
        for limit in outcome.broken_by(1):
            tries.breaches[limit] = tries.breaches.get(limit, 0) + 1
        if outcome.passed and not self._keeps_shared_breaches:
            return
        is_new = self._candidates.add(made, coverage)
        self._has_failure |= is_new and (self.searched.requires_limits or not outcome.passed)
        if is_new and changes_dose(outcome) and not self._has_dose:
            self._has_dose = True
            self._announce(
                f"try {self.searched.tries_made:,} changes a dose. Going on: Ctrl-C keeps what was found"
            )

    def _settle_and_confirm(self, jobs: Jobs, found: list[tuple[Finding, bytes]]) -> None:
        tries = self._candidates.tries()
        if not tries:
            return
        self._announce(f"taking needless edits out of {counted(len(tries), 'record')}, and confirming them")
        try:
            deadline = time.time() + _SECONDS_TO_SETTLE
            for n, future in enumerate([jobs.submit(Settle(each.variation, deadline)) for each in tries]):
                (tries[n],) = future.result().tries
        except KeyboardInterrupt:
            self._interrupted(jobs)
        left = deque(distinct(tries))
        with suppress(KeyboardInterrupt):
            try:
                self._confirm(jobs, left, found)
            except KeyboardInterrupt:
                if self.searched.was_interrupted:
                    raise
                self._interrupted(jobs)
                self._confirm(jobs, left, found)

    def _confirm(self, jobs: Jobs, left: deque[Try], found: list[tuple[Finding, bytes]]) -> None:
        for future in [jobs.submit(Confirm(each.variation)) for each in left]:
            confirmed, start = future.result().confirmed, left.popleft().variation.start
            if confirmed is None:
                self.searched.tries[start.record.function].unconfirmed += 1
            else:
                finding = Finding(
                    confirmed.outcome,
                    start.record.path,
                    confirmed.words,
                    confirmed.beyond_limits,
                    confirmed.failure,
                )
                found.append((finding, confirmed.content))

    def _interrupted(self, jobs: Jobs) -> None:
        self.searched.was_interrupted = True
        jobs.stop()

    def _shortfalls(self, needs_each: bool) -> Iterator[str]:
        tries = self.searched.tries
        if self.searched.was_interrupted:
            yield "The search was interrupted."
        idle = [name for name, each in tries.items() if not each.compared]
        if len(idle) == len(tries) or (idle and needs_each):
            yield f"No try of {', '.join(idle)} got an answer from both sides."
        if any(each.unconfirmed for each in tries.values()):
            yield (
                "Some tries differed, but not again in new workers: a worker keeps state from one record to "
                "the next, or has a nondeterministic key that it does not declare."
            )
        hidden = masked_dose_keys(masks_in_force(self._pair.sides).get(DOSING_FUNCTION, ()))
        if hidden and DOSING_FUNCTION in tries:
            yield f"The dose was not compared in full: a mask hides {' and '.join(hidden)}."
