"""Wide records as a Hypothesis strategy."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.corpus.zones import known_zones
from pytest_orefval.oref.payloads import Json
from pytest_orefval.synth.corpora import function_named
from pytest_orefval.synth.scenarios import ZONES
from pytest_orefval.synth.wide.case import Case, draw_case
from pytest_orefval.synth.wide.dice import Dice
from pytest_orefval.synth.wide.payloads import record_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class _DescribedRecord(dict[str, Any]):
    """Hypothesis prints a failing example's `repr`, and a whole record would fill pages."""

    def __init__(self, function: str, case: Case) -> None:
        super().__init__(record_of(function, case))
        self._description = f"<synthetic {function} record: {'; '.join(case.unusual())}>"

    def __repr__(self) -> str:
        return self._description


def require_zones(zones: Sequence[str]) -> None:
    if not zones or not known_zones().issuperset(zones):
        raise OrefvalError(f"zones={zones!r}: give a list of IANA zones, such as ['Europe/Berlin'].")


def records(function: str, *, zones: Sequence[str] = ZONES) -> "SearchStrategy[Json]":
    """Records of the wide mix. They shrink towards default settings, flat schedules and an uneventful day."""
    # Importing Hypothesis takes longer than most of what `orefval synth` is asked for.
    from hypothesis import strategies as st

    function = function_named(function)
    require_zones(zones)

    def case_of(fractions: Iterator[float]) -> Case:
        dice = Dice(fractions.__next__)
        return draw_case(dice, dice.pick(zones))

    throws = count()
    case_of(0 for _ in throws)
    # A byte for each choice. As 150 integers they would come out mostly small, and shrink 30 times as slowly.
    digits = st.binary(min_size=(size := next(throws)), max_size=size)

    @st.composite
    def wide_records(draw: st.DrawFn) -> Json:
        coarse, fine = draw(digits), draw(digits)
        fractions = ((high + low / 256) / 256 for high, low in zip(coarse, fine, strict=True))
        return _DescribedRecord(function, case_of(fractions))

    return wide_records()
