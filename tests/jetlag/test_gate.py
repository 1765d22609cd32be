"""A planner's pull request: new, fixed and unchanged findings, and the one verdict."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.project import git, write_files

TRIP = {
    "departure": {"airport": "JFK", "local": "2026-09-10T19:00"},
    "arrival": {"airport": "LHR", "local": "2026-09-11T07:00"},
}
TRIPS = json.dumps({"journeys": [{"id": name, "legs": [TRIP]} for name in ("T1", "T2")]})
# On T1 it has two findings: a meal at home after the departure, and light in the night's sleep.
PLANNER = """
from datetime import datetime, timedelta

def plan(journey):
    leaves = datetime.fromisoformat(journey["legs"][0]["departure"]["utc"])
    def event(type, start, end=None):
        times = {key: (leaves + timedelta(hours=hours)).isoformat()
                 for key, hours in (("start", start), ("end", end)) if hours is not None}
        source = "explicit_window" if end else "point_marker"
        return {"id": type, "type": type, "owner": "stop:0", "durationSource": source, **times}
    known = journey["id"] == "T1"
    meal, sleep = event("meal", 1 if known else -1), event("sleep", -20, -12)
    light = event("seek_light", *((-14, -13) if known else (-11, -10)))
    plan = dict(scenario=journey["id"], system="toy", version="1", status="supported")
    events = [meal, sleep, light]
    # PLANTED
    return plan | {"events": events}
"""
FIX = "meal.update(event('meal', -1))"
BREAK = "events.append(event('exercise', 2)) if not known else None"
HIDE = "update(visible=False, eligibility='suppressed')"
OURS = ("--orefval-planner=toy:plan", "--orefval-journeys=trips.json", "--orefval-variations=0")
NEW = "--orefval-fail-on=new"


def toy(code=""):
    return {"toy.py": PLANNER.replace("# PLANTED", code)}


def counts(new, fixed, unchanged):
    return f"findings: new {new}   fixed {fixed}   unchanged {unchanged}\n"


@pytest.fixture
def plans(project):
    """Write a file of the toy's plans, without a child process."""
    from pytest_orefval.jetlag.journeys import read_journeys

    write_files(project.root, {"trips.json": TRIPS, **toy()})

    def write(code=""):
        exec(toy(code)["toy.py"], module := {})
        made = [module["plan"](each.as_dict()) for each in read_journeys(project.root / "trips.json")]
        write_files(project.root, {"plans.json": json.dumps(made)})

    write()
    evaluate(project, "--output=base.json").expect(1, None)
    return write


def evaluate(project, *more):
    return project.orefval("jetlag", "evaluate", "plans.json", "--journeys=trips.json", *more)


def gate(project, *more):
    return evaluate(project, "--baseline=base.json", "--fail-on=new", *more)


def alone(project, *more):
    return project.compare(*more, a=None, b=None)


def make_old(project):
    """As commit 6acee7b wrote it."""
    saved = json.loads((project.root / "base.json").read_text())
    del saved["journeys"], saved["strict"]
    saved["version"] = 1
    for result in saved["results"]:
        del result["extraChecks"], result["advice"]
        for finding in (each for outcome in result["measures"].values() for each in outcome["findings"]):
            del finding["involved"]
    write_files(project.root, {"base.json": json.dumps(saved)})


