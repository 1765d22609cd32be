"""The wide mix: how much it varies, and that each record is still one that a phone could have made."""

import json
import os
import subprocess
import sys
from collections import Counter
from datetime import datetime
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.resources import FIXTURES
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref import settings
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.oref.trio_types import why_undecodable
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.synth import ZONES, Scenario, make_record, write_corpus
from pytest_orefval.synth.cases import wide_case
from support.project import BERLIN, read_files

pytestmark = pytest.mark.xdist_group("wide")


def payload(function, seed, scenario=None, zone=None):
    zone = zone or ZONES[seed % len(ZONES)]
    return {"zone": zone, **make_record(function, zone, seed, scenario)[f"{function}Input"]}


def local(inputs, seconds_ago=0):
    return datetime.fromtimestamp(inputs["clock"] - seconds_ago, ZoneInfo(inputs["zone"]))


def events(inputs, kind):
    return [event for event in inputs["pumpHistory"] if event["_type"] == kind]


def glucose_of(reading):
    return reading.get("sgv") or reading["glucose"]


@pytest.fixture(scope="module")
def determinations():
    return [payload("determineBasal", seed) for seed in range(400)]


@pytest.mark.parametrize("mix", ["typical", "wide"])
@pytest.mark.parametrize("function", OREF_FUNCTIONS)
def test_a_record_is_sealed_and_has_trios_types(function, mix):
    for seed in range(4):
        content = json.dumps(make_record(function, BERLIN, seed, mix=mix)).encode()
        assert (is_synthetic(content), why_undecodable(function, content)) == (True, None)


def test_a_setting_allows_what_lies_within_its_limits_and_nothing_of_another_type():
    ratio, switch = SETTINGS["smb_delivery_ratio"], SETTINGS["enableUAM"]
    assert ratio.values == (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.7, 0.3)
    assert [ratio.allows(each) for each in (0.3, 0.52, 0.71, "0.5", None)] == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert [switch.allows(each) for each in (True, False, 1)] == [True, True, False]
    assert not SETTINGS["max_iob"].allows(True)


def test_every_setting_varies_and_stays_within_the_apps_limits(determinations):
    seen = {name: set() for name in SETTINGS}
    for inputs in (*determinations, *(payload("makeProfile", seed) for seed in range(20))):
        for name, setting in SETTINGS.items():
            seen[name].update(holder[key] for holder, key in setting.places(inputs))
    for name, values in seen.items():
        assert all(map(SETTINGS[name].allows, values)), name
        assert len(values) >= min(5, len(SETTINGS[name].values)), name


SITUATIONS = {
    "mmol/L": lambda p: p["profile"]["out_units"] == "mmol/L",
    "logarithmic ISF": lambda p: p["preferences"]["useNewFormula"] and not p["preferences"]["sigmoid"],
    "sigmoid ISF": lambda p: p["preferences"]["sigmoid"],
    "no daily dose": lambda p: p["trioCustomOrefVariables"]["currentTDD"] == 0,
    "an override": lambda p: p["trioCustomOrefVariables"]["overridePercentage"] != 100,
    "an override's target": lambda p: p["trioCustomOrefVariables"]["overrideTarget"],
    "microboluses scheduled off": lambda p: p["trioCustomOrefVariables"]["smbIsScheduledOff"],
    "a low temp target": lambda p: p["profile"].get("temptargetSet") and p["profile"]["min_bg"] < 100,
    "a high temp target": lambda p: p["profile"].get("temptargetSet") and p["profile"]["min_bg"] > 140,
    "no microbolus allowed": lambda p: not p["microBolusAllowed"],
    "a microbolus": lambda p: any(event["isSMB"] for event in events(p, "Bolus")),
    "external insulin": lambda p: any(event["isExternal"] for event in events(p, "Bolus")),
    "stale glucose": lambda p: p["clock"] - p["glucose"][0]["dateString"] > 12 * 60,
    "a gap": lambda p: any(a["date"] - b["date"] > 1_800_000 for a, b in pairwise(p["glucose"])),
    "noise": lambda p: p["glucose"][0].get("noise", 0) >= 2,
    "a stuck sensor": lambda p: (
        [glucose_of(each) for each in p["glucose"][:9]] == [glucose_of(p["glucose"][0])] * 9
    ),
    "a meter reading": lambda p: any("glucose" in each and each["type"] == "sgv" for each in p["glucose"]),
    "a calibration": lambda p: any(each["type"] == "cal" for each in p["glucose"]),
    "a low": lambda p: glucose_of(p["glucose"][0]) < 55,
    "a high": lambda p: glucose_of(p["glucose"][0]) > 300,
    "a pump that is suspended": lambda p: len(events(p, "PumpSuspend")) > len(events(p, "PumpResume")),
    "a site change": lambda p: events(p, "Rewind"),
    "a change of clocks": lambda p: local(p).utcoffset() != local(p, 6 * 3600).utcoffset(),
    "carbs on board": lambda p: p["meal"]["mealCOB"] > 40,
    "a long zero temp": lambda p: p["currentTemp"]["rate"] == 0 and p["currentTemp"]["duration"] > 30,
    "no temp": lambda p: p["currentTemp"]["duration"] == 0,
    "negative insulin on board": lambda p: p["iob"][0]["iob"] < 0,
    "sensitivity": lambda p: p["autosens"]["ratio"] < 0.9,
    "resistance": lambda p: p["autosens"]["ratio"] > 1.1,
}


