"""Asking revisions about one record again and again, and telling how two of their answers differ."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import first_of
from pytest_orefval.compare.accept import Rule, lies_under
from pytest_orefval.compare.judgement import Judgement, Outcome, judge_input
from pytest_orefval.compare.masks import Declared, masks_in_force
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.replayer import Replayer, Running

STATUS = "status"
"""In place of a key, when a side fails."""


def failure_of(answer: Answer) -> str | None:
    """Its status and type, without the message."""
    return None if answer.is_ok else answer.describe().partition(":")[0]


@dataclass(frozen=True)
class RecordQuery:
    entry: Input
    timeout: float
    rules: Sequence[Rule]
    only_keys: Collection[str]
    """If there are any, only they count, with what lies under or around them."""
    masks: Declared = field(default_factory=dict)

    def with_masks_of(self, sides: Sequence[Side]) -> "RecordQuery":
        return replace(self, masks=masks_in_force(sides))

    def ask(self, sides: Sequence[Side], running: Running | None = None) -> tuple[Answer, ...]:
        """In workers that have answered nothing yet."""
        with Replayer(sides, self.timeout, running=running) as replayer:
            return replayer.replay([self.entry])[0]

    def ask_twice(self, sides: Sequence[Side], running: Running | None = None) -> tuple[Answer, ...]:
        """A key that never repeats would put the blame on any commit, and survive any cut."""
        answers = self.ask(sides, running)
        for side, first, second in zip(sides, answers, self.ask(sides), strict=True):
            if keys := self.changes(first, second):
                raise OrefvalError(
                    f"undeclared nondeterminism: {first_of(keys, 5)} differs between two runs of "
                    f"{side.label}. Declare it in the worker's nondeterministicKeys, or name the keys that "
                    "matter with --key."
                )
        return answers

    def judge(self, a: Answer, b: Answer) -> Judgement:
        return judge_input(self.entry, (a, b), self.masks, self.rules)

    def keys_that_count(self, outcome: Outcome) -> list[str]:
        return [
            key
            for key in outcome.open_keys
            if not self.only_keys or any(_overlap(key, each) for each in self.only_keys)
        ]

    def changes(self, a: Answer, b: Answer) -> list[str]:
        """The keys that differ, or `STATUS`. Two failures of one type are the same result."""
        outcome = self.judge(a, b).outcome
        if not outcome.failed:
            return self.keys_that_count(outcome)
        return [STATUS] if not outcome.passed and (a.is_ok or failure_of(a) != failure_of(b)) else []

    def require_change(self, sides: Sequence[Side], a: Answer, b: Answer, task: str) -> list[str]:
        if keys := self.changes(a, b):
            return keys
        if not a.is_ok:
            raise OrefvalError(
                f"both sides fail on this record, so there is nothing to {task}.\n"
                f"{sides[0].label}: {a.describe()}"
            )
        others = self.judge(a, b).outcome.keys
        but = f" They differ only in keys that do not count: {first_of(others, 10)}." if others else ""
        raise OrefvalError(
            f"{sides[0].label} and {sides[1].label} agree on this record, so there is nothing to {task}.{but}"
        )


def _overlap(one: str, other: str) -> bool:
    return lies_under(one, other) or lies_under(other, one)
