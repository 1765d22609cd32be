"""`records`, the Hypothesis strategy of wide records."""

import subprocess
import sys
from random import Random

import pytest
from hypothesis import Phase, find, settings

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.synth import records
from pytest_orefval.synth.cases import wide_case
from support.project import BERLIN, CHICAGO


def plainest(strategy, condition):
    quick = settings(max_examples=500, database=None, deadline=None, phases=[Phase.generate, Phase.shrink])
    return find(strategy, condition, settings=quick, random=Random(0))


def test_a_record_shrinks_to_what_the_property_needs_and_says_what_that_is():
    def has_both(record):
        inputs = record["determineBasalInput"]
        return inputs["profile"]["enableSMB_high_bg"] and inputs["trioCustomOrefVariables"]["useOverride"]

    record = plainest(records("determineBasalInput", zones=[BERLIN, CHICAGO]), has_both)
    inputs = record["determineBasalInput"]
    changed = [name for name, value in inputs["preferences"].items() if value != SETTINGS[name].default]
    assert changed == ["enableSMB_high_bg"]
    assert (inputs["pumpHistory"], len(inputs["basalProfile"]), inputs["meal"]["carbs"]) == ([], 1, 0)
    assert repr(record).startswith(
        "<synthetic determineBasal record: Europe/Berlin; enableSMB_high_bg=True; override=Override("
    )
    assert repr(record).count(";") == 2


def test_every_case_takes_as_many_choices_as_the_plainest():
    def choices(fraction):
        taken = []
        wide_case(Chooser(lambda: taken.append(0) or fraction()), BERLIN)
        return len(taken)

    assert {choices(Random(seed).random) for seed in range(50)} == {choices(lambda: 0)}


def test_a_users_property_fails_on_a_short_example(project):
    for branch, ratio in (("dev", "1"), ("same", "1 + p['preferences']['enableUAM']")):
        project.commit(branch, {"oref.py": f"def makeProfile(p): return {ratio}"})
    (project.root / "test_property.py").write_text("""
from hypothesis import given, settings
from pytest_orefval.synth import records

@settings(deadline=None, derandomize=True)
@given(record=records("makeProfile", zones=["Europe/Berlin"]))
def test_same(orefval_pair, record):
    assert orefval_pair.replay(record).same
""")
    run = project.compare_in_a_process("test_property.py", "-n0")
    assert run.code == 1
    assert "record=<synthetic makeProfile record: Europe/Berlin; enableUAM=True>" in run.text


@pytest.mark.parametrize(
    ("function", "zones", "cause"),
    [
        ("dose", [BERLIN], "'dose'"),
        ("iob", [], "zones="),
        ("iob", BERLIN, "a list"),
        ("iob", ["Mars"], "Mars"),
    ],
)
def test_bad_arguments_are_refused_at_once(function, zones, cause):
    with pytest.raises(OrefvalError, match=cause):
        records(function, zones=zones)


def test_hypothesis_is_not_imported_until_it_is_needed():
    code = "import sys, pytest_orefval.synth; sys.exit('hypothesis' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
