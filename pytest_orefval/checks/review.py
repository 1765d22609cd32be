"""A review is made of the other checks. This one says what they were run on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from pytest_orefval.base.section import Section
from pytest_orefval.base.text import counted
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment, Check


class ReviewCheck(Check):
    command: str = ""
    """This runs the same review again."""
    public_command: str = ""
    """This is the same without the user's paths."""
    trial_command: str = ""
    public_trial_command: str = ""
    seed: int = 0
    made: int = 0
    has_corpus: bool = False
    is_outside: bool = False
    """Every changed file is known to lie outside the algorithm."""

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        first = next(part for _, part in shards if part)
        for name in self.__struct_fields__:
            setattr(self, name, getattr(first, name))
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        if self.is_outside:
            return Assessment(
                remarks=["The change lies outside the algorithm, so only a few records were checked."]
            )
        inputs = f"{'the corpus and ' if self.has_corpus else ''}{counted(self.made, 'synthetic record')}"
        return Assessment(
            [Section("review", notes=[f"replayed {inputs} of the wide mix, with seed {self.seed}"])]
        )


CHECK = ReviewCheck
