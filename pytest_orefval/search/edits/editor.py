"""An editor chooses edits for one function's records, and makes them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref.draft import Draft, Original
from pytest_orefval.oref.logs import point_arrows
from pytest_orefval.oref.payloads import Part
from pytest_orefval.search.edits import clock, glucose, history, state, therapy
from pytest_orefval.search.edits.kinds import Draws, Edits, Kind, Range
from pytest_orefval.search.edits.preferences import guessed_kind, setting_kinds
from pytest_orefval.search.edits.vocabulary import Vocabulary

# A user's record may lack any part, or hold anything in its place.
_DOES_NOT_FIT = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, OSError)
_OF_GLUCOSE = {kind.name for kind in glucose.KINDS.listed}
_OF_THE_RUNNING_TEMP = ("no_temp", "temp_near_schedule", "unlogged_temp")
FOR_SPEED = ("short_logs", "short_history")


class Edited(NamedTuple):
    content: bytes
    words: dict[str, str]
    """Each edit that changed something is put into words."""


class Editor:
    def __init__(self, function: str, vocabulary: Vocabulary) -> None:
        guessed = [guessed_kind(field) for field in vocabulary.fields]
        # Later edits read what earlier ones wrote.
        in_order = (
            *clock.KINDS.listed,
            *setting_kinds(),
            *therapy.KINDS.listed,
            *glucose.KINDS.listed,
            *history.KINDS.listed,
            *state.KINDS.listed,
            *guessed,
        )
        self.kinds = {
            kind.name: kind._replace(chance=_chance(kind, vocabulary))
            for kind in in_order
            if function in kind.functions or function not in OREF_FUNCTIONS
        }
        self.named_by_changes = {
            name for name, kind in self.kinds.items() if _names(kind, vocabulary.changed_names)
        }
        self._worth_changing = [kind for kind in self.kinds.values() if kind.name not in FOR_SPEED]
        self._weights = list(accumulate(kind.chance for kind in self._worth_changing))

    def apply(self, original: Original, edits: Edits) -> Edited:
        """An edit that does not fit the record is left out."""
        draft, words = Draft(original), {}
        for name in filter(edits.__contains__, self.kinds):
            try:
                if worded := self.kinds[name].apply(draft, *edits[name]):
                    words[name] = worded
            except _DOES_NOT_FIT:
                # From the start, since it may have been half made.
                return self.apply(original, {other: edits[other] for other in edits if other != name})
        if not _OF_GLUCOSE.isdisjoint(words):
            with suppress(*_DOES_NOT_FIT):
                point_arrows(draft[Part.GLUCOSE])
        return Edited(draft.content() if words else original.content, words)

    def beyond_limits(self, edits: Edits) -> list[str]:
        return [name for name, values in edits.items() if self.kinds[name].exceeds_limits(values)]

    def from_scratch(self, draws: Draws) -> Edits:
        share = draws.rng.choice((0.4, 0.7, 1, 1))
        return {
            kind.name: tuple(domain.draw(draws) for domain in kind.domains)
            for kind in self.kinds.values()
            if draws.rng.random() < kind.chance * (1 if kind.name in FOR_SPEED else share)
            and (draws.may_exceed_limits or not kind.is_beyond)
        }

    def vary(self, edits: Edits, draws: Draws) -> Edits:
        """Return a few more, fewer or other edits."""
        rng, varied = draws.rng, dict(edits)
        for _ in range(rng.choice((1, 1, 2, 2, 3, 4, 6))):
            kind = self._any_kind(draws)
            if kind.name not in varied:
                varied[kind.name] = tuple(domain.draw(draws) for domain in kind.domains)
            elif not kind.domains or rng.random() < 0.25:
                del varied[kind.name]
            else:
                position = rng.randrange(len(kind.domains))
                domain, value = kind.domains[position], varied[kind.name][position]
                value = domain.nudge(value, draws) if rng.random() < 0.5 else domain.draw(draws)
                varied = with_value(varied, kind.name, position, value)
        if draws.suggested_rate is not None and "running_temp" in self.kinds and rng.random() < 0.12:
            varied = self._following_advice(varied, draws.suggested_rate, draws)
        # Or they would only ever pile up.
        if len(varied) > 12 and (name := rng.choice(list(varied))) not in FOR_SPEED and rng.random() < 0.5:
            del varied[name]
        return varied

    def any_number(self, edits: Edits, likely: Sequence[str], draws: Draws) -> tuple[Edits, str, int, Range]:
        """Pick a number to slide. Return the edits that have it, its kind, its position and its range."""
        while True:
            rng = draws.rng
            kind = self.kinds[rng.choice(likely)] if likely and rng.random() < 0.3 else self._any_kind(draws)
            ranges = [(n, domain) for n, domain in enumerate(kind.domains) if isinstance(domain, Range)]
            # Settings are many, and most thresholds are on what is measured.
            if ranges and (kind.name in edits or draws.rng.random() < 0.3):
                values = edits.get(kind.name) or tuple(domain.draw(draws) for domain in kind.domains)
                return {**edits, kind.name: values}, kind.name, *draws.rng.choice([ranges[0], *ranges])

    def _following_advice(self, edits: Edits, rate: float, draws: Draws) -> Edits:
        """Let about the suggested temp basal run, as in the loop's next cycle."""
        rates, *others = self.kinds["running_temp"].domains
        assert isinstance(rates, Range)
        near = rates.snap(rate * draws.rng.choice((1, 1, 1, 1, 0.8, 1.2, 1 / 0.8, 1 / 1.2)), draws)
        kept = {name: values for name, values in edits.items() if name not in _OF_THE_RUNNING_TEMP}
        return {**kept, "running_temp": (near, *(domain.draw(draws) for domain in others))}

    def _any_kind(self, draws: Draws) -> Kind:
        while True:
            (kind,) = draws.rng.choices(self._worth_changing, cum_weights=self._weights)
            if draws.may_exceed_limits or not kind.is_beyond:
                return kind


def with_value(edits: Edits, name: str, position: int, value: float | str) -> Edits:
    values = edits[name]
    return {**edits, name: (*values[:position], value, *values[position + 1 :])}


def _names(kind: Kind, names: list[str]) -> bool:
    return any(map(re.compile(kind.words).search, names))


def _chance(kind: Kind, vocabulary: Vocabulary) -> float:
    """The chance is higher for what the changed lines name, unless they name nearly everything."""
    is_small_change = len(vocabulary.changed_names) < 150
    if _names(kind, vocabulary.changed_names):
        raised = min(0.6, 0.25 + 2 * kind.chance) if is_small_change else min(0.4, 0.05 + 1.3 * kind.chance)
    elif is_small_change and len(vocabulary.deciding_names) < 150 and _names(kind, vocabulary.deciding_names):
        raised = min(0.5, 0.15 + 1.5 * kind.chance)
    elif is_small_change and _names(kind, vocabulary.nearby_names):
        raised = min(0.45, 1.7 * kind.chance)
    else:
        raised = 0
    return max(kind.chance, raised)
