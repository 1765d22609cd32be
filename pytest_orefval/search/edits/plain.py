"""A search edits synthetic records with default settings, so that a finding's edits name what it needs."""

from dataclasses import replace
from random import Random

from pytest_orefval.oref.payloads import PARTS_OF, Json
from pytest_orefval.oref.settings import Limits
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.simulation.person import draw_person
from pytest_orefval.simulation.script import Script, TempTarget
from pytest_orefval.synth.cases import wide_case
from pytest_orefval.synth.payloads import record_of

_OF_AN_ORDINARY_DAY = ("glucose", "trend", "sensor_scatter", "temp_basal", "bolus", "daily_meals", "meal")
_OF_THE_PAST = ("suspend", "earlier_suspend", "site_change_ago", "sensor_gap", "earlier_temp_target")


def plain_record(function: str, zone: str, seed: int) -> Json:
    choose = Chooser(Random(f"plain {seed} {zone}").random)
    # oref's time for a history grows with the basal rate.
    case, person = wide_case(choose, zone), draw_person(choose, sizes=Limits(-2.5, 0.5, 0.05), anywhere=0)
    kept = _OF_AN_ORDINARY_DAY + ((*_OF_THE_PAST, "resistance") if function != "determineBasal" else ())
    script = Script(loop_strength=1, **{name: getattr(case.script, name) for name in kept})
    return record_of(function, replace(case, person=person.with_default_settings(), script=script))


def usual_payload(function: str) -> Json:
    """It has an entry in each log. A function of the user's own may take any part."""
    case = wide_case(Chooser(lambda: 0), "UTC")
    script = Script(loop_strength=1, daily_meals=True, temp_target=TempTarget(140, 2, 12, None, False))
    record = record_of(
        name := function if function in PARTS_OF else "determineBasal", replace(case, script=script)
    )
    payload: Json = record[f"{name}Input"]
    return payload
