"""A moment whose data we doubt gets no record, unless the user takes that kind of doubt."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pytest_orefval.importing.values import LeftOutError

LATER_PROFILE, UNCERTAIN_PROFILE, OVERRIDE, TREATMENT, IOB = KINDS = (
    "later-profile",
    "uncertain-profile",
    "override",
    "treatment",
    "iob",
)


class Doubt(NamedTuple):
    kind: str
    why: str


def weigh(doubts: Iterable[Doubt], taken: Collection[str]) -> None:
    """Raise LeftOutError for the first doubt that the user does not take."""
    for kind, why in doubts:
        if kind not in taken:
            raise LeftOutError(f"{why}. To import it all the same, give --take {kind}")
