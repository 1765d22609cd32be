"""A side's totals are held against what is expected of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from pytest_orefval.checks.invariants.ledger import Ledger, Piece
from pytest_orefval.checks.invariants.outcome import CannotJudgeError, Standing
from pytest_orefval.oref.payloads import UNREADABLE, number
from pytest_orefval.oref.state import BASAL_IOB, BOLUS_IOB, BOLUSES_GIVEN, IOB, NET_BASAL_GIVEN
from pytest_orefval.replay.answer import Answer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

Totals = dict[str, float]
Forecast = list[Totals]
"""It has totals for the clock, and then for each later time that the answer has."""

KEPT = Standing("kept")
LACKS_KEYS = "the output lacks the numbers to check"

_KEYS = (NET_BASAL_GIVEN, BOLUSES_GIVEN, IOB, BASAL_IOB, BOLUS_IOB)
# Two totals, each written to three decimals.
_LAST_DIGIT = 0.001 + 1e-9
# No curve of oref's loses more of a dose than this in a minute.
_STEEPEST = 0.012


class Expected(NamedTuple):
    key: str
    value: float
    below: float = 0.0
    above: float = 0.0
    """Rounding may take the total this far from `value`."""

    def held_against(self, actual: float, where: str = "") -> Standing:
        error = actual - self.value
        allowed = (self.above if error > 0 else self.below) + _LAST_DIGIT
        if abs(error) <= allowed:
            return KEPT
        found, expected, slack = (f"{round(each, 3) + 0.0:g} U" for each in (actual, self.value, allowed))
        least = "at least " if self.above == float("inf") else ""
        detail = f"{self.key} is {found}{where}, expected {least}{expected} (tolerance {slack})"
        return Standing("broken", detail, round(abs(error), 3))


def forecast_of(answer: Answer, masked: Collection[str]) -> Forecast:
    if not answer.is_ok:
        raise CannotJudgeError("a side gave no answer")
    with suppress(*UNREADABLE):
        output = msgspec.json.decode(answer.body)
        steps = output if isinstance(output, list) else [output]
        if steps and all(isinstance(step, dict) for step in steps):
            keys = [key for key in _KEYS if key not in masked]
            return [{key: n for key in keys if (n := number(step.get(key))) is not None} for step in steps]
    raise CannotJudgeError(LACKS_KEYS)


def worst(standings: Iterable[Standing]) -> Standing:
    """A breach stands, whatever else could not be judged."""
    return max(standings, key=lambda each: (each.is_broken, not each.is_judged, each.error), default=KEPT)


def net_basal(pieces: Sequence[Piece], more: float, borderline: float) -> Expected:
    """Expect anything from the exact sum to oref's rounded one. `borderline` insulin may count or not."""
    exact, least, most = _sums(pieces)
    return Expected(NET_BASAL_GIVEN, exact + more, max(0, exact - least), max(0, most - exact) + borderline)


class Split:
    """Two records have the same insulin, cut into different pieces. Only those pieces get a tolerance."""

    def __init__(self, plain: Ledger, split: Ledger, where: str) -> None:
        before, after = Counter(plain.entries()), Counter(split.entries())
        gone, come = (
            [p for entry in each.elements() for p in entry] for each in (before - after, after - before)
        )
        (_, gone_least, gone_most), (_, come_least, come_most) = _sums(gone), _sums(come)
        # What is left of each slice differs, so here the roundings do not cancel.
        on_board = sum(map(_on_board_slack, (*gone, *come)))
        self._where = where
        self._tolerances = {
            NET_BASAL_GIVEN: (max(0, gone_most - come_least), max(0, come_most - gone_least)),
            **dict.fromkeys((BASAL_IOB, IOB), (on_board, on_board)),
            **dict.fromkeys((BOLUSES_GIVEN, BOLUS_IOB), (0, 0)),
        }

    def judge(self, plain: Totals, split: Totals) -> Standing:
        standings = [
            Expected(key, plain[key], *tolerance).held_against(split[key], self._where)
            for key, tolerance in self._tolerances.items()
            if key in plain and key in split
        ]
        if plain.keys() != split.keys() or not plain.keys() & {NET_BASAL_GIVEN, BASAL_IOB, IOB}:
            standings.append(Standing("not judged", LACKS_KEYS))
        return worst(standings)


def _sums(pieces: Sequence[Piece]) -> tuple[float, float, float]:
    return sum(p.exact for p in pieces), sum(p.least for p in pieces), sum(p.most for p in pieces)


def _on_board_slack(piece: Piece) -> float:
    """A piece is rounded, and each slice is dated at the start of its share, to the minute."""
    rounding = max(abs(piece.least - piece.exact), abs(piece.most - piece.exact))
    size = abs(piece.exact) + rounding
    unit_minutes = min(size, 0.05) * (piece.end - piece.start) / 60 + size / 2
    return rounding + unit_minutes * _STEEPEST
