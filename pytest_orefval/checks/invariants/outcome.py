"""A standing says how one side fared with one invariant on one record."""

from typing import Literal

import msgspec

from pytest_orefval.base.settings import INVARIANTS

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
    state: Literal["kept", "broken", "not judged"]
    detail: str = ""
    """A breach gives the expected and actual values, which are health data. Otherwise this is the cause."""
    error: float = 0.0
    """A breach is so many U from what was expected."""

    @property
    def is_broken(self) -> bool:
        return self.state == "broken"

    @property
    def is_judged(self) -> bool:
        return self.state != "not judged"
