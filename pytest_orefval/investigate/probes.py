"""Asking a revision about one record again and again, and telling how two of its answers differ."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import first_of
from pytest_orefval.compare import masks
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Judgement, Said, judge
from pytest_orefval.replay.engine import Answer, Input, Side
from pytest_orefval.replay.replayer import ask_new_worker
from pytest_orefval.replay.sides import Announce, Sides
from pytest_orefval.report.examples import describe_answer
from pytest_orefval.verdict.result import Outcome

STATUS = "status"
"""In place of a key, when a side fails."""


class Reply(NamedTuple):
    side: Side
    answer: Answer

    @property
    def is_ok(self) -> bool:
        return self.answer.status == "ok"

    @property
    def said(self) -> Said:
        return Said(self.answer.status, self.answer.body)

    @property
    def failure(self) -> str | None:
        """Its status and type, without the message."""
        return None if self.is_ok else describe_answer(*self.said).partition(":")[0]

    def describe(self) -> str:
        return f"{self.side.label}: {describe_answer(*self.said)}"


@dataclass(frozen=True)
class Probe:
    given: Input
    timeout: float
    rules: Sequence[Rule]
    only_keys: Collection[str]
    """If there are any, only they count, with what lies under or around them."""
    masked: Collection[str] = ()

    def start(self, sides: Sides, announce: Announce) -> tuple["Probe", Reply, Reply]:
        """Build A and B. Returns a probe with their masks, and their replies."""
        record = self.given.record
        a, b = sides.start(record.timezone, announce)
        in_force = masks.in_force(a.nondeterministic_keys, b.nondeterministic_keys)
        probe = replace(self, masked=in_force.get(record.function, []))
        return probe, probe.ask_twice(a), probe.ask_twice(b)

    def ask(self, side: Side) -> Reply:
        return Reply(side, ask_new_worker(side, self.given.record.timezone, self.given, self.timeout))

    def ask_twice(self, side: Side) -> Reply:
        """A key that never repeats would put the blame on any commit, and survive any cut."""
        first, second = self.ask(side), self.ask(side)
        if keys := self.changes(first, second):
            raise OrefvalError(
                f"undeclared nondeterminism: {first_of(keys, 5)} differs between two runs of {side.label}. "
                "Declare it in the worker's nondeterministicKeys, or name the keys that matter with --key."
            )
        return first

    def judge(self, a: Reply, b: Reply) -> Judgement:
        record, both = self.given.record, [a.said, b.said]
        return judge(record.path, record.function, record.timezone, both, self.masked, rules=self.rules)

    def keys_that_count(self, outcome: Outcome) -> list[str]:
        return [
            key
            for key in outcome.open_keys
            if not self.only_keys or any(_overlap(key, each) for each in self.only_keys)
        ]

    def changes(self, a: Reply, b: Reply) -> list[str]:
        """The keys that differ, or `STATUS`. Two failures of one type are the same result."""
        outcome = self.judge(a, b).outcome
        if not outcome.failed:
            return self.keys_that_count(outcome)
        return [STATUS] if a.is_ok or a.failure != b.failure else []

    def require_change(self, a: Reply, b: Reply, task: str) -> list[str]:
        if keys := self.changes(a, b):
            return keys
        if not a.is_ok:
            raise OrefvalError(
                f"both sides fail on this record, so there is nothing to {task}.\n{a.describe()}"
            )
        others = self.judge(a, b).outcome.keys
        but = f" They differ only in keys that do not count: {first_of(others, 10)}." if others else ""
        raise OrefvalError(
            f"{a.side.label} and {b.side.label} agree on this record, so there is nothing to {task}.{but}"
        )


def _overlap(one: str, other: str) -> bool:
    outer, inner = sorted((one, other), key=len)
    return inner == outer or inner.startswith((f"{outer}.", f"{outer}["))
