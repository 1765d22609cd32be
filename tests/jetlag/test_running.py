"""Planners through pytest and the `orefval jetlag` commands."""

import json
import shutil
import sys
import venv

import pytest

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.jetlag.journeys import frozen_journeys
from support.project import STAND_INS, read_files, write_files

TRIPS = {
    "journeys": [
        {
            "id": name,
            "legs": [
                {
                    "departure": {"airport": "JFK", "local": f"2026-09-{day}T19:00"},
                    "arrival": {"airport": "LHR", "local": f"2026-09-{day + 1}T07:00"},
                }
            ],
        }
        for name, day in (("T1", 10), ("T2", 20))
    ]
}
# One meal, in the last hour before the flight.
PLANNER = """
import json, os, sys, time
from datetime import datetime, timedelta
EARLY = 30

def plan(journey):
    departure = journey["legs"][0]["departure"]
    start = datetime.fromisoformat(departure["utc"]) - timedelta(minutes=EARLY)
    events = [{"id": "e", "type": "meal", "owner": "stop:0", "durationSource": "point_marker"}]
    # PLANTED
    events = [{"start": start.isoformat(), **event} for event in events]
    print("chatter", file=sys.stderr)
    return dict(scenario=journey["id"], system="toy", version="1", status="supported", events=events)

if __name__ == "__main__":
    json.dump(plan(json.load(sys.stdin)), sys.stdout)
"""
KINDS = ["toy:plan", f'"{sys.executable}" toy.py']


@pytest.fixture
def judge(project):
    write_files(project.root, {"trips.json": json.dumps(TRIPS), "toy.py": PLANNER})

    def run(*arguments, compare=project.compare, a=None, b=None):
        return compare("--orefval-journeys=trips.json", "--orefval-variations=0", *arguments, a=a, b=b)

    return run


def plant(project, code):
    write_files(project.root, {"toy.py": PLANNER.replace("# PLANTED", code)})


def test_the_reference_planner_passes_its_measures_and_its_property_under_xdist(project):
    options = ("--orefval-planner=reference", "--orefval-variations=4", "-kS04", "--orefval-html=page.html")
    project.compare_in_workers(*options, "-n2", "-v", a=None, b=None).expect(
        0, None, "11 passed", "orefval::jetlag::reference::variations[S04]", "[gw"
    )
    assert "NRT" in (project.root / "page.html").read_text()


def test_unassessable_is_skipped_with_its_reason_and_is_no_pass(project, judge):
    judge("--orefval-planner=toy:plan", "--junitxml=report.xml").expect(0, None, "skipped")
    cases = {case.get("name"): case for case in project.junit().iter("testcase")}
    assert (len(cases), cases["sleep[T1]"].get("classname")) == (20, "orefval.jetlag.toy")
    assert cases["sleep[T1]"].find("skipped").get("message").startswith("unassessable: ")
    judge("--orefval-planner=toy:plan", "-k", "sleep or capability").expect(1, None, "Nothing but capability")
    judge("--orefval-planner=toy:plan", "orefval::jetlag::toy::ownership[T2]").expect(0, None, " 1 passed")


@pytest.mark.parametrize("planner", KINDS, ids=["function", "command"])
@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(600)", "timed out"),
        ("os._exit(3)", "code 3"),
        ("events[0]['type'] = 'x'", "events[0].type"),
    ],
)
def test_a_planner_that_goes_wrong_fails_that_journey_only(project, judge, planner, fault, phrase):
    plant(project, f"if journey['id'] == 'T1': {fault}")
    timeout = 1.5 if "sleep" in fault else 60
    run = judge(f"--orefval-planner={planner}", f"--orefval-timeout={timeout}").expect(
        1, None, " 1 failed", phrase
    )
    assert "FAILED orefval::jetlag::toy::capability[T1]" in run.text