@pytest.mark.parametrize(
    ("change", "expected", "phrase"),
    [
        ("for e in events: e['id'] += '2'; plan['version'] = '2'", (0, 0, 2), "No new finding"),
        (FIX, (0, 1, 1), "fixed T1 ownership: meal"),
        ("known and events.remove(meal)", (0, 1, 1), "No new finding"),
        (BREAK, (1, 0, 2), "new T2 ownership: exercise"),
        ("events.append(meal | {'id': 'again'})", (1, 0, 2), "new T1 ownership"),
        ("known and meal.update(type='exercise')", (1, 1, 1), "new T1 ownership"),
        ("known and light.update(event('seek_light', -14, -12.5))", (1, 1, 1), "new T1 light"),
        (f"known and meal.{HIDE}", (1, 0, 1), "hidden or no longer accepted"),
        (f"[each.{HIDE} for each in events if known]", (3, 0, 0), "has no accepted event"),
        ("known and events.remove(light)", (1, 0, 1), "light is now unassessable"),
        ("known and events.remove(sleep)", (1, 0, 1), "no sleep to hold the light against"),
        ("known and plan.update(status='unsupported')", (3, 0, 0), "new (lost coverage) T1 ownership"),
    ],
)
def test_findings_are_matched_by_their_events_and_only_a_real_fix_counts(
    project, plans, change, expected, phrase
):
    plans(change)
    assert gate(project).expect(int(expected[0] > 0), None, phrase).text.startswith(counts(*expected))
    make_old(project)
    gate(project).expect(int(expected[0] > 0), None, counts(*expected), "matched by id alone")


def test_an_old_finding_whose_times_cannot_be_read_is_neither_unchanged_nor_fixed(project, plans):
    make_old(project)
    write_files(
        project.root, {"base.json": (project.root / "base.json").read_text().replace("meal meal (", "(")}
    )
    gate(project).expect(1, None, counts(1, 0, 1), "lacks the times of the events in 1 finding")


def test_a_journey_that_changed_under_its_id_fixes_nothing(project, plans):
    write_files(project.root, {"trips.json": TRIPS.replace("T19:00", "T18:00", 1)})
    plans(FIX)
    gate(project).expect(1, None, counts(1, 0, 0), "had other flights")


def test_a_crash_on_a_journey_that_was_only_declined_is_new(project, plans):
    plans("known and plan.update(status='unsupported')")
    evaluate(project, "--output=base.json")
    gate(project).expect(0, None, counts(0, 0, 1))
    plans("known and plan.update(status='failed')")
    gate(project).expect(1, None, counts(1, 0, 0))


def test_a_strict_gate_fails_on_new_advisories_only(project, plans):
    gate(project, "--strict").expect(0, None)
    plans("events.append(sleep | {'id': 'again'}) if not known else None")
    gate(project).expect(0, None)
    gate(project, "--strict").expect(1, None, "new T2 duplicates")


def test_a_baseline_that_is_none_is_refused_and_a_real_one_is_never_overwritten(project, plans):
    saved = (project.root / "base.json").read_text()
    gate(project, "--output=base.json").refused("is an input")
    alone(project, *OURS, "--orefval-baseline=base.json", "--orefval-html=base.json").refused("is an input")
    evaluate(project, "--baseline=base.json").expect(1, None, "no new finding")
    evaluate(project, "--fail-on=new").refused("without --baseline")
    for text, phrase in (
        (TRIPS, "is not an evaluation"),
        (saved[:200], "cannot read the baseline"),
        (saved.replace('"T1"', '"X1"').replace('"T2"', '"X2"'), "none of these journeys"),
        (saved.replace('"status": "fail"', '"status": "pass"'), "does not fit its findings"),
    ):
        write_files(project.root, {"base.json": text})
        gate(project).refused(phrase)
    write_files(project.root, {"base.json": "\ufeff" + saved.replace("\n", "\r\n")})
    gate(project).expect(0, None, counts(0, 0, 2))


