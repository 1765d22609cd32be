"""Plans that satisfy the ten measures, and that no traveller could use."""

import json
from datetime import datetime, timedelta

import pytest

from pytest_orefval.jetlag import evaluate
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.jetlag.journeys import frozen_journeys, resolve_journeys
from pytest_orefval.jetlag.planners import reference
from support.project import write_files

LEG = {
    "departure": {"airport": "JFK", "local": "2026-09-10T19:00"},
    "arrival": {"airport": "LHR", "local": "2026-09-11T07:00"},
}
TRIP = {"id": "T1", "legs": [LEG]}


def event(kind, start="2026-09-13T12:00Z", hours=None, **more):
    owner = "stop:0" if start < "2026-09-11" else "stop:1"
    made = {"type": kind, "owner": owner, "start": start, "durationSource": "point_marker"}
    if hours is not None:
        end = datetime.fromisoformat(start) + timedelta(hours=hours)
        made |= {"end": end.isoformat(), "durationSource": "explicit_window"}
    return made | more


def plan_of(*events, **more):
    numbered = [{"id": f"e{number}", **each} for number, each in enumerate(events)]
    return {
        "scenario": "T1",
        "system": "toy",
        "version": "1",
        "status": "supported",
        "events": numbered,
    } | more


def rules(plan, journey=TRIP, *, with_nights=False, **profile):
    checks = evaluate(journey | ({"profileOverrides": profile} if profile else {}), plan)["extraChecks"]
    if not with_nights:
        del checks["nights"]
    assert all(each["status"] == ("advisory" if each["findings"] else "pass") for each in checks.values())
    return [finding["rule"] for each in checks.values() for finding in each["findings"]]


NIGHT = event("sleep", "2026-09-11T22:00Z", 8)
FAR, NONE, REFUSED, EARLY = (
    "dates.far-from-trip",
    "advice.none",
    "profile.refused",
    "profile.early-preparation",
)
LONG, SHORT = "lengths.too-long", "lengths.too-short"


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([NIGHT], []),
        ([event("wake", "1999-01-01T07:00Z")], [FAR, NONE]),
        ([event("sleep", "2027-09-11T22:00Z", 8)], [FAR, NONE]),
        ([NIGHT, event("meal", "2026-10-02T06:00Z"), event("meal", "2026-08-31T23:00Z")], []),
        ([NIGHT, event("meal", "2026-10-02T06:01Z"), event("meal", "2026-08-31T22:59Z")], [FAR, FAR]),
        ([NIGHT, event("caffeine_cutoff", hours=9000)], [FAR]),
        ([event("wake"), event("wake", "2026-09-14T06:00Z"), event("meal")], [NONE]),
        ([event("bedtime")], [NONE]),
        ([event("bedtime"), event("wake", "2026-09-13T20:00Z")], []),
        ([NIGHT | {"visible": False}], [NONE]),
        ([event("sleep", "2026-09-09T03:00Z", 8)], ["advice.only-at-home"]),
        ([event("sleep", hours=70)], [LONG]),
        ([event("sleep", hours=16)], []),
        ([event("sleep", hours=12), event("sleep", "2026-09-14T00:00Z", 12)], [LONG]),
        ([event("stay_awake", hours=24), event("stay_awake", "2026-09-14T12:00Z", 24)], [LONG]),
        ([event("nap", hours=7, durationSource="full_sleep")], [LONG]),
        ([event("avoid_light", hours=24)], [LONG]),
        ([NIGHT, event("exercise", hours=17)], [LONG]),
        ([event("sleep", hours=0.05)], [SHORT]),
        ([NIGHT, event("exercise", hours=1, requiredMinutes=61)], [SHORT]),
        ([NIGHT, event("sleep", hours=70, visible=False, eligibility="suppressed")], []),
    ],
)
def test_dates_advice_and_lengths(events, expected):
    assert rules(plan_of(*events)) == expected


