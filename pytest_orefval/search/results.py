"""What a search found, as plain data, and the verdict that follows from it."""

from collections import Counter

import msgspec

from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first


class Finding(msgspec.Struct, rename="camel"):
    outcome: Outcome
    """Its path is the record's, in the folder of findings."""
    start: str
    """The path of the corpus's record that was edited. Empty for a synthetic one."""
    edits: dict[str, str]
    """Each kind of edit that it takes, in words. Only the keys are free of the record's values."""
    beyond_limits: list[str] = []
    """The kinds among them that the app would not allow."""
    failure: str = ""

    @property
    def changes_dose(self) -> bool:
        return bool(self.outcome.dose and self.outcome.dose.has_changed)


class Tries(msgspec.Struct, rename="camel"):
    """For one function."""

    made: int = 0
    compared: int = 0
    """Both sides answered."""
    both_failed: int = 0
    accepted: int = 0
    unconfirmed: int = 0
    """Differences that new workers did not repeat."""
    corpus_starts: int = 0
    breaches: dict[str, int] = {}
    """The tries on which B broke each dose limit."""
    failure: str = ""
    """The first on which both sides failed."""


class SearchResult(msgspec.Struct, rename="camel"):
    seed: int
    tries: dict[str, Tries]
    found: list[Finding] = []
    seconds: float = 0.0
    shortfalls: list[str] = []
    """Why finding nothing is no pass. They quote nothing of the user's."""
    was_interrupted: bool = False
    requires_limits: bool = False

    def fails(self, found: Finding) -> bool:
        """A breach of a dose limit on which the sides agree fails only where the limits are required."""
        return self.requires_limits or not found.outcome.passed

    @property
    def has_failed(self) -> bool:
        return any(map(self.fails, self.found))

    @property
    def tries_made(self) -> int:
        return sum(each.made for each in self.tries.values())

    @property
    def exit_code(self) -> int:
        return 1 if self.has_failed else 2 if self.shortfalls else 0


def doses_first(found: list[Finding]) -> list[Finding]:
    """Then the worst first. What the app would not allow comes last."""
    ranked = {id(outcome): n for n, outcome in enumerate(worst_first(each.outcome for each in found))}
    return sorted(
        found,
        key=lambda each: (
            bool(each.beyond_limits),
            each.outcome.passed,
            not each.changes_dose,
            ranked[id(each.outcome)],
        ),
    )


def join_searches(parts: list[SearchResult]) -> SearchResult | None:
    """Of shards, but for their findings, which come with their records."""
    if not parts:
        return None
    joined = SearchResult(parts[0].seed, {}, seconds=max(part.seconds for part in parts))
    joined.requires_limits = any(part.requires_limits for part in parts)
    joined.shortfalls = list(dict.fromkeys(each for part in parts for each in part.shortfalls))
    for part in parts:
        for function, tries in part.tries.items():
            total = joined.tries.setdefault(function, Tries(failure=tries.failure))
            for name in ("made", "compared", "both_failed", "accepted", "unconfirmed", "corpus_starts"):
                setattr(total, name, getattr(total, name) + getattr(tries, name))
            total.breaches = dict(Counter(total.breaches) + Counter(tries.breaches))
    return joined
