"""Trips that the frozen journeys' rules would refuse, and that can be travelled."""

import json
from datetime import datetime

import pytest
from hypothesis import given, seed, settings

from pytest_orefval.jetlag import evaluate
from pytest_orefval.jetlag.journeys import frozen_journeys, journeys_file, own_notes, resolve_journeys
from pytest_orefval.jetlag.planners import reference
from pytest_orefval.jetlag.strategies import variations
from support.project import write_files


def trip(*ends, **keys):
    places = [dict(zip(("airport", "local", "utc"), end.split(), strict=False)) for end in ends]
    legs = [{"departure": a, "arrival": b} for a, b in zip(places[::2], places[1::2], strict=True)]
    return {"id": "T1", "legs": legs, **keys}


def resolved(short):
    return resolve_journeys({"journeys": [short]}, "own")[0]


TO_TOKYO = ("LAX 2026-10-05T11:30", "NRT 2026-10-06T15:10")
TRIPS = {
    "transfer": trip(*TO_TOKYO, "HND 2026-10-06T19:00", "SIN 2026-10-07T01:00"),
    "open jaw": trip(*TO_TOKYO, "BKK 2026-10-10T19:00", "LAX 2026-10-10T21:00"),
    "connection": trip(*TO_TOKYO, "NRT 2026-10-06T15:55", "SIN 2026-10-06T22:00"),
    "a week to prepare": trip(*TO_TOKYO, profileOverrides={"preparationDays": 7}, description="<b>Zoë's"),
    "repeated hour": trip("JFK 2026-10-24T13:00", "LHR 2026-10-25T01:30 2026-10-25T01:30Z"),
}
TRIPS["connection"]["legs"][1]["description"] = "SQ11"


def kept(journey):
    legs = [(leg.departure.airport, leg.departure.zone, leg.description) for leg in journey.legs]
    return legs, journey.route, journey.description, journey.profile.preparation_days


@pytest.mark.parametrize("name", TRIPS)
def test_the_trip_and_its_variations_are_valid_and_can_be_planned(name):
    original = resolved(TRIPS[name])

    def check(journey):
        assert resolve_journeys(json.loads(journeys_file([journey])), "again") == [journey]
        assert kept(journey) == kept(original)
        result = evaluate(journey.as_dict(), reference.plan(journey.as_dict()))
        outcomes = result["measures"] | result["extraChecks"]
        assert [found for each in outcomes.values() for found in each["findings"]] == []

    check(original)
    seed(1)(settings(max_examples=15)(given(variations(original))(check)))()


def test_what_was_written_is_kept():
    assert resolved(TRIPS["transfer"]).route == "LAX-NRT/HND-SIN"
    assert resolved(TRIPS["a week to prepare"]).as_dict()["description"] == "<b>Zoë's"
    assert resolved(TRIPS["connection"]).as_dict()["legs"][1]["description"] == "SQ11"
    assert resolved(TRIPS["repeated hour"]).as_dict()["legs"][0]["arrival"]["utc"] == "2026-10-25T01:30:00Z"


@pytest.mark.parametrize(
    ("leaves", "lands", "now"),
    [
        ("2026-10-05T23:30", "2026-10-06T11:30", "2026-09-28T23:30-04:00"),
        ("2026-11-03T23:30", "2026-11-04T11:30", "2026-10-27T23:30-04:00"),
        ("2026-03-10T23:30", "2026-03-11T11:30", "2026-03-03T22:30-05:00"),
    ],
)
def test_a_planner_gets_all_seven_days_to_prepare_by_hours_and_by_dates(leaves, lands, now):
    journey = resolved(trip(f"JFK {leaves}", f"LHR {lands}", profileOverrides={"preparationDays": 7}))

    assert journey.reference_instant == datetime.fromisoformat(now)
    assert own_notes([journey]) == []


def test_notes_reach_validate_and_the_summary_and_the_frozen_journeys_have_none(project):
    short = TRIPS["open jaw"] | {"referenceInstant": "2026-10-04T18:30Z"}
    write_files(project.root, {"trips.json": json.dumps({"journeys": [short]})})
    notes = ("lands at NRT and leaves from BKK", "those of Asia/Tokyo", "leaves only 24h00")
    options = ("--orefval-planner=reference", "--orefval-journeys=trips.json", "--orefval-variations=0")

    project.orefval("jetlag", "validate", "trips.json").expect(0, None, *notes)
    project.compare(*options, "--orefval-html=page.html", a=None, b=None).expect(0, None, *notes)
    assert "happens twice at LHR" in own_notes([resolved(TRIPS["repeated hour"])])[0]
    assert own_notes(frozen_journeys()) == []
