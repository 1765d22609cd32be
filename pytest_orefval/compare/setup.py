"""Two built sides travel between processes with the rules that judge them."""

import msgspec

from pytest_orefval.compare.accept import Rule
from pytest_orefval.replay.engine import Side


class PairSetup(msgspec.Struct, frozen=True):
    """All that it takes to replay and judge with sides that are built, in any process."""

    sides: list[Side]
    timeout: float
    rules: list[Rule]
    known_functions: tuple[str, ...]