@pytest.mark.parametrize("parameters", ["offset_hours", "light_trace", "origin, destination"])
def test_a_function_that_takes_no_itinerary_is_unsupported(project, judge, parameters):
    write_files(project.root, {"toy.py": f"def plan({parameters}): raise SystemError"})
    project.orefval(
        "jetlag", "plan", "--planner=toy:plan", "--journeys=trips.json", "--output=p.json"
    ).expect(0, None)
    assert [plan["status"] for plan in json.loads((project.root / "p.json").read_text())["results"]] == [
        "unsupported"
    ] * 2
    project.orefval("jetlag", "evaluate", "p.json", "--journeys=trips.json").expect(
        1, None, "not an itinerary"
    )


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ("--orefval-planner=refrence", "is not `reference`"),
        ("--orefval-planner=toy:nothing", "AttributeError"),
        ("--orefval-planner=dawnward:nowhere", "nowhere"),
        ("--orefval-plans=trips.json", "must hold an array of plans"),
    ],
)
def test_a_planner_or_file_that_is_not_there_exits_2(judge, option, phrase):
    judge(option).refused(phrase)


def test_properties_catch_what_the_frozen_journeys_miss_and_print_a_journey_for_each_measure(project):
    plant(
        project,
        """
    if journey["profile"]["bedtime"] != "23:00": events[0]["owner"] = "stop:1"
    if journey["id"] == "S01" and departure["local"][11:] < "09":
        events.append({**events[0], "id": "shown", "eligibility": "preview"})
""",
    )
    planner, sides = "--orefval-planner=toy:plan", {"a": None, "b": None}
    project.compare(planner, "--orefval-variations=0", **sides).expect(0, None)

    def printed():
        run = project.compare_in_workers(planner, "-n0", "-k", "variations and S01", "-rN", **sides)
        run.expect(1, None, "variations of S01 fail ownership, publication")
        return [line for line in run.text.splitlines() if line.startswith("{")]

    lines = printed()
    assert lines == printed()
    # Shrinking has undone the changes that each failure does not need.
    late_sleeper, early_flight = (json.loads(line)["journeys"][0] for line in lines)
    original = frozen_journeys()[0].as_dict()
    assert (late_sleeper["legs"], early_flight["profile"]) == (original["legs"], original["profile"])
    for line, measure in zip(lines, ("ownership", "publication"), strict=True):
        write_files(project.root, {"shrunk.json": line})
        again = project.compare(planner, "--orefval-journeys=shrunk.json", "--orefval-variations=0", **sides)
        again.expect(1, None, " 1 failed", f"FAILED orefval::jetlag::toy::{measure}[S01]")


def sources_of(kind):
    """A planner's name, its files, and an edit that moves its advice."""
    if kind == "dawnward":
        files = read_files(STAND_INS / "dawnward_stand_in")
        return "dawnward:.", files, ("WAKE_DELAY_MINUTES = 0", "WAKE_DELAY_MINUTES = 5")
    if kind == "reference":
        folder = "pytest_orefval/jetlag/planners/reference"
        files = {
            f"{folder}/{name}": text for name, text in read_files(WORKERS.parent.parent / folder).items()
        }
        files |= {f"{folder.rsplit('/', depth)[0]}/__init__.py": b"" for depth in (1, 2, 3)}
        files[f"{folder}/__init__.py"] += (
            b"\n_whole = plan\ndef plan(j): p = _whole(j); del p['events'][:0]; return p"
        )
        return "reference", files, ("['events'][:0]", "['events'][:1]")
    return kind, {"toy.py": PLANNER.encode()}, ("EARLY = 30", "EARLY = 31")


@pytest.mark.parametrize(
    "kind", [*KINDS, "dawnward", "reference"], ids=["function", "command", "dawnward", "reference"]
)
def test_each_revision_runs_its_own_planner(project, judge, kind):
    planner, files, (before, after) = sources_of(kind)
    files = {name: text for name, text in files.items() if "__pycache__" not in name}
    project.commit("dev", files)
    project.commit("alike", {"README": "no change"})
    project.commit(
        "moved", {name: text.replace(before.encode(), after.encode()) for name, text in files.items()}
    )
    options = (f"--orefval-planner={planner}", "-k", "stability")
    judge(*options, a="dev", b="alike").expect(0, None, " 2 passed")
    judge(*options, a="dev", b="moved").expect(1, None, " 2 failed", "removed: ", "FAILED: 2 items")