def test_every_situation_comes_up_and_none_is_the_rule(determinations):
    counts = {name: sum(bool(holds(each)) for each in determinations) for name, holds in SITUATIONS.items()}
    assert {name: count for name, count in counts.items() if not 2 <= count <= 300} == {}


def test_the_profile_follows_from_the_preferences_and_schedules(determinations):
    for inputs in determinations:
        profile, preferences, now = inputs["profile"], inputs["preferences"], f"{local(inputs):%H:%M:%S}"
        adjusted = {name for name in profile.keys() & preferences if profile[name] != preferences[name]}
        assert profile["insulinPeakTime"] == settings.peak_minutes(preferences)
        assert adjusted <= {
            "insulinPeakTime",
            profile.get("temptargetSet") and "half_basal_exercise_target",
            profile["autosens_max"] <= 1 and "low_temptarget_lowers_sensitivity",
        }
        for key, entries, value, allowed in [
            ("current_basal", inputs["basalProfile"], "rate", settings.BASAL_RATE),
            ("sens", profile["isfProfile"]["sensitivities"], "sensitivity", settings.ISF),
            ("carb_ratio", profile["carb_ratios"]["schedule"], "ratio", settings.CARB_RATIO),
            ("min_bg", profile["bg_targets"]["targets"], "min_bg", settings.PROFILE_TARGET),
        ]:
            in_force = [entry[value] for entry in entries if entry["start"] <= now and value in entry][-1]
            assert profile[key] == in_force == allowed.nearest(in_force)


def test_a_temp_target_is_in_the_profile_just_while_it_runs():
    states = Counter()
    for seed in range(120):
        inputs = payload("autosens", seed)
        begun = [target for target in inputs["tempTargets"] if target["created_at"] <= inputs["clock"]]
        is_running = bool(begun) and inputs["clock"] < begun[0]["created_at"] + 60 * begun[0]["duration"]
        assert inputs["profile"].get("temptargetSet", False) == is_running
        assert not is_running or inputs["profile"]["min_bg"] == begun[0]["targetBottom"]
        states["running" if is_running else (begun and not begun[0]["duration"] and "cancelled") or None] += 1
    assert states["running"] > states["cancelled"] > 0


def test_logs_run_newest_first_and_the_pump_keeps_to_its_limits(determinations):
    for inputs in determinations:
        history = inputs["pumpHistory"]
        times = [inputs["clock"], *(event["timestamp"] for event in history)]
        assert times == sorted(times, reverse=True)
        assert len({event["id"] for event in history}) == len(history)
        assert all(
            0 <= event["rate"] <= inputs["profile"]["max_basal"] for event in events(inputs, "TempBasal")
        )
        assert all(newer["date"] > older["date"] for newer, older in pairwise(inputs["glucose"]))
        assert all(type(glucose_of(each)) is type(each["date"]) is int for each in inputs["glucose"])
        is_suspended = False
        for event in reversed(history):
            if event["_type"] in ("PumpSuspend", "PumpResume"):
                assert is_suspended == (event["_type"] == "PumpResume")
                is_suspended = not is_suspended
            elif is_suspended:
                assert event["_type"] in ("Rewind", "Prime") or event.get("isExternal")


def test_the_running_temp_and_the_iob_agree_with_the_history(determinations):
    unlogged = 0
    for inputs in determinations:
        now, running, boluses = inputs["iob"][0], inputs["currentTemp"], events(inputs, "Bolus")
        since = inputs["clock"] - inputs["profile"]["dia"] * 3600
        given = sum(event["amount"] for event in boluses if event["timestamp"] > since)
        assert now["bolusinsulin"] == pytest.approx(given, abs=0.001)
        assert now["lastBolusTime"] == (round(boluses[0]["timestamp"] * 1000) if boluses else 0)
        started, lasts = (next(iter(events(inputs, kind)), {}) for kind in ("TempBasal", "TempBasalDuration"))
        assert now["lastTemp"].get("rate") == started.get("rate")
        if running["duration"]:
            left = lasts and int(lasts["duration (min)"] - (inputs["clock"] - lasts["timestamp"]) / 60)
            unlogged += (running["rate"], running["duration"]) != (started.get("rate"), left)
    assert 0 < unlogged < 0.07 * len(determinations)


