"""How the two sides fared with one invariant on one record."""

from typing import Literal

import msgspec

from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.oref.record import item_key
from pytest_orefval.replay.answer import Source

MEANINGS = dict(
    zip(
        INVARIANTS,
        (
            "a schedule entry that repeats the rate before it must change nothing",
            "one temp basal must give what two halves of it give",
            "bolus and net basal insulin must be what the history and the schedule add up to",
            "one more bolus must not lower insulin on board",
        ),
        strict=True,
    )
)


class CannotJudgeError(Exception):
    """The message is the cause. It quotes nothing of the record, and so is fit for the public."""


class Standing(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One side's."""

    state: Literal["kept", "broken", "not judged"]
    detail: str = ""
    """For a breach, the expected and actual values, which are health data. Else why it was not judged."""
    error: float = 0.0
    """How far a breach is from what was expected, in U."""

    @property
    def is_broken(self) -> bool:
        return self.state == "broken"

    @property
    def is_judged(self) -> bool:
        return self.state != "not judged"


class InvariantOutcome(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    timezone: str
    invariant: str
    a: Standing
    b: Standing
    sources: tuple[Source, ...] = ()
    seconds: float = 0.0

    @property
    def key(self) -> str:
        return item_key(self.path, self.invariant)

    @property
    def passed(self) -> bool:
        """An A that could not be judged is no excuse for B."""
        return self.a.is_broken or not self.b.is_broken

    @property
    def item_result(self) -> tuple[Literal["", "failure", "xfail", "skipped"], str]:
        """With a message that holds no value, since JUnit files travel."""
        breach = f"the invariant {self.invariant}: {MEANINGS.get(self.invariant, '')}"
        if not self.b.is_judged:
            return "skipped", f"not judged: {self.b.detail}"
        if not self.b.is_broken:
            return "", ""
        if self.a.is_broken:
            return "xfail", f"A and B both break {breach}"
        if self.a.is_judged:
            return "failure", f"only B breaks {breach}"
        return "failure", f"B breaks {breach}. A was not judged: {self.a.detail}"

    def describe(self) -> str:
        return f"{self.a.state}/{self.b.state}  {self.key}"
