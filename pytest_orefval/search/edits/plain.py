"""Synthetic records to edit. They have default settings, so that a finding's edits name what it needs."""

from dataclasses import replace
from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.synth.wide.case import draw_case
from pytest_orefval.synth.wide.dice import Dice
from pytest_orefval.synth.wide.payloads import record_of
from pytest_orefval.synth.wide.situation import Situation

_OF_AN_ORDINARY_DAY = ("glucose", "trend", "sensor_scatter", "temp_basal", "bolus", "daily_meals", "meal")
_OF_THE_PAST = (
    "suspend",
    "earlier_suspend",
    "site_change_ago",
    "sensor_gap",
    "earlier_temp_target",
    "resistance",
)


def plain_record(function: str, zone: str, seed: int) -> Json:
    case = draw_case(Dice(Random(f"plain {seed} {zone}").random), zone)
    person = case.person
    preferences = {name: SETTINGS[name].default for name in person.preferences}
    # With the default of 0, no insulin is ever added.
    preferences["max_iob"] = min(30, max(1, round(person.daily_dose / 6)))
    person = replace(person, preferences=preferences, setup=replace(person.setup, units="mg/dL", model="722"))
    kept = _OF_AN_ORDINARY_DAY + (_OF_THE_PAST if function != "determineBasal" else ())
    situation = Situation(loop_strength=1, **{name: getattr(case.situation, name) for name in kept})
    return record_of(function, replace(case, person=person, situation=situation))
