"""The wide mix is also a Hypothesis strategy."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.corpus.zones import known_zones
from pytest_orefval.oref.payloads import Json
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.synth.cases import wide_case
from pytest_orefval.synth.corpora import function_named
from pytest_orefval.synth.payloads import record_of
from pytest_orefval.synth.scenarios import ZONES

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class DescribedRecord(dict[str, Any]):
    """Hypothesis prints a failing example's `repr`, and a whole record would fill pages."""

    def __init__(self, record: Json, description: str) -> None:
        super().__init__(record)
        self._description = description

    def __repr__(self) -> str:
        return self._description


def require_zones(zones: Sequence[str]) -> None:
    if not zones or not known_zones().issuperset(zones):
        raise OrefvalError(f"zones={zones!r}: give a list of IANA zones, such as ['Europe/Berlin'].")


def records(function: str, *, zones: Sequence[str] = ZONES) -> "SearchStrategy[Json]":
    """The records shrink towards default settings, flat schedules and an uneventful day."""
    # Importing Hypothesis takes longer than most of what `orefval synth` is asked for.
    from hypothesis import strategies as st

    function = function_named(function)
    require_zones(zones)

    def case_of(fractions: Iterator[float]) -> Case:
        choose = Chooser(fractions.__next__)
        return wide_case(choose, choose.pick(zones))

    choices = count()
    case_of(0 for _ in choices)
    # A byte for each choice. As 150 integers they would come out mostly small, and shrink 30 times as slowly.
    digits = st.binary(min_size=(size := next(choices)), max_size=size)

    @st.composite
    def wide_records(draw: st.DrawFn) -> Json:
        coarse, fine = draw(digits), draw(digits)
        case = case_of((high + low / 256) / 256 for high, low in zip(coarse, fine, strict=True))
        return DescribedRecord(
            record_of(function, case), f"<synthetic {function} record: {'; '.join(case.unusual())}>"
        )

    return wide_records()
