"""A search leaves its findings, and counts of the tries that it did not keep."""

from collections import Counter
from dataclasses import dataclass

import msgspec

from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.oref.determination import DOSING_FUNCTION

ORIGIN = "search"


@dataclass(frozen=True)
class Budget:
    seconds: float | None = None
    tries: int | None = None
    stops_at_first: bool = False


class Finding(msgspec.Struct, rename="camel"):
    outcome: Outcome
    """Its path is the record's name in the folder of findings."""
    start: str
    """This record of the corpus was edited. It is empty if we made the record."""
    edits: dict[str, str]
    """Each kind of edit comes with its words. Only the keys are free of the record's values."""
    beyond_limits: list[str] = []
    """The app would not allow these kinds."""
    failure: str = ""
    followed: Outcome | None = None
    """A loop cycle led from it to this determination."""

    @property
    def dosing(self) -> Outcome | None:
        return self.outcome if self.outcome.function == DOSING_FUNCTION else self.followed

    @property
    def changes_dose(self) -> bool:
        return bool(self.dosing and changes_open_dose(self.dosing))


class Tries(msgspec.Struct, rename="camel"):
    """These counts are for one function."""

    made: int = 0
    compared: int = 0
    """Both sides answered, with more than a refusal or masked keys."""
    masked: int = 0
    both_failed: int = 0
    accepted: int = 0
    accepted_doses: int = 0
    rules: set[int] = set()
    """These accept rules were of use."""
    unconfirmed: int = 0
    """New workers did not repeat these differences."""
    corpus_starts: int = 0
    breaches: dict[str, int] = {}
    """On so many tries, B broke each dose limit."""
    limits_unjudged: int = 0
    failure: str = ""
    """This is the first on which both sides failed."""

    def count(self, outcome: Outcome, failure: str) -> None:
        self.made += 1
        self.compared += not (outcome.failed or outcome.emptiness)
        self.masked += outcome.emptiness == "masked"
        self.accepted += outcome.accepted
        self.accepted_doses += outcome.accepted and outcome.changes_dose
        self.rules.update(outcome.rules)
        self.limits_unjudged += bool(outcome.unjudged)
        for limit in outcome.broken_by(1):
            self.breaches[limit] = self.breaches.get(limit, 0) + 1
        if "ok" not in outcome.statuses:
            self.both_failed += 1
            self.failure = self.failure or failure

    def absorb(self, other: "Tries") -> None:
        for name, value in msgspec.structs.asdict(other).items():
            if isinstance(value, int):
                setattr(self, name, getattr(self, name) + value)
        self.rules |= other.rules
        self.breaches = dict(Counter(self.breaches) + Counter(other.breaches))
        self.failure = self.failure or other.failure


def changes_open_dose(outcome: Outcome) -> bool:
    """A change of dose that the rules accept must not rank, or hide, the differences beside it."""
    keys = {*DOSE_PATHS}.intersection(outcome.keys)
    return outcome.changes_dose and not (keys and keys.isdisjoint(outcome.open_keys))


def doses_first(found: list[Finding]) -> list[Finding]:
    """After the doses, the worst come first. What the app would not allow comes last."""
    shown = {id(each): (each.changes_dose and each.dosing) or each.outcome for each in found}
    ranked = {id(outcome): n for n, outcome in enumerate(worst_first(shown.values()))}
    return sorted(
        found,
        key=lambda each: (
            bool(each.beyond_limits),
            each.outcome.passed,
            not each.changes_dose,
            ranked[id(shown[id(each)])],
        ),
    )
