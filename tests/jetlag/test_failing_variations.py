"""What a reviewer sees of a variation that fails, and of one that is fixed."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from pytest_orefval.jetlag.journeys import resolve_journeys
from pytest_orefval.jetlag.planners import reference
from pytest_orefval.jetlag.trip_text import flights_in_words, what_was_varied
from support.project import write_files


def trip(*legs, **more):
    ends = [[dict(zip(("airport", "local"), end.split(), strict=True)) for end in leg] for leg in legs]
    return {"id": "T1", "legs": [{"departure": one, "arrival": other} for one, other in ends], **more}


TRIP = trip(("JFK 2026-09-10T19:00", "LHR 2026-09-11T07:00"))
# It always has a meal after the departure. For anybody who keeps other hours, it may have one more fault.
PLANNER = """
import reference

def plan(journey):
    made = reference.plan(journey)
    events = made["events"]
    next(each for each in reversed(events) if each["type"] == "meal")["owner"] = "stop:0"
    sleeps = [each for each in events if each["type"] == "sleep" and each["owner"] == "stop:1"]
    if journey["profile"]["bedtime"] != "23:00":
        %s
    return made
"""
REFERENCE = {
    f"reference/{each.name}": each.read_text() for each in Path(reference.__file__).parent.glob("*.py")
}
FAULTS = {
    "sound": "pass",
    "hangs": "import time; time.sleep(60)",
    "overlap": "events.append(dict(sleeps[1], id='x', type='stay_awake', durationSource='explicit_window'))",
    "short": "made |= {'days': None, 'events': [e for e in events if e['start'] <= sleeps[0]['start']]}",
    "gap": "events[:] = [e for e in events if e['start'] != sleeps[1]['start']]",
}
OPTIONS = ("--orefval-planner=toy:plan", "--orefval-journeys=trips.json", "--orefval-variations=6")


@pytest.fixture
def compare(project):
    write_files(project.root, {"trips.json": json.dumps({"journeys": [TRIP]})})

    def run(a, b, *more, how=project.compare):
        for name in (a, b):
            project.commit(name, REFERENCE | {"toy.py": f"# {name}{PLANNER % FAULTS[name]}"})
        return how(*OPTIONS, "--orefval-fail-on=new", *more, a=a, b=b)

    return run


def test_a_new_finding_ends_the_summary_opens_the_reports_and_is_drawn_beside_a(project, compare, tab):
    reports = ("--orefval-html=page.html", "--orefval-markdown=c.md")
    run = compare("sound", "overlap", "-n1", *reports, how=project.compare_in_workers).expect(1, None)
    lines = run.text.splitlines()
    (saved,) = (number for number, line in enumerate(lines) if line.startswith('{"version"'))
    assert [line.split()[0] for line in lines[saved - 3 : saved]] == ["The", "Varied:", "Save"]
    last_screen = " ".join(" ".join(lines[-24:]).split())
    for phrase in (
        "FAILED: 1 new finding against sound",
        "Worst sleep in a variation of T1",
        "in place of 23:00 to 07:00",
    ):
        assert phrase in last_screen
    assert "Not examined" not in run.text
    assert (project.root / "c.md").read_text().startswith("### FAILED: ")

    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto((project.root / "page.html").as_uri())
        assert tab.locator("h1").text_content() == "FAILED"
        assert "new in a variation" in tab.locator(".grid .has-new").text_content()
        tab.locator("#brief a").first.click()
        section = tab.locator(":target")
        assert "the traveller sleeps from" in section.text_content()
        a, b = (section.locator(f".side-{side}:visible").first for side in "ab")
        assert a.locator(".date").text_content() == b.locator(".date").text_content()
        assert (a.locator(".flagged").count(), b.locator(".flagged").count() > 0) == (0, True)
        assert section.locator(".side-b .ring").first.is_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert "Not examined" in tab.locator("#notice").text_content()


def test_the_decision_follows_the_whole_failures_that_pytest_repeats_on_ci(compare, monkeypatch):
    monkeypatch.setenv("CI", "true")
    before, _, after = compare("sound", "overlap").expect(1, None).text.rpartition('{"version"')
    assert "short test summary" in before
    assert "FAILED: 1 new finding against sound" in after


def test_a_journeys_own_finding_counts_once_and_a_fix_in_a_variation_counts(compare):
    run = compare("overlap", "sound", "-v").expect(
        0, None, "findings: new 0 ", "unchanged 2\n", "Not examined"
    )
    assert "fixed in a variation of T1 sleep" in run.text
    assert '{"version"' not in run.text
    compare("overlap", "sound", "-k", "variations").expect(0, None, "unchanged: 2 ownership in variations")


def test_a_variation_that_loses_advice_is_new(compare):
    compare("sound", "short").expect(1, None, "new (lost coverage) in a variation of T1 coverage", "fixed 0")


def test_variations_that_hangs_left_untried_are_no_pass(compare):
    compare("hangs", "sound", "--orefval-timeout=1", "--orefval-variations=25", "-k", "variations").expect(
        1, None, "the other variations of T1 were not tried"
    )


def test_only_a_strict_run_fails_on_a_night_that_a_variation_misses(compare):
    compare("sound", "gap").expect(0, None)
    compare("sound", "gap", "--orefval-strict").expect(1, None, "new in a variation of T1 nights")


def test_a_trip_and_what_was_varied_in_words():
    out, back = (
        ("JFK 2026-09-10T19:00", "LHR 2026-09-11T07:00"),
        ("LHR 2026-09-15T12:00", "JFK 2026-09-15T15:00"),
    )
    later = ("JFK 2026-10-20T18:00", "LHR 2026-10-21T06:30"), ("LHR 2026-10-22T12:00", "JFK 2026-10-22T15:00")
    trips = [trip(out, back), trip(*later, id="T2", profileOverrides={"bedtime": "22:00"})]
    original, varied = resolve_journeys({"journeys": trips}, "own")
    assert flights_in_words(varied) == (
        "JFK Tue 20 Oct 2026 18:00 to LHR Wed 21 Oct 2026 06:30, "
        "then LHR Thu 22 Oct 2026 12:00 to JFK Thu 22 Oct 2026 15:00"
    )
    assert what_was_varied(original, varied).split("; ") == [
        "it leaves 40 days later",
        "it leaves at 18:00 in place of 19:00",
        "the flight JFK-LHR takes 7h30 in place of 7h00",
        "the stay at LHR takes 29h30 in place of 101h00",
        "the traveller sleeps from 22:00 to 07:00 in place of 23:00 to 07:00",
        "the clocks now change in Europe/London during the plan",
    ]
    assert what_was_varied(original, replace(original)) == "nothing, so this is T1 itself"