def test_the_job_in_the_docs_judges_two_revisions_from_inside_their_repository(project, monkeypatch):
    docs = (Path(__file__).parents[2] / "docs/jetlag/gate.md").read_text()
    job = shlex.split(re.search(r"- run: >-\n\s+pytest (.*?)\n\s+- ", docs, re.DOTALL)[1])
    own_test = {"test_own.py": "import missing", "pytest.ini": "[pytest]\ntestpaths = ."}
    project.commit("dev", {"my_planner.py": PLANNER, "trips.json": TRIPS, **own_test})
    monkeypatch.chdir(project.repo)

    def run(code):
        project.commit("dev", {"my_planner.py": toy(code)["toy.py"]})
        return alone(project, *job, *OURS[1:], "--orefval-html=page.html")

    run(FIX).expect(0, None, counts(0, 1, 1), "1 xfailed", "The advice changed for T1.")
    run("").expect(1, None, counts(1, 0, 1), "FAILED: 1 item, with 1 new finding")
    project.root = project.repo
    suite = project.junit()
    cases = suite.findall("testcase")
    assert cases[0].find("failure").get("message").startswith("new: meal")
    assert (suite.get("tests"), suite.get("skipped")) == (str(len(cases)), "2")
    assert git(project.repo, "rev-parse", "HEAD") in {each.get("value") for each in suite.iter("property")}
    assert re.match(
        r"### FAILED: 1 new finding against `HEAD\^1`\n\n.*\n.*\n\| Worst \| ownership in `T1`",
        (project.repo / "comment.md").read_text(),
    )
    assert "with 1 new finding" in (project.repo / "page.html").read_text()


def test_a_variation_fails_only_if_a_passes_it(project, plans):
    project.commit("dev", toy())
    project.commit(
        "odd", toy("journey['profile']['bedtime'] != '23:00' and meal.update(eligibility='preview')")
    )
    options = (*OURS, NEW, "--orefval-variations=6", "-k", "variations and T1")
    run = project.compare_in_workers(*options, "-n1", "--orefval-markdown=c.md", a="dev", b="odd")
    run.expect(
        1, None, "findings: new 1 ", "new in a variation of T1 publication", "ownership (A fails it too)"
    )
    assert "new in a variation of T1" in (project.root / "c.md").read_text()
    project.compare(*options, a="odd", b="odd").expect(0, None, "findings: new 0 ", "1 xfailed")
    alone(project, *options, "--orefval-baseline=base.json").expect(
        0, None, "variations could not be compared"
    )


def test_the_last_line_agrees_with_the_exit_code_whatever_is_selected(project, plans):
    options = ("--orefval-plans=plans.json", "--orefval-journeys=trips.json")
    run = alone(project, *options, "-k", "intervals").expect(0, None, "2 items with hard findings left out")
    assert "FAILED" not in run.text
    plans("events.remove(light)")
    alone(project, *options, "--orefval-baseline=base.json", NEW, "-k", "ownership").expect(
        0, None, "2 items with hard findings left out"
    )
    alone(project, *options, "--orefval-baseline=base.json", NEW, "-k", "light").expect(
        1, None, counts(1, 0, 0), "FAILED: 1 item"
    )


def test_the_comment_holds_no_log_of_the_planner(project, plans):
    write_files(project.root, toy("assert not known, 'secret @someone'"))
    alone(project, *OURS, "--orefval-markdown=c.md").expect(1, None, "secret")
    comment = (project.root / "c.md").read_text()
    assert ("T1 capability" in comment, "secret" in comment) == (True, False)


def test_a_plan_command_that_makes_no_plan_keeps_its_earlier_output(project, plans):
    command = ("jetlag", "plan", "--planner=toy:plan", "--journeys=trips.json", "--output=kept.json")
    project.orefval(*command).expect(0, None)
    kept = (project.root / "kept.json").read_bytes()
    write_files(project.root, toy("1 / 0"))
    project.orefval(*command).refused("left as it is", "ZeroDivisionError")
    project.orefval(*command, "--planner=reference").refused("given twice")
    assert (project.root / "kept.json").read_bytes() == kept


def test_provenance_is_that_of_the_planners_own_project_and_is_given_once(project, plans):
    git(project.root, "init", "--quiet")
    git(project.root, "commit", "--quiet", "--allow-empty", "--message=Another project")
    commit = project.commit("dev", toy("assert known; plan['provenance'] = {'model': 'x'}"))
    for planner, expected in (("Trio/toy.py:plan", commit), ("toy:plan", "not declared")):
        text = alone(project, *OURS[1:], f"--orefval-planner={planner}").text
        assert re.findall(r"Provenance: commit ([^;]*)", text) == [expected]
