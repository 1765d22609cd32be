import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.search.shrink import shrink_lists
from support.project import envelope

DIGITS = "11.7833981828955164921983014023306340117"

ALGORITHM = """
import time

def iob(payload):
    history = payload["history"]
    while payload.get("loops") and not payload["glucose"]:
        time.sleep(1)
    rates = [event["rate"] for event in history if event["_type"] == "TempBasal"]
    return {"first": payload["needed"][0], "high": CHANGED and 7 in rates, "low": CHANGED and 2 in rates}
"""


def temp_basal(minute):
    return [
        {"_type": "TempBasalDuration", "timestamp": minute, "duration (min)": 30},
        {"_type": "TempBasal", "timestamp": minute, "rate": minute},
    ]


@pytest.fixture
def minimize(project):
    for branch, changed in (("dev", False), ("same", True)):
        project.commit(branch, {"oref.py": f"CHANGED = {changed}\n{ALGORITHM}"})

    def minimize(*more, b="same", **payload):
        history = [event for minute in range(20, 0, -1) for event in temp_basal(minute)]
        record = envelope(
            history=history, needed=[1, 2, 3], glucose=[{"sgv": 100}] * 9, exact="DIGITS", **payload
        )
        file = project.scratch / "big.json"
        file.write_text(json.dumps(record, indent=2).replace('"DIGITS"', DIGITS))
        return project.orefval("minimize", "dev", b, "--input", file, "--output=small.json", *more)

    return minimize


def written(project):
    return json.loads((project.root / "small.json").read_text(), parse_float=str)["iobInput"]


def test_it_keeps_every_differing_key_both_answers_the_order_the_pairs_and_the_digits(project, minimize):
    minimize().expect(0, None, "still health data", "output.high", "output.low")
    small = written(project)
    assert small["history"] == [*temp_basal(7), *temp_basal(2)]
    assert (small["needed"], small["glucose"], small["exact"]) == ([1], [], DIGITS)
    assert "\n" not in (project.root / "small.json").read_text()


def test_with_a_key_only_that_difference_is_kept(project, minimize):
    minimize("--key=output.low").expect(0, None)
    assert written(project)["history"] == temp_basal(2)


def test_a_cut_that_hangs_is_undone_and_the_time_limit_keeps_the_smallest_so_far(project, minimize):
    minimize("--seconds=1", "--timeout=1.5", loops=True).expect(0, None, "stopped by the limit of 1 s")
    assert written(project)["glucose"]


def test_it_writes_nothing_where_there_is_no_difference_to_keep(project, minimize):
    minimize(b="dev").refused("nothing to minimise")
    project.commit("raises", {"oref.py": "def iob(payload): raise KeyError"})
    minimize(b="raises").refused("needs an answer from both sides", "KeyError")
    minimize(f"--output={project.scratch / 'big.json'}").refused("is an input")
    minimize(f"--output={project.repo / 'oref.py'}").refused("would overwrite")
    assert not (project.root / "small.json").exists()


def test_a_real_change_of_dose_is_not_cut_to_rounding_nor_an_answer_to_an_early_exit(project):
    algorithm = """
def determineBasal(p):
    full = {"eventualBG": 100} if p["glucose"] else {}
    return {"duration": 30, "rate": 1 + CHANGED * (1e-9 + sum(p["carbs"])), **full}
"""
    for branch, changed in (("dev", 0), ("same", 1)):
        project.commit(branch, {"oref.py": f"CHANGED = {changed}\n{algorithm}"})
    record = project.record("x.json", function="determineBasal", glucose=[1, 2], carbs=[0, 2, 1, 0])
    run = project.orefval("minimize", "dev", "same", "--input", record, "--output=small.json")
    run.expect(0, None, "the original record shows: more insulin (+3 U/h;", "more insulin (+2 U/h;")
    assert '"glucose":[1],"carbs":[2]' in (project.root / "small.json").read_text()


def test_a_difference_that_only_a_used_worker_shows_is_not_passed_off(project, minimize):
    sticky = """
import os, pathlib
def iob(payload):
    seen = pathlib.Path(os.environ["SCRATCH"], str(os.getppid()))  # The worker forks for each record.
    if payload["history"]:
        seen.touch()
    return seen.exists()
"""
    project.commit("dev", {"oref.py": "def iob(p): return False"})
    project.commit("sticky", {"oref.py": sticky})
    minimize(b="sticky").refused("keeps state")
    assert not (project.root / "small.json").exists()


