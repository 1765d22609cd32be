"""Masks name the keys whose values are left out of a comparison."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pytest_orefval.oref.determination import DOSE_KEYS, DOSING_FUNCTION

Declared = Mapping[str, Sequence[str]]
"""This has top-level output keys, by function."""


class Declaring(Protocol):
    @property
    def nondeterministic_keys(self) -> Declared: ...


def masks_in_force(sides: Sequence[Declaring]) -> dict[str, list[str]]:
    """Only what both sides declare is masked, so that no revision can hide its own change."""
    a, b = sides[0].nondeterministic_keys, sides[-1].nondeterministic_keys
    shared = {function: sorted(set(keys) & set(b.get(function, ()))) for function, keys in sorted(a.items())}
    return {function: keys for function, keys in shared.items() if keys}


def hidden_dose(masks: Declared) -> str:
    """Say that a mask hides the dose, if one does. Such determinations never pass."""
    hidden = [key for key in DOSE_KEYS if key in masks.get(DOSING_FUNCTION, ())]
    return f"The dose was not compared in full: a mask hides {' and '.join(hidden)}." if hidden else ""


def declared_alone(side: Declared, other: Declared) -> dict[str, list[str]]:
    alone = {
        function: sorted(set(keys) - set(other.get(function, ()))) for function, keys in sorted(side.items())
    }
    return {function: keys for function, keys in alone.items() if keys}
