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
from pytest_orefval.search.edits import clock, disorder, glucose, history, state, therapy
from pytest_orefval.search.edits.aims import Aim
from pytest_orefval.search.edits.fields import field_kinds
from pytest_orefval.search.edits.kinds import Draws, Edits, Kind, Range
from pytest_orefval.search.edits.plain import usual_payload
from pytest_orefval.search.edits.preferences import default_kinds, guessed_kind, setting_kinds
from pytest_orefval.search.edits.vocabulary import Vocabulary

# A user's record may lack any part, or hold anything in its place.
_DOES_NOT_FIT = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, OSError)
_OF_GLUCOSE = {kind.name for kind in glucose.KINDS.listed}
_OF_THE_RUNNING_TEMP = ("no_temp", "temp_near_schedule", "unlogged_temp")
FOR_SPEED = ("short_logs", "short_history", "short_readings")
_MOST_NAMES, _MOST_ODD_EDITS = 150, 3


class Edited(NamedTuple):
    content: bytes
    words: dict[str, str]
    """Each edit that changed something is put into words."""


class _Odds(NamedTuple):
    """These hold for one aim."""

    aim: Aim
    kinds: list[Kind]
    weights: list[float]
    """These add up the chances, and give none to the edits for speed."""
    named: list[Kind]
    """The changed lines name half of these, and the lines that decide them name the rest."""


class Editor:
    def __init__(self, function: str, vocabulary: Vocabulary) -> None:
        # Later edits read what earlier ones wrote.
        in_order = (
            *clock.KINDS.listed,
            *setting_kinds(),
            *therapy.KINDS.listed,
            *glucose.KINDS.listed,
            *history.KINDS.listed,
            *state.KINDS.listed,
            *(guessed_kind(field) for field in vocabulary.fields if not field.is_of_an_entry),
            *default_kinds(),
            *disorder.KINDS.listed,
            *field_kinds(usual_payload(function), function, vocabulary),
        )
        self.kinds = {
            kind.name: kind
            for kind in in_order
            if function in kind.functions or function not in OREF_FUNCTIONS
        }
        self._for_speed = [self.kinds[name] for name in FOR_SPEED if name in self.kinds]
        self._order = {name: number for number, name in enumerate(self.kinds)}
        self.named_by_changes = {
            name for name, kind in self.kinds.items() if _names(kind, vocabulary.aims[0].names)
        }
        self._odds: dict[tuple[int, bool], _Odds] = {}

    def apply(self, original: Original, edits: Edits) -> Edited:
        """An edit that does not fit the record is left out."""
        draft, words = Draft(original), {}
        for name in sorted(edits, key=self._order.__getitem__):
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
        edits = {
            kind.name: tuple(domain.draw(draws) for domain in kind.domains)
            for kind in self._odds_for(draws).kinds
            if draws.rng.random() < kind.chance * (1 if kind.name in FOR_SPEED else share)
        }
        return self._with_few_odd(edits, draws)

    def vary(self, edits: Edits, draws: Draws) -> Edits:
        """Return a few more, fewer or other edits."""
        rng, varied = draws.rng, dict(edits)
        draws.in_edits = sorted(
            {each for values in edits.values() for each in values if not isinstance(each, str | bool)}
        )
        # Half of the variations keep to what the changed lines read.
        named = self._odds_for(draws).named if rng.random() < 0.5 else []
        # An odd edit that was kept is likely to be why the record gets there.
        named = named + [self.kinds[name] for name in edits if self.kinds[name].is_odd] * (len(named) // 4)
        draws.share_aimed = 0.5 if named else 0.2
        for _ in range(rng.choice((1, 1, 2, 2, 3) if named else (1, 1, 2, 2, 3, 4, 6))):
            kind = rng.choice(named) if named else self._any_kind(draws)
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
        for kind in self._for_speed:
            if rng.random() < (0.1 if kind.name in varied else 0.5):
                varied[kind.name] = tuple(domain.draw(draws) for domain in kind.domains)
        # Or they would only ever pile up.
        if len(varied) > 12 and (name := rng.choice(list(varied))) not in FOR_SPEED and rng.random() < 0.5:
            del varied[name]
        return self._with_few_odd(varied, draws)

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

    def _with_few_odd(self, edits: Edits, draws: Draws) -> Edits:
        """Each may spoil the whole answer."""
        odd = [name for name in edits if self.kinds[name].is_odd]
        dropped = draws.rng.sample(odd, max(0, len(odd) - _MOST_ODD_EDITS))
        return {name: values for name, values in edits.items() if name not in dropped}

    def _any_kind(self, draws: Draws) -> Kind:
        odds = self._odds_for(draws)
        return draws.rng.choices(odds.kinds, cum_weights=odds.weights)[0]

    def _odds_for(self, draws: Draws) -> _Odds:
        if (key := (id(draws.aim), draws.may_exceed_limits)) not in self._odds:
            allowed = (kind for kind in self.kinds.values() if draws.may_exceed_limits or not kind.is_beyond)
            kinds = [kind._replace(chance=_chance(kind, draws.aim)) for kind in allowed]
            weights = accumulate(0 if kind.name in FOR_SPEED else kind.chance for kind in kinds)
            direct, indirect = (
                [kind for kind in kinds if _names(kind, names) and not (kind.is_odd and is_far)]
                for names, is_far in (
                    (draws.aim.names, False),
                    (draws.aim.guarding + draws.aim.deciding, True),
                )
            )
            named = direct * (1 + len(indirect) // max(1, len(direct))) + indirect
            self._odds[key] = _Odds(draws.aim, kinds, list(weights), named)
        return self._odds[key]


def with_value(edits: Edits, name: str, position: int, value: float | str) -> Edits:
    values = edits[name]
    return {**edits, name: (*values[:position], value, *values[position + 1 :])}


def _names(kind: Kind, names: list[str]) -> bool:
    return any(map(re.compile(kind.words).search, names))


def _chance(kind: Kind, aim: Aim) -> float:
    """The chance is higher for what the changed lines name, unless they name nearly everything."""
    if len(aim.names) > _MOST_NAMES:
        raised = min(0.4, 1.3 * kind.chance + (0 if kind.is_odd else 0.05)) if _names(kind, aim.names) else 0
    elif _names(kind, aim.names):
        raised = min(0.7, 0.3 + 2 * kind.chance)
    elif _names(kind, aim.guarding):
        raised = min(0.6, 0.2 + 2 * kind.chance)
    elif len(aim.deciding) < _MOST_NAMES and _names(kind, aim.deciding):
        raised = min(0.5, (0.02 if kind.is_odd else 0.15) + 1.5 * kind.chance)
    else:
        raised = min(0.45, (4 if kind.is_odd else 1.7) * kind.chance) if _names(kind, aim.nearby) else 0
    return max(kind.chance, raised)
