"""A search edits synthetic records with default settings, so that a finding's edits name what it needs."""

from dataclasses import replace
from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.simulation.script import Script
from pytest_orefval.synth.cases import wide_case
from pytest_orefval.synth.payloads import record_of

_OF_AN_ORDINARY_DAY = ("glucose", "trend", "sensor_scatter", "temp_basal", "bolus", "daily_meals", "meal")
_OF_THE_PAST = ("suspend", "earlier_suspend", "site_change_ago", "sensor_gap", "earlier_temp_target")


def plain_record(function: str, zone: str, seed: int) -> Json:
    case = wide_case(Chooser(Random(f"plain {seed} {zone}").random), zone)
    kept = _OF_AN_ORDINARY_DAY + ((*_OF_THE_PAST, "resistance") if function != "determineBasal" else ())
    script = Script(loop_strength=1, **{name: getattr(case.script, name) for name in kept})
    return record_of(function, replace(case, person=case.person.with_default_settings(), script=script))