@pytest.fixture
def minimize_settings(project):
    def minimize(differs, *more, profile=(), **preferences):
        """`differs` is a condition on the profile `p`, which also holds the preferences."""
        for branch, answer in (("dev", "False"), ("same", differs)):
            project.commit(branch, {"oref.py": f"def iob(i):\n p = i['profile']\n return bool({answer})"})
        profile = {**preferences, "sens": 47, **dict(profile)}
        record = project.record("x.json", profile=profile, preferences=preferences, glucose=[1, 2])
        return project.orefval("minimize", "dev", "same", "--input", record, "--output=small.json", *more)

    return minimize


def test_settings_go_back_in_both_places_and_those_that_matter_are_named(project, minimize_settings):
    chosen = {name: each.values[-1] for name, each in SETTINGS.items() if each.preference}
    chosen |= {"maxCOB": 75, "brand_new": 2, "unused": True}
    differs = "p['sigmoid'] and p['maxCOB'] < 100 and p.get('brand_new')"
    minimize_settings(differs, "--settings", profile={"dia": 6}, **chosen).expect(
        0,
        None,
        "settings that matter:\n  sigmoid = true (default false)\n  maxCOB = 75 (default 120)\n"
        "  brand_new = 2 (default not known)\n  ",
    )
    left = {name: each.default for name, each in SETTINGS.items() if each.preference}
    left |= {"sigmoid": True, "maxCOB": 75, "brand_new": 2}
    small = json.loads((project.root / "small.json").read_text())["iobInput"]
    assert (small["preferences"], small["profile"]) == (left, {**left, "dia": 10, "sens": 47})
    assert small["glucose"] == []


def test_without_the_flag_settings_stay(project, minimize_settings):
    assert "matter" not in minimize_settings("True", max_iob=3).expect(0, None).text
    assert written(project)["profile"] == {"max_iob": 3, "sens": 47}


def test_it_says_so_when_no_setting_matters(project, minimize_settings):
    minimize_settings("True", "--settings", max_iob=3).expect(0, None, "no setting matters")
    assert written(project)["preferences"] == {"max_iob": 0}


@pytest.mark.parametrize(
    ("differs", "named", "peak"), [("p['insulinPeakTime'] < 60", 1, 55), ("True", 0, 75)]
)
def test_the_profiles_peak_time_follows_the_curve(project, minimize_settings, differs, named, peak):
    chosen = {"curve": "ultra-rapid", "useCustomPeakTime": False, "insulinPeakTime": 90}
    run = minimize_settings(differs, "--settings", profile={"insulinPeakTime": 55}, **chosen).expect(0, None)
    assert run.text.count(" (default ") == run.text.count('curve = "ultra-rapid"') == named
    assert [written(project)[each]["insulinPeakTime"] for each in ("profile", "preferences")] == [peak, 75]


def test_a_setting_that_only_a_cut_frees_goes_back_too(minimize_settings):
    run = minimize_settings("p['max_iob'] or not i['glucose']", "--settings", max_iob=3)
    run.expect(0, None, "no setting matters")


def test_settings_that_were_not_tried_in_time_are_not_said_to_matter(minimize_settings):
    differs = "p['max_iob'] or __import__('time').sleep(1.1)"
    run = minimize_settings(differs, "--settings", "--seconds=1", max_iob=3, enableUAM=True)
    run.expect(0, None, "settings not yet put back:\n  max_iob = 3 (default 0)\n  enableUAM = true")


@given(st.lists(st.lists(st.integers(0, 20), max_size=6), max_size=6), st.data())
def test_shrinking_leaves_just_what_is_needed_in_its_order(lists, data):
    places = [(outer, inner) for outer, values in enumerate(lists) for inner in range(len(values))]
    needed = data.draw(st.sets(st.sampled_from(places)) if places else st.just(set()))
    record = {
        "a": [{"b": [(outer, inner) for inner in range(len(values))]} for outer, values in enumerate(lists)]
    }

    def left():
        return [place for element in record["a"] for place in element["b"]]

    shrink_lists(record, lambda: needed <= set(left()))
    assert left() == sorted(needed)
    assert all(element["b"] for element in record["a"])