def test_every_function_gets_the_same_moment_and_the_meal_agrees_with_its_carbs(determinations):
    for seed, inputs in enumerate(determinations[:60]):
        logged = payload("meal", seed)
        assert all(logged[key] == inputs[key] for key in ("clock", "profile", "pumpHistory", "glucose"))
        since = inputs["clock"] - inputs["profile"]["maxMealAbsorptionTime"] * 3600
        eaten = [each for each in logged["carbs"] if since < each["created_at"] < inputs["clock"]]
        assert inputs["meal"]["mealCOB"] <= inputs["meal"]["carbs"] <= sum(each["carbs"] for each in eaten)
        assert inputs["meal"]["lastCarbTime"] == (round(eaten[0]["created_at"] * 1000) if eaten else 0)


@pytest.mark.parametrize(
    ("scenario", "shows"),
    [
        (Scenario.DST_NIGHT, SITUATIONS["a change of clocks"]),
        (Scenario.SUSPEND, lambda p: events(p, "PumpSuspend")),
        (Scenario.TEMP_TARGET, lambda p: p["profile"]["temptargetSet"]),
        (Scenario.FLAT_HIGH_TEMP, SITUATIONS["a stuck sensor"]),
        (Scenario.HIGH, lambda p: p["glucose"][0]["sgv"] > 250),
        (Scenario.LOW, lambda p: p["glucose"][0]["sgv"] < 70),
        (Scenario.SENSOR_GAP, SITUATIONS["a gap"]),
        (Scenario.ORDINARY, lambda p: not SITUATIONS["a gap"](p) and not events(p, "PumpSuspend")),
    ],
)
def test_a_scenario_is_certain_to_show(scenario, shows):
    assert all(shows(payload("determineBasal", seed, scenario, BERLIN)) for seed in range(12))


def test_a_corpus_is_mostly_determinations_and_the_same_in_any_shell(tmp_path):
    write_corpus(tmp_path / "many", 60, 3)
    many = read_files(tmp_path / "many")
    functions = Counter(name.partition("Input/")[0] for name in many)
    assert set(functions) == set(OREF_FUNCTIONS)
    assert functions["determineBasal"] > 30

    code = "import pathlib, pytest_orefval.synth as s; "
    code += "s.write_corpus(pathlib.Path('few'), 20, 3)"
    env = {**os.environ, "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, check=True)
    few = read_files(tmp_path / "few")
    assert len(few) == 20
    assert few.items() < many.items()


@pytest.mark.parametrize("mix", ["typical", "wide"])
def test_the_command_writes_only_the_functions_asked_for(project, mix):
    asked = ("--function=makeProfile", "--function=mealInput", f"--mix={mix}", "--count=24")
    project.orefval("synth", "--output=out", *asked).expect(0, None, "24 synthetic records")
    records = [json.loads(content) for content in read_files(project.root / "out").values()]
    assert {record["function"] for record in records} == {"makeProfile", "meal"}
    assert {record.get("syntheticMix", "typical") for record in records} == {mix}


def test_an_unknown_function_or_mix_is_refused_before_anything_is_written(project):
    project.orefval("synth", "--output=out", "--function=meals").refused("'meals'", "determineBasal, iob")
    assert not (project.root / "out").exists()
    with pytest.raises(OrefvalError, match="typical, wide"):
        make_record("iob", BERLIN, 0, mix="narrow")


def test_the_sample_algorithm_answers_every_function(determinations):
    calls = [("determineBasal", inputs) for inputs in determinations[:150]]
    calls += [(function, payload(function, seed)) for function in OREF_FUNCTIONS for seed in range(15)]
    code = """
import json, sys, oref
outputs = [getattr(oref, name)(inputs) for name, inputs in json.load(sys.stdin)]
print(len([json.dumps(output, allow_nan=False) for output in outputs]))
"""
    command, sample = [sys.executable, "-B", "-c", code], FIXTURES / "sample" / "dev"
    assert int(subprocess.check_output(command, cwd=sample, input=json.dumps(calls), text=True)) == len(calls)


def test_the_mix_spans_each_of_the_apps_ranges_with_its_ends():
    seen = {name: set() for name in settings.RANGES}
    for seed in range(1500):
        case = wide_case(Chooser(Random(seed).random), "UTC")
        setup, script = case.person.setup, case.script
        values = {name: [value] for name, value in case.person.preferences.items()}
        values |= {"dia": [setup.action_hours], "max_basal": [setup.max_basal], "maxBolus": [setup.max_bolus]}
        values |= {name: getattr(setup, name).values() for name in ("basal", "isf", "carb_ratio", "target")}
        values |= {"carbs": [script.meal.grams]} if script.meal else {}
        values |= {"temp_target": [script.temp_target.glucose]} if script.temp_target else {}
        if override := script.override:
            values |= {
                "override_percentage": [override.percentage],
                "override_minutes": [override.smb_minutes],
            }
            values |= {"override_target": [override.target]} if override.target else {}
        for name in seen.keys() & values.keys():
            seen[name].update(values[name])
    spanned = {name: (min(values), max(values)) for name, values in seen.items()}
    assert spanned == {name: limits[:2] for name, limits in settings.RANGES.items()}
