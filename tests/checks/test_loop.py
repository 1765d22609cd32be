import json

import pytest

from support.dosing import PROFILE
from support.project import BERLIN, CHICAGO, CLOCK, counts, rule

ALGORITHM = """
import json, os
LEFT = 0.5

def log(name, payload):
    with open(os.path.join(os.environ["SCRATCH"], name), "a") as file:
        print(json.dumps(payload), file=file)

def autosens(payload):
    return {"ratio": 1 + len(payload["tempTargets"])}

def iob(payload):
    log("iob", payload)
    return [{"iob": LEFT * sum(event.get("amount", 0) for event in payload["history"])}]

def meal(payload):
    return {"mealCOB": sum(entry["carbs"] for entry in payload["carbs"])}

def determineBasal(payload):
    log("determineBasal", payload)
    return {"rate": payload["meal"]["mealCOB"] / 10 - payload["iob"][0]["iob"], "duration": 30}
"""
HISTORY = [
    {"_type": "TempBasalDuration", "timestamp": CLOCK - 600, "duration (min)": 30},
    {"_type": "TempBasal", "timestamp": CLOCK - 600, "rate": 1.5},
    {"_type": "Bolus", "timestamp": CLOCK - 3600, "amount": 2},
]
MOMENT = {"profile": PROFILE, "carbs": [{"carbs": 30}], "glucose": [{"sgv": 150, "date": CLOCK * 1000}]}
LOOP = "--orefval-loop"


@pytest.fixture(autouse=True)
def corpus(project):
    project.commit("dev", {"oref.py": ALGORITHM})
    project.commit("faster", {"oref.py": ALGORITHM.replace("LEFT = 0.5", "LEFT = 0.25")})
    project.record("a.json", function="autosens", history=HISTORY, tempTargets=[{}], **MOMENT)
    project.record("m.json", BERLIN, "meal", pumpHistory=HISTORY[:2], **MOMENT)


def test_a_change_in_iob_is_followed_to_its_dose(project):
    project.compare(b="faster").equivalent(2)
    reports = ("--junitxml=report.xml", "--orefval-markdown=comment.md", "--orefval-html=page.html")
    run = project.compare_in_workers(LOOP, *reports, b="faster").expect(
        1,
        "DIFFERENT",
        counts(2, 0) + "loop cycles compared: 2   identical: 1   differing: 1\n",
        "assumed for each loop cycle: microboluses allowed",
        f"FAILED orefval::{CHICAGO}::loop[a.json] - more insulin (+0.5 U/h; +0.25 U over 30 min)",
        "changed lines: 1   run: 1",
    )
    assert run.verdict == (
        "DIFFERENT: 0 of 2 records and 1 of 2 loop cycles did not match. "
        "The dose changed in 1 of 2 determinations, with more insulin in 1."
    )
    cases = {case.get("name"): len(case) for case in project.junit().iter("testcase")}
    assert cases == {"autosens[a.json]": 0, "loop[a.json]": 1, "meal[m.json]": 0, "loop[m.json]": 0}
    assert "| more insulin | 1 | 0 |\n" in (comment := (project.root / "comment.md").read_text())
    assert not any(private in comment for private in ("a.json", "Chicago", "0.25 U"))
    assert '["a.json","loop",' in (project.root / "page.html").read_text()
    assert project.mismatches()["a.json"]["check"] == "loop"


def test_each_side_gets_its_own_answers_and_the_pump_that_the_history_shows(project):
    project.compare(LOOP, f"orefval::{CHICAGO}::loop[a.json]", b="faster").expect(
        1, "DIFFERENT", "0 of the corpus"
    )
    a, b = map(json.loads, project.log("determineBasal"))
    assert (a["iob"], b["iob"]) == ([{"iob": 1}], [{"iob": 0.5}])
    assert json.loads(project.log("iob")[0])["autosens"] == a["autosens"] == {"ratio": 2}
    assert (a["currentTemp"]["rate"], a["currentTemp"]["duration"]) == (1.5, 20)
    assert (a["preferences"]["max_iob"], len(a["preferences"])) == (4, 51)
    assert a["trioCustomOrefVariables"]["currentTDD"] == 26


def test_a_differing_iob_record_is_followed_to_its_dose_and_shards_keep_it(project):
    project.record("i.json", history=HISTORY, profile=PROFILE)
    phrases = ("followed to a dose: 1   differing: 1", "loop-dose[i.json]", "assuming glucose at 130")
    project.compare(LOOP, "-ki.json", "--orefval-shard=1/1", b="faster").expect(1, "DIFFERENT", *phrases)
    project.orefval("merge", "output", "--output=joined").expect(1, "DIFFERENT", *phrases)


def test_a_revision_against_itself_shows_no_change(project):
    project.compare(LOOP, b="dev").equivalent(2, "all 2 records and 2 loop cycles match")


def test_a_call_that_fails_fails_the_cycle_and_is_named(project):
    project.commit("broken", {"oref.py": ALGORITHM.replace("LEFT * sum", "1 / sum")})
    project.compare(LOOP, "-k", "m.json", b="broken").expect(
        1, "DIFFERENT", "in iob: error (ZeroDivisionError)"
    )


def test_kept_answers_serve_each_call_of_a_cycle(project):
    project.keeps_answers = True
    project.compare(LOOP, b="faster")
    calls = len(project.log("determineBasal"))
    project.compare(LOOP, b="faster").expect(1, "DIFFERENT", "more insulin in 1", "Reused from earlier runs")
    assert len(project.log("determineBasal")) - calls < calls


def test_shards_merge_into_the_whole_runs_verdict(project):
    project.record("b.json", function="autosens", history=HISTORY, tempTargets=[], **MOMENT)
    project.commit(
        "both", {"oref.py": ALGORITHM.replace("LEFT = 0.5", "LEFT = 0").replace("1 + len", "2 + len")}
    )
    whole = project.compare(LOOP, b="both")
    for part in "123":
        project.compare(LOOP, f"--orefval-shard={part}/3", f"--orefval-output=s{part}", b="both")
    assert project.orefval("merge", "s1", "s2", "s3").verdict == whole.verdict
    assert "2 of 3 records and 2 of 3 loop cycles did not match" in whole.verdict
    project.orefval("merge", "s1", "s2").expect(2, "INCOMPLETE")


def test_rules_and_limits_for_determinations_hold_for_cycles_and_trees_hold_only_records(project):
    project.commit("reckless", {"oref.py": ALGORITHM.replace("LEFT = 0.5", "LEFT = -1")})
    accept = project.accepting(rule("output.rate"), option="--accept")
    project.orefval("compare", "dev", "reckless", "--loop", accept).expect(
        0, "ACCEPTED", "dose limits broken: A 0   B 1\n", "loop[a.json]  B: 5 U/h"
    )
    project.orefval("diff", "output/dev", "output/reckless").equivalent(2, "dose limits: not checked")


def test_a_loop_with_no_record_to_start_from_is_not_passed_over(project):
    project.record("i.json", history=[])
    project.compare(LOOP, "--orefval-function=iob", b="dev").expect(2, "INCOMPLETE", "no loop cycle")


def test_a_number_that_is_not_finite_reaches_the_next_call_as_null(project):
    project.commit("nan", {"oref.py": ALGORITHM.replace('"ratio":', '"newisf": "NaN", "ratio":')})
    project.compare(LOOP, "-k", "loop and a.json", b="nan")
    assert json.loads(project.log("iob")[1])["autosens"] == {"newisf": None, "ratio": 2}
