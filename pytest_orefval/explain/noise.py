"""Before B is blamed, a few mismatches are replayed again to see whether each side agrees with itself."""

from collections.abc import Sequence

import msgspec

from pytest_orefval.compare.exact import top_level_key
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.compare.repeatability import varying_keys
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side

_RECORDS = 5


class NoisyKey(msgspec.Struct, frozen=True, rename="camel"):
    """This key differed between two runs of one side."""

    side: str
    function: str
    key: str
    top_key: str | None
    """It lies under this top-level key, which is what a worker can declare."""


class Noise(msgspec.Struct, rename="camel"):
    replayed_again: int = 0
    keys: list[NoisyKey] = []

    def absorb(self, other: "Noise") -> None:
        self.replayed_again += other.replayed_again
        self.keys = list(dict.fromkeys([*self.keys, *other.keys]))


def noise_in(sides: Sequence[Side], entry: Input, first: Sequence[Answer], again: Sequence[Answer]) -> Noise:
    keys = [
        NoisyKey(letter, entry.record.function, key, top_level_key(key))
        for letter, side, old, new in zip("AB", sides, first, again, strict=True)
        for key in varying_keys(side, entry.record, old, new)
    ]
    return Noise(1, keys)


def worth_replaying(differing: Sequence[Outcome]) -> list[Outcome]:
    """Choose the worst of each function, then of each pattern of keys, then of the rest."""
    ranked = worst_first(outcome for outcome in differing if not (outcome.failed or outcome.origin))
    of_function: dict[str, Outcome] = {}
    of_pattern: dict[object, Outcome] = {}
    for outcome in ranked:
        of_function.setdefault(outcome.function, outcome)
        of_pattern.setdefault((outcome.function, outcome.keys), outcome)
    return list(dict.fromkeys([*of_function.values(), *of_pattern.values(), *ranked[:_RECORDS]]))[:_RECORDS]
