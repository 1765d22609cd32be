"""This module finds the commit that changes a record's result."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import RevisionSpec, Settings
from pytest_orefval.base.text import Announce, counted, first_of, shorten
from pytest_orefval.compare.repeatability import STATUS, failure_of
from pytest_orefval.explain.one_record import RecordQuery
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.revisions.git import Repository

_MOST_STEPS_FROM_A_FORK = 8

IsNew = Callable[[str], bool]
"""It tells whether a tested commit has the change."""


class Culprit(NamedTuple):
    before: str
    """This is the last commit seen with the old result."""
    suspects: list[str]
    """The last has the new result. Any before it could not be tested."""


class Bisection:
    """Whatever it names, it has seen the old result just before and the new one just after."""

    def __init__(self, settings: Settings, query: RecordQuery, announce: Announce) -> None:
        if other := next((spec for spec in settings.revisions if not spec.is_git), None):
            raise OrefvalError(f"bisect walks a git history, and {other.text} has none. Name two commits.")
        self._settings, self._announce = settings, announce
        self.repository = Repository.of(settings)
        with closing(Sides(settings)) as sides:
            self._a, self._b = (revision.commit for revision in sides.revisions)
            started = sides.start(query.entry.record.timezone, announce, samples=[query.entry])
            query = query.with_masks_of(started)
            at_a, at_b = query.ask_twice(started, sides.running)
        # Only what differs between A and B counts, so a change that was undone for good takes no blame.
        self.query = replace(query, only_keys=query.require_change(started, at_a, at_b, "bisect"))
        self.answers = {self._a: at_a, self._b: at_b}
        self.untestable: dict[str, str] = {}
        """Each commit has its reason."""
        self.notes: list[str] = []

    def run(self) -> Culprit:
        a, b = self._a, self._b
        fork = self.repository.fork_point(a, b)
        if fork is None:
            raise OrefvalError(
                "A and B have no ancestor in common. In a shallow clone, run `git fetch --unshallow`."
            )
        start = self._first_testable(fork, b)
        if start is not None and not self._changes(a, start):
            return self._search_up_to_b(start, a)
        if start != fork:
            raise OrefvalError(
                f"A and B parted at {fork[:12]}, which cannot be tested, and the change may lie near it: "
                f"{self.untestable[fork]}\nFor A, name an older ancestor of B that builds."
            )
        if not self._changes(fork, b):
            self.notes.append(f"The change is in A's history: B has the result that both had at {fork[:12]}.")
            return self._search(self.repository.line_of_descent(fork, a), lambda c: bool(self._changes(c, b)))
        self.notes.append(
            f"A and B parted at {fork[:12]}, and both have changed the result since. This is B's change; "
            f"bisect {fork[:12]} against A for the other."
        )
        return self._search_up_to_b(fork, fork)

    def _search_up_to_b(self, start: str, baseline: str) -> Culprit:
        line = self.repository.line_of_descent(start, self._b)
        culprit = self._search(line, lambda commit: bool(self._changes(baseline, commit)))
        last = culprit.suspects[-1]
        if rest := self._changes(last, self._b):
            self.notes.append(
                f"It is not the only change: bisect {last[:12]} against B for {first_of(rest, 6)}."
            )
        return culprit

    def _search(self, line: list[str], is_new: IsNew) -> Culprit:
        """The line starts without the change and ends with it."""
        low, high = 0, len(line) - 1
        while untried := [n for n in range(low + 1, high) if line[n] not in self.untestable]:
            # The farthest from any that was tried: the middle, or a leap past those that do not build.
            tried = [low, high, *(n for n in range(low, high) if line[n] in self.untestable)]
            middle = max(untried, key=lambda n: min(abs(n - each) for each in tried))
            if self._test(commit := line[middle]):
                low, high = (low, middle) if is_new(commit) else (middle, high)
                state = "changed" if high == middle else "as before"
                self._announce(f"{commit[:12]}: {state}; {counted(high - low, 'suspect')} left")
        culprit = Culprit(line[low], line[low + 1 : high + 1])
        return culprit if len(culprit.suspects) > 1 else self._within_merge(culprit, is_new)

    def _within_merge(self, culprit: Culprit, is_new: IsNew) -> Culprit:
        """Go on in the branch that a merge brought the change from, if it did."""
        before, (merge,) = culprit
        for other in (parent for parent in self.repository.parents(merge) if parent != before):
            if self._test(other) and not is_new(other):
                continue
            fork = self.repository.fork_point(before, other)
            start = fork and self._first_testable(fork, other)
            if start and not is_new(start):
                found = self._search([*self.repository.line_of_descent(start, other), merge], is_new)
            elif start and other in self.answers and self._changes(start, other):
                found = self._search_from(start, other)
            else:
                self.notes.append(f"It merges {other[:12]}, and the change may be older: bisect that branch.")
                continue
            if merge not in found.suspects:
                self.notes.append(f"The merge {merge[:12]} brought it in.")
            return found
        return culprit

    def _search_from(self, start: str, end: str) -> Culprit:
        """A branch may be so old that it began with yet another result."""
        line = self.repository.line_of_descent(start, end)
        return self._search(line, lambda commit: bool(self._changes(start, commit)))

    def _first_testable(self, ancestor: str, commit: str) -> str | None:
        line = self.repository.line_of_descent(ancestor, commit)
        return next(filter(self._test, line[:_MOST_STEPS_FROM_A_FORK]), None)

    def _changes(self, one: str, other: str) -> list[str]:
        return self.query.changes(self.answers[one], self.answers[other])

    def _test(self, commit: str) -> bool:
        """Return whether the commit has a result."""
        if commit not in self.answers and commit not in self.untestable:
            settings = replace(self._settings, revisions=(RevisionSpec(commit, self._settings.project),))
            try:
                with closing(Sides(settings)) as sides:
                    started = sides.start(self.query.entry.record.timezone, self._announce)
                    (answer,) = self.query.ask_twice(started, sides.running)
                if self._is_broken(answer):
                    raise OrefvalError(f"it fails on the record, unlike A and B. {answer.describe()}")
                self.answers[commit] = answer
            except OrefvalError as error:
                self.untestable[commit] = shorten(
                    str(error).splitlines()[0].replace(commit, commit[:12]), 300
                )
                self._announce(f"{commit[:12]}: stepped over: {self.untestable[commit]}")
        return commit in self.answers

    def _is_broken(self, answer: Answer) -> bool:
        """A failure that neither end has is a broken step between them, and not the change."""
        at_a, at_b = self.answers[self._a], self.answers[self._b]
        if STATUS in self.query.only_keys:
            return failure_of(answer) not in map(failure_of, (at_a, at_b))
        return STATUS in self.query.changes(at_a, answer)
