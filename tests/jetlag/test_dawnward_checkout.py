import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import pytest_orefval
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journeys import frozen_journeys, resolve_journeys
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.planners.dawnward import describe, import_root, translate

STAND_IN = Path(__file__).parents[1] / "support" / "dawnward_stand_in"
WORKER = Path(pytest_orefval.__file__).parent / "workers" / "dawnward_call.py"


@pytest.fixture
def raw_plan(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(import_root(STAND_IN))
    yield runpy.run_path(str(WORKER))["raw_plan"]
    del sys.modules["circadian"]


def git(folder, *words):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *words], cwd=folder, text=True).strip()


@pytest.fixture
def checkout(tmp_path):
    folder = shutil.copytree(STAND_IN, tmp_path / "checkout")
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Start")
    return folder


def past_journey(**overrides):
    leg = {
        "departure": {"airport": "JFK", "local": "2020-03-10T19:00"},
        "arrival": {"airport": "LHR", "local": "2020-03-11T06:00"},
    }
    document = {"journeys": [{"id": "T1", "legs": [leg], "profileOverrides": overrides}]}
    return resolve_journeys(document, "the test")[0].as_dict()


def test_the_shared_traveller_is_asked_for_without_dawnwards_default_melatonin(raw_plan):
    assert raw_plan(past_journey())["request"] == {
        "legs": [
            {
                "origin_tz": "America/New_York",
                "dest_tz": "Europe/London",
                "departure_datetime": "2020-03-10T19:00",
                "arrival_datetime": "2020-03-11T06:00",
            }
        ],
        "prep_days": 3,
        "wake_time": "07:00",
        "sleep_time": "23:00",
        "uses_melatonin": False,
        "uses_caffeine": True,
        "uses_exercise": False,
        "caffeine_cutoff_hours": 8,
        "light_exposure_minutes": 60,
        "nap_preference": "all_days",
        "schedule_intensity": "balanced",
    }


def test_each_part_of_the_profile_reaches_the_request(raw_plan):
    hours = {"bedtime": "01:00", "wakeTime": "09:30", "preparationDays": 1}
    journey = past_journey(caffeine=False, naps=False, supplements=True, **hours)
    journey["profile"]["pace"] = "gentle"
    request = raw_plan(journey)["request"]
    assert (request["sleep_time"], request["wake_time"], request["prep_days"]) == ("01:00", "09:30", 1)
    assert (request["uses_caffeine"], request["uses_melatonin"]) == (False, True)
    assert (request["nap_preference"], request["schedule_intensity"]) == ("no", "gentle")


def test_a_pace_with_no_preset_is_refused_by_name(raw_plan):
    journey = past_journey()
    journey["profile"]["pace"] = "brisk"
    with pytest.raises(ValueError, match="no preset for the pace 'brisk'"):
        raw_plan(journey)


def test_the_clock_is_the_reference_instant_at_home_so_a_past_journey_keeps_its_preparation(raw_plan):
    raw = json.loads(json.dumps(raw_plan(past_journey())))
    # 72 elapsed hours, across the change to summer time.
    assert raw["current_datetime"] == "2020-03-07T18:00:00"
    assert raw["response"]["interventions"][0]["day"] == -3


def test_the_stand_in_is_clean_on_single_flights_and_unsupported_on_the_rest(raw_plan):
    about = describe(STAND_IN)
    for journey in frozen_journeys():
        raw = raw_plan(journey.as_dict())
        measures = judge_plan(journey, msgspec.convert(translate(journey, raw, about), Plan)).measures
        failed = [name for name, measure in measures.items() if measure.status == "fail"]
        expected = ([], "pass") if len(journey.legs) == 1 else (["capability"], "unassessable")
        assert (failed, measures["light"].status) == expected, journey.id
        assert len(raw["request"]["legs"]) == len(journey.legs)


def test_a_folder_with_no_planner_is_refused_with_what_was_looked_for(tmp_path):
    with pytest.raises(OrefvalError, match=r"api/_python/circadian/__init__\.py"):
        import_root(tmp_path)


def test_a_checkout_gives_its_commit_and_says_when_it_is_modified(checkout):
    about = describe(checkout)
    assert (about["commit"], about["modified"]) == (git(checkout, "rev-parse", "HEAD"), False)
    assert f"{sys.version_info.major}.{sys.version_info.minor}" in about["runtime"]
    (import_root(checkout) / "circadian" / "__init__.py").write_text("")
    assert describe(checkout)["modified"] is True


def test_describing_a_checkout_leaves_its_index_alone(checkout):
    os.utime(import_root(checkout) / "circadian" / "__init__.py", (1, 1))
    before = (checkout / ".git" / "index").read_bytes()
    assert describe(checkout)["modified"] is False
    assert (checkout / ".git" / "index").read_bytes() == before


def test_a_copy_is_not_given_the_commit_of_a_repository_around_it(checkout):
    about = describe(shutil.copytree(STAND_IN, checkout / "vendored"))
    assert (about["commit"], about["modified"]) == (None, None)


def test_the_licence_is_undeclared_until_there_is_a_file(tmp_path):
    assert describe(tmp_path)["licence"] == "not declared in a licence file"
    (tmp_path / "LICENSE.md").write_text("Terms")
    assert describe(tmp_path)["licence"] == "see LICENSE.md in the checkout"
