"""A search spends its tries on the change, makes the rare inputs that it needs, and follows it to a dose."""

import re

import pytest

from support.project import shell_words
from support.searching import DOSES, DOSING, branch, changed, findings, search

LOOPING = """
def makeProfile(payload):
    ratio = payload["carbRatios"]["schedule"][0]["ratio"]
    if ratio < 3:
        raise ValueError("no such carb ratio")
    return {"max_iob": payload["preferences"].get("max_iob", 9), "carb_ratio": ratio}

def iob(payload):
    total = 0
    for event in payload["history"]:
        if event.get("eventType") == "Temp Basal":
            total += 1
    return [{"iob": total}]

def meal(payload):
    return {"carbs": len(payload["carbs"])}

def autosens(payload):
    return {"ratio": 1 + len(payload["glucose"]) / 1000}

def determineBasal(payload):
    rate = payload["profile"]["max_iob"] * payload["autosens"]["ratio"] / 10
    return {"rate": round(rate, 2), "duration": 30, "reason": "", "deliverAt": payload["clock"]}
"""


def search_for(project, old, new, *flags):
    branch(project, LOOPING.replace(old, new), LOOPING)
    return search(project, "--dose-limits=off", *flags)


def tries_of(run):
    return {name: int(count) for name, count in re.findall(r"(\w+): (\d+) tries, from", run.text)}


def test_a_changed_default_is_found_by_leaving_its_preference_out_and_followed_to_its_dose(project):
    run = search_for(project, '"max_iob", 9', '"max_iob", 0', "--tries=250")
    run.expect(1, "DIFFERENT", "1 with a changed dose", "in a loop cycle with glucose at", "less insulin")
    assert "max_iob" not in findings(project.root / "found")[0]["preferences"]
    assert tries_of(run)["makeProfile"] > 200
    command = shell_words(run.text.partition("to rerun it:\n")[2].splitlines()[0], project.root)
    again = project.pytester.runpytest_inprocess("-n0", *command[1:])
    again.stdout.fnmatch_lines(
        ["followed to a dose: 1   differing: 1", "DIFFERENT*The dose changed in 1 of 1*"]
    )


def test_a_changed_limit_is_tried_between_its_values_and_a_profile_that_only_b_makes_changes_the_dose(
    project,
):
    run = search_for(project, "ratio < 3", "ratio < 2.8", "--tries=300", "-x")
    run.expect(1, "DIFFERENT", "a refusal turned into an answer", "run: 1   not run: 0")
    assert 2.8 <= findings(project.root / "found")[0]["carbRatios"]["schedule"][0]["ratio"] < 3


def test_a_cheap_function_that_cannot_reach_the_change_gets_next_to_no_tries(project):
    tries = tries_of(search_for(project, "/ 1000", "/ 100", "--tries=120").expect(1, "DIFFERENT"))
    assert tries["autosens"] >= 100


def test_a_field_that_only_the_source_names_is_given_to_an_event_that_passes_the_guard(project):
    run = search_for(project, "total += 1", 'total += 1 + bool(event.get("delivered"))', "--tries=1500", "-x")
    run.expect(1, "DIFFERENT", "(iob, beyond the app's limits)", "delivered")


@pytest.mark.parametrize(
    "condition",
    [
        'profile.get("max_basal", 0) is None',
        '"duration" not in payload["currentTemp"]',
        'profile.get("curve") == "bilinear"',
    ],
)
def test_inputs_that_no_app_would_make_are_found_and_marked(project, condition):
    branch(project, changed(f"if {condition}:", "    rate = 3"))
    search(project, DOSES, "--tries=1500", "-x").expect(
        1, "DIFFERENT", "(determineBasal, beyond the app's limits)"
    )


def test_a_finding_that_reaches_no_dose_says_so(project):
    branch(project, DOSING.replace('{"max_iob": ', '{"most": '))
    run = search(project, "--function=makeProfile", "--tries=5").expect(
        1, "DIFFERENT", "1 not followed to a dose"
    )
    assert "changed dose" not in run.text


QUIET = "stopped early"
RENAMED = changed("if glucose > 10**6:", "    rate = 3")


def test_it_stops_early_on_a_renaming_though_one_of_its_lines_cannot_run(project, monkeypatch):
    monkeypatch.setattr("pytest_orefval.search.search._QUIET_IF_HARMLESS", 50)
    branch(project, re.sub(r'(?<!")\brate\b', "speed", RENAMED), RENAMED)
    search(project, DOSES, "--seconds=600", "--dose-limits=off").expect(0, None, "NOTHING FOUND", QUIET)


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        (RENAMED, "--tries=40"),
        (RENAMED, "--dose-limits=require"),
        (RENAMED.replace("10**6", "10**7"), "--seed=0"),
        (RENAMED.replace("rate = 3", "rate = abs(3)"), "--seed=0"),
    ],
    ids=["tries", "breaches", "no effect", "not run"],
)
def test_it_goes_on_while_there_is_something_left_to_learn(project, monkeypatch, source, flag):
    monkeypatch.setattr("pytest_orefval.search.search._QUIET", 5)
    monkeypatch.setattr("pytest_orefval.search.search._QUIET_IF_HARMLESS", 5)
    branch(project, source, RENAMED)
    run = search(project, DOSES, flag, *([] if "tries" in flag else ["--seconds=1"]))
    assert "tries: " in run.text
    assert QUIET not in run.text
