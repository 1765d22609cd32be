"""A record lends its settings to a trial, since a change behind a rare setting would not show otherwise."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from pytest_orefval.checks.trial.scenarios import Planned, TempTarget, built_in
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import UNREADABLE, Part, payload_of
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.oref.settings import SETTINGS, TEMP_TARGET
from pytest_orefval.oref.state import Override

LENT_SCENARIOS = ("unannounced-meal", "uneaten-meal")

# These must suit the body, and the record's suit another.
_OF_THE_BODY = ("max_iob", "adjustmentFactor")


def lent_by(entry: Input | None, number: int, *, is_nobodys: bool = False) -> Iterator[Planned]:
    """With no record, the scenarios only hold the place of those of a review's finding."""
    inputs = Inputs(payload_of(entry) if entry else {}, "UTC")
    written = inputs.profile | inputs.section(Part.PREFERENCES)
    preferences = {
        name: written[name]
        for name, setting in SETTINGS.items()
        if setting.preference and name not in _OF_THE_BODY and setting.allows(written.get(name))
    }
    try:
        override = msgspec.convert(inputs.section(Part.VARIABLES), Override)
    except UNREADABLE:
        override = Override()
    target = inputs.target if inputs.has_temp_target else None
    for scenario in map(built_in().__getitem__, LENT_SCENARIOS):
        targets = (
            [TempTarget(at=0, minutes=60 * scenario.hours, target=TEMP_TARGET.nearest(target))]
            if target
            else []
        )
        yield Planned(
            replace(
                scenario,
                name=f"{scenario.name}+record{number}",
                about=f"{scenario.about}, under the settings of record {number}",
                preferences=preferences,
                temp_target=targets,
            ),
            override if override.is_on else None,
            is_private=bool(entry and not (is_nobodys or is_synthetic(entry.content))),
        )
