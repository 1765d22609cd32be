"""Finding the commit that changes a record's result."""

from dataclasses import replace
from typing import NamedTuple

from pytest_orefval.errors import OrefvalError
from pytest_orefval.revisions.history import fork_point, line_of_descent, parents
from pytest_orefval.revisions.resolve import Resolver
from pytest_orefval.revisions.revision import RevisionSpec
from pytest_orefval.session.one_record.probes import Probe, Reply
from pytest_orefval.session.sides import Announce, Sides
from pytest_orefval.settings import Settings
from pytest_orefval.text import counted, shorten


class Culprit(NamedTuple):
    before: str
    """The last commit seen with the old result."""
    suspects: list[str]
    """The last has the new result. Any before it could not be tested."""


class Bisection:
    """Whatever it names, it has seen the old result just before and the new one just after."""

    def __init__(self, settings: Settings, probe: Probe, announce: Announce) -> None:
        if other := next((spec for spec in settings.revisions if not spec.is_git), None):
            raise OrefvalError(f"bisect walks a git history, and {other.text} has none. Name two commits.")
        self._settings, self._probe, self._announce = settings, probe, announce
        self.repository = Resolver(settings.repo, settings.project).repository()
        self.replies: dict[str, Reply] = {}
        self.untestable: dict[str, str] = {}
        """With the reason."""
        self.notes: list[str] = []
        self._needs_answers = False

    def run(self) -> Culprit:
        sides = Sides(self._settings)
        a, b = (revision.commit for revision in sides.revisions)
        started = sides.start(self._probe.given.record.timezone, self._announce)
        at_a, at_b = map(self._probe.ask_twice, started)
        self._probe.require_change(at_a, at_b, "bisect")
        self.replies.update({a: at_a, b: at_b})
        # If both ends answer, a commit that fails is a broken step between them, and not the change.
        self._needs_answers = at_a.is_ok and at_b.is_ok
        old, new = self._ends(a, b)
        return self._search(old, new)

    def _ends(self, a: str, b: str) -> tuple[str, str]:
        """An ancestor and its descendant, with different results."""
        fork = fork_point(self.repository, a, b)
        if fork is None:
            raise OrefvalError(
                "A and B have no ancestor in common. In a shallow clone, run `git fetch --unshallow`."
            )
        if fork == a:
            return a, b
        if not self._test(fork):
            raise OrefvalError(
                f"A and B parted at {fork[:12]}, which cannot be tested: {self.untestable[fork]}\n"
                "For A, name an ancestor of B that builds."
            )
        if not self._differ(fork, b):
            self.notes.append(f"The change is in A's history: B has the result that both had at {fork[:12]}.")
            return fork, a
        if self._differ(fork, a):
            self.notes.append(
                f"A and B parted at {fork[:12]}, and both have changed the result since. This is B's change; "
                f"bisect {fork[:12]} against A for the other."
            )
        return fork, b

    def _search(self, old: str, new: str) -> Culprit:
        line = line_of_descent(self.repository, old, new)
        low, high = 0, len(line) - 1
        while untried := [n for n in range(low + 1, high) if line[n] not in self.untestable]:
            middle = self._next_to_try(line, low, high, untried)
            commit = line[middle]
            if not self._test(commit):
                continue
            is_changed = self._differ(old, commit)
            low, high = (low, middle) if is_changed else (middle, high)
            left = counted(high - low, "suspect")
            self._announce(f"{commit[:12]}: {'changed' if is_changed else 'as before'}; {left} left")
        culprit = Culprit(line[low], line[low + 1 : high + 1])
        return culprit if len(culprit.suspects) > 1 else self._within_merge(culprit)

    def _next_to_try(self, line: list[str], low: int, high: int, untried: list[int]) -> int:
        """The farthest from any that was tried: the middle, or a leap past those that do not build."""
        tried = [low, high, *(n for n in range(low, high) if line[n] in self.untestable)]
        return max(untried, key=lambda n: min(abs(n - each) for each in tried))

    def _within_merge(self, culprit: Culprit) -> Culprit:
        """Go on in the branch that a merge brought the change from, if it did."""
        before, (commit,) = culprit
        for other in (parent for parent in parents(self.repository, commit) if parent != before):
            fork = fork_point(self.repository, before, other)
            if fork is None or not (self._test(other) and self._test(fork)):
                self.notes.append(f"It merges {other[:12]}, whose branch could not be searched.")
            elif self._differ(before, other) and self._differ(fork, other):
                self.notes.append(f"The merge {commit[:12]} brought it in.")
                return self._search(fork, other)
        return culprit

    def _differ(self, one: str, other: str) -> bool:
        return bool(self._probe.changes(self.replies[one], self.replies[other]))

    def _test(self, commit: str) -> bool:
        """Whether it has a result."""
        if commit not in self.replies and commit not in self.untestable:
            settings = replace(self._settings, revisions=(RevisionSpec(commit, self._settings.project),))
            try:
                (side,) = Sides(settings).start(self._probe.given.record.timezone, self._announce)
                reply = self._probe.ask_twice(side)
                if self._needs_answers and not reply.is_ok:
                    raise OrefvalError(f"it fails on the record. {reply.describe()}")
                self.replies[commit] = reply
            except OrefvalError as error:
                self.untestable[commit] = shorten(
                    str(error).splitlines()[0].replace(commit, commit[:12]), 300
                )
                self._announce(f"{commit[:12]}: stepped over: {self.untestable[commit]}")
        return commit in self.replies