def editable_python(project):
    venv.create(project.scratch / "venv")
    (libraries,) = project.scratch.glob("venv/lib/*/site-packages")
    (libraries / "planner.pth").write_text(str(project.repo))
    return project.scratch / "venv/bin/python"


def test_a_planner_from_outside_the_revisions_is_refused(project, judge, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project.root))
    outside = shutil.copytree(STAND_INS / "dawnward_stand_in", project.scratch / "dawnward")
    toy = project.root / "toy.py"
    for planner in (
        "reference",
        f"dawnward:{outside}",
        f"{toy}:plan",
        f"python3 {toy} oref.py",
        "python3 -m toy",
        "cat oref.py",
        f"cd {project.repo} && python3 oref.py",
        f"env python3 oref.py --from={project.repo}",
        f"{editable_python(project)} oref.py",
    ):
        judge(f"--orefval-planner={planner}", a="dev", b="same").refused("each revision's own checkout")
    judge("--orefval-planner=toy:plan", a="dev", b="same").refused("No module named 'toy'")
    judge("--orefval-planner=psutil:Process", a="dev", b="same").refused("the revision itself has no module")


def test_the_commands_go_from_a_planner_to_an_evaluation_faults_and_stability(project, judge):
    def jetlag(*arguments):
        return project.orefval("jetlag", *arguments, "--journeys=resolved.json")

    def saved(name):
        return json.loads((project.root / name).read_text())

    project.orefval("jetlag", "validate").expect(0, None)
    project.orefval("jetlag", "validate", "trips.json", "--output=resolved.json").expect(0, None)
    for name, planner in (("ours", "reference"), ("toy", "toy:plan")):
        jetlag("plan", f"--planner={planner}", f"--output={name}.json").expect(0, None, "2 plans")
    jetlag("evaluate", "ours.json", "toy.json", "--output=e.json", "--html=e.html", "--self-test").expect(
        0, None
    )
    assert [(result["system"], result["scenario"]) for result in saved("e.json")["results"]] == [
        (system, trip) for system in ("reference", "toy") for trip in ("T1", "T2")
    ]
    jetlag("faults", "ours.json", "--output=f.json").expect(0, None)
    assert {control["caught"] for control in saved("f.json")["controls"]} == {True}
    jetlag("stability", "ours.json", "ours.json", "--require-identical").expect(0, None, "STABLE")
    jetlag("stability", "ours.json", "toy.json", "--require-identical", "--output=s.json").expect(
        1, None, "CHANGED"
    )
    assert saved("s.json")["identical"] is False
    jetlag("evaluate", "ours.json", "--output=ours.json").refused("is an input")
    jetlag("evaluate", "--output", "ours.json", "toy.json").refused("is no evaluation")
    jetlag("plan", "--planner=toy:plan", "--output=toy.py").refused("is an input")

    write_files(project.root, {"toy.json": json.dumps(saved("toy.json")["results"][:1])})
    files = ("--orefval-plans=ours.json", "--orefval-plans=toy.json")
    judge(*files, "-k", "T2").expect(1, None, " 1 failed", "FAILED orefval::jetlag::toy::capability[T2]")
    judge(*files, "--junitxml=ours.json").refused("is an input")
    assert len(saved("ours.json")["results"]) == 2


def test_an_advisory_fails_only_a_strict_run(project, judge):
    plant(project, "events.append({**events[0], 'id': 'again'})")
    judge("--orefval-planner=toy:plan").expect(0, None)
    judge("--orefval-planner=toy:plan", "--orefval-strict").expect(1, None, "toy::duplicates[T1]")
