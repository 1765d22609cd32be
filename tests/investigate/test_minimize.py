import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.investigate.shrink import shrink_lists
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
    run.expect(0, None, "the original record shows: more insulin (+3 U/h)", "more insulin (+2 U/h)")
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
