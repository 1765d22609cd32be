"""An app logs what its algorithm answered. That is what a rebuilt record is held against."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_orefval.importing.values import HIGHEST_MMOL_L, Row, any_number
from pytest_orefval.oref.determination import DOSE_KEYS
from pytest_orefval.oref.schedules import MG_DL_PER_MMOL_L

# Each number is the last of a chain such as `ISF: 50→42`.
_IN_A_REASON = [re.compile(rf"\b{name}: (?:[\d.]+→)*(\d+\.?\d*)") for name in ("Target", "ISF", "CR")]
_MOST_OF_A_REASON = 400


class Command(NamedTuple):
    rate: float | None
    """None leaves the pump alone."""
    minutes: float
    units: float


class Logged(NamedTuple):
    """What the log lacks is None. Glucose is in mg/dL."""

    command: Command | None = None
    iob: float | None = None
    cob: float | None = None
    glucose: float | None = None
    target: float | None = None
    isf: float | None = None
    carb_ratio: float | None = None
    writes_no_rate_as_zero: bool = False
    """Trio stores "leave the pump alone" as it stores "cancel"."""

    def is_reproduced_by(self, replayed: "Logged") -> bool:
        ours, theirs = replayed.command, self.command
        if self.writes_no_rate_as_zero and ours and theirs and (ours.rate, theirs.rate) == (None, 0):
            ours = ours._replace(rate=0)
        return ours == theirs

    def other_therapy(self, replayed: "Logged") -> Iterator[str]:
        """A log in mmol/L is rounded to 1.8 mg/dL."""
        for name, key, step in (
            ("target", "target", 2),
            ("ISF", "isf", 2),
            ("carb ratio", "carb_ratio", 0.11),
        ):
            ours, theirs = getattr(replayed, key), getattr(self, key)
            if ours and theirs and abs(ours - theirs) > step:
                yield name


def logged_in(determination: Row, *, is_trios: bool = False) -> Logged:
    rate, minutes, units = (any_number(determination, key) for key in DOSE_KEYS)
    # AndroidAPS writes -1 for no rate, and a cancel's rate means nothing.
    has_temp = rate is not None and rate >= 0 and minutes is not None and minutes >= 0
    command = Command(
        (round(rate or 0, 3) if minutes else 0) if has_temp else None,
        (minutes or 0) if has_temp else 0,
        round(units or 0, 3),
    )
    reason = reason_of(determination)
    target, isf, carb_ratio = (float(at[1]) if (at := each.search(reason)) else None for each in _IN_A_REASON)
    if target and target < HIGHEST_MMOL_L:
        target, isf = target * MG_DL_PER_MMOL_L, isf and isf * MG_DL_PER_MMOL_L
    iob, cob, glucose = (any_number(determination, key) for key in ("IOB", "COB", "bg"))
    return Logged(command, iob, cob, glucose, target, isf, carb_ratio, is_trios)


def reason_of(determination: Row) -> str:
    return str(determination.get("reason"))[:_MOST_OF_A_REASON]
