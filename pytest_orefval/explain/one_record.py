"""`bisect` and `minimize` ask revisions about one record again and again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import first_of
from pytest_orefval.compare.accept import Rule, lies_under
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.masks import Declared, masks_in_force
from pytest_orefval.compare.repeatability import STATUS, failure_of, varying_keys
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.replayer import Replayer, Running


@dataclass(frozen=True)
class RecordQuery:
    entry: Input
    timeout: float
    rules: Sequence[Rule]
    only_keys: Collection[str]
    """If there are any, only they count, with what lies under or around them."""
    judged_as: Sequence[Side] = ()
    """The masks of these sides are in force."""

    @property
    def masks(self) -> Declared:
        return masks_in_force(self.judged_as)

    def with_masks_of(self, sides: Sequence[Side]) -> "RecordQuery":
        return replace(self, judged_as=sides)

    def ask(self, sides: Sequence[Side], running: Running | None = None) -> tuple[Answer, ...]:
        """Ask workers that have answered nothing yet."""
        with Replayer(sides, self.timeout, running=running) as replayer:
            return replayer.replay([self.entry])[0]

    def ask_twice(self, sides: Sequence[Side], running: Running | None = None) -> tuple[Answer, ...]:
        """A key that never repeats would put the blame on any commit, and survive any cut."""
        answers = self.ask(sides, running)
        for side, first, second in zip(sides, answers, self.ask(sides), strict=True):
            if keys := self._counting(varying_keys(side, self.entry.record, first, second, self.rules)):
                raise OrefvalError(
                    f"undeclared nondeterminism: {first_of(keys, 5)} differs between two runs of "
                    f"{side.label}. Declare it in the worker's nondeterministicKeys, or name the keys that "
                    "matter with --key."
                )
        return answers

    def judge(self, a: Answer, b: Answer) -> Judgement:
        return PairSetup([*self.judged_as], self.timeout, [*self.rules]).judge(self.entry, (a, b))

    def keys_that_count(self, outcome: Outcome) -> list[str]:
        return self._counting(outcome.open_keys)

    def _counting(self, keys: Sequence[str]) -> list[str]:
        return [
            key
            for key in keys
            if key == STATUS or not self.only_keys or any(_overlap(key, each) for each in self.only_keys)
        ]

    def changes(self, a: Answer, b: Answer) -> list[str]:
        """Return the keys that differ, or `STATUS`. Two failures of one type are the same result."""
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