def test_days_and_their_quiet_cards_are_checked_too():
    card = {"start": "2026-09-13T22:00Z", "end": "2026-09-16T20:00Z"}
    days = [
        {"owner": "stop:0", "date": "1999-01-01"},
        {"owner": "stop:1", "date": "2026-09-13", "quietSleep": card},
    ]

    assert rules(plan_of(NIGHT, days=days)) == [FAR, LONG]


@pytest.mark.parametrize(
    ("kind", "key"), [("supplement", "supplements"), ("caffeine_allowed", "caffeine"), ("nap", "naps")]
)
def test_what_the_profile_refuses(kind, key):
    plan = plan_of(NIGHT, event(kind), event("caffeine_cutoff"))

    assert rules(plan, **{key: False}) == [REFUSED]
    assert rules(plan, **{key: True}) == []


def test_preparation_may_not_start_before_the_profile_allows():
    usual, moved = event("sleep", "2026-09-07T03:00Z", 8), event("sleep", "2026-09-08T01:00Z", 8)
    plan = plan_of(NIGHT, usual, moved, event("seek_light", "2026-09-08T12:00Z", 1))

    assert rules(plan, preparationDays=0) == [EARLY, EARLY]
    assert rules(plan, preparationDays=3) == []


@pytest.mark.parametrize(
    "profile", [{}, {"caffeine": False, "naps": False, "preparationDays": 0, "wakeTime": "13:00"}]
)
def test_the_reference_planner_passes(profile):
    for frozen in frozen_journeys():
        short = {"id": frozen.id, "legs": frozen.as_dict()["legs"], "profileOverrides": profile}
        journey = resolve_journeys({"journeys": [short]}, "own")[0].as_dict()
        assert rules(reference.plan(journey), journey, with_nights=True) == [], frozen.id


@pytest.mark.parametrize(
    ("left_out", "nights"), [((), []), ((12,), ["12"]), ((12, 13, 15), ["12", "13", "15"])]
)
def test_each_night_that_is_left_out_is_one_finding(left_out, nights):
    sleeps = [event("sleep", f"2026-09-{day}T22:00Z", 8) for day in range(11, 17) if day not in left_out]
    # The night of the 10th is spent in the air.
    plan = plan_of(event("sleep", "2026-09-10T03:00Z", 8), *sleeps)
    findings = evaluate(TRIP, plan)["extraChecks"]["nights"]["findings"]
    assert [list(each["days"]) for each in findings] == [[f"stop:1/2026-09-{night}"] for night in nights]


def test_the_reference_planner_keeps_a_short_night_before_an_early_flight():
    leg = {
        "departure": {"airport": "LAX", "local": "2026-10-31T05:10"},
        "arrival": {"airport": "NRT", "local": "2026-11-01T08:50"},
    }
    short = {"id": "T1", "legs": [leg], "profileOverrides": {"bedtime": "00:00", "wakeTime": "05:00"}}
    journey = resolve_journeys({"journeys": [short]}, "own")[0].as_dict()
    assert rules(reference.plan(journey), journey, with_nights=True) == []


def test_an_advisory_is_shown_and_written_and_fails_only_a_strict_run(project):
    plans = [plan_of(event("sleep", hours=70))]
    write_files(project.root, {"trips.json": json.dumps({"journeys": [TRIP]}), "p.json": json.dumps(plans)})
    command = ("jetlag", "evaluate", "p.json", "--journeys=trips.json", "--output=e.json")
    options = ("--orefval-plans=p.json", "--orefval-journeys=trips.json")

    project.orefval(*command).expect(0, None, "lasts 70h00", "--strict")
    (result,) = json.loads((project.root / "e.json").read_text())["results"]
    assert tuple(result["measures"]) == MEASURES
    assert result["extraChecks"]["lengths"]["findings"][0]["events"] == ["e0"]
    project.orefval(*command, "--strict").expect(1, None, "FAILED")
    project.compare(*options, a=None, b=None).expect(0, None, "lasts 70h00", "collected 10 items")
    project.compare(*options, "--orefval-strict", a=None, b=None).expect(
        1, None, " 1 failed", "FAILED orefval::jetlag::toy::lengths[T1]"
    )
