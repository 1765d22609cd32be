import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import airportsdata
import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journey import Profile
from pytest_orefval.jetlag.journeys import files, frozen_journeys, validate
from pytest_orefval.jetlag.journeys.files import FILE_SHA256, FROZEN_FILE, PRIMARY_SHA256, hashes

BY_ID = {journey.id: journey for journey in frozen_journeys()}
HOUR = timedelta(hours=1)
LONDON, NEW_YORK = "Europe/London", "America/New_York"


def flights(journey):
    return [(leg.arrival.utc - leg.departure.utc) / HOUR for leg in journey.legs]


def stays(journey):
    return [(b.departure.utc - a.arrival.utc) / HOUR for a, b in pairwise(journey.legs)]


def offset(instant, zone):
    return instant.astimezone(ZoneInfo(zone)).utcoffset() / HOUR


def offsets(journey):
    ends = [journey.legs[0].departure, *(leg.arrival for leg in journey.legs)]
    return [offset(end.utc, end.zone) for end in ends]


def shifts(journey):
    return [after - before for before, after in pairwise(offsets(journey))]


def dates_gained(journey):
    return [
        (date.fromisoformat(leg.arrival.local[:10]) - date.fromisoformat(leg.departure.local[:10])).days
        for leg in journey.legs
    ]


def leaves(journey, leg):
    return journey.legs[leg].departure.local[11:]


def clock_change(journey, owner_name, zone):
    owner = journey.owners()[owner_name]
    return offset(owner.end, zone) - offset(owner.start, zone)


def stays_overnight(journey):
    return journey.legs[0].arrival.local[:10] < journey.legs[1].departure.local[:10]


def has_no_dst(zone):
    return len({offset(datetime(2026, month, 1, tzinfo=UTC), zone) for month in (1, 7)}) == 1


STRESSORS = {
    "S01 SFO-LHR": lambda j: (
        shifts(j) == [8] and dates_gained(j) == [1] and j.legs[0].arrival.local[11:] < "12"
    ),
    "S02 LHR-JFK": lambda j: shifts(j) == [-5] and dates_gained(j) == [0] and "08" < leaves(j, 0) < "12",
    "S03 LAX-NRT": lambda j: shifts(j)[0] > 12 and dates_gained(j) == [1],
    "S04 NRT-LAX": lambda j: shifts(j)[0] < -12 and j.legs[0].arrival.local < j.legs[0].departure.local,
    "S05 JFK-DEL": lambda j: offsets(j)[1] % 1 == 0.5,
    "S06 DEL-KTM": lambda j: offsets(j)[1] % 1 == 0.75 and shifts(j) == [0.25],
    "S07 SYD-ADL": lambda j: shifts(j) == [-0.5],
    "S08 SIN-HND": lambda j: leaves(j, 0) >= "23:45",
    "S09 AKL-HNL": lambda j: dates_gained(j) == [-1],
    "S10 GRU-LIS": lambda j: clock_change(j, "flight:0", "Europe/Lisbon") == -1,
    "R01 SFO-CDG-SFO": lambda j: stays(j) == [240],
    "R02 JFK-LHR-JFK": lambda j: stays(j) == [36] and shifts(j) == [5, -5],
    "R03 SYD-LAX-SYD": lambda j: shifts(j) == [-18, 18],
    "R04 DXB-DEL-DXB": lambda j: stays(j) == [16.5],
    "R05 LHR-JFK-LHR": lambda j: (
        clock_change(j, "stop:1", LONDON) == clock_change(j, "stop:1", NEW_YORK) == -1
    ),
    "R06 SIN-AKL-SIN": lambda j: "04:00" < leaves(j, 1) < "06:00",
    "R07 YYZ-HND-YYZ": lambda j: leaves(j, 1) == "00:00",
    "R08 HNL-AKL-HNL": lambda j: dates_gained(j) == [2, -1],
    "R09 CDG-DXB-CDG": lambda j: leaves(j, 1) == "06:00",
    "R10 LHR-SIN-LHR": lambda j: leaves(j, 1) == "23:30",
    "M01 JFK-LHR-SIN-LHR-JFK": lambda j: stays(j)[::2] == [2, 2.5],
    "M02 LAX-HNL-AKL-SYD-LAX": lambda j: all(24 < stay < 72 for stay in stays(j)),
    "M03 JFK-LHR-DXB-SIN-JFK": lambda j: (
        max(stays(j)) < 48 and min(map(abs, shifts(j))) >= 3 and round(flights(j)[-1] * 60) == 18 * 60 + 35
    ),
    "M04 DEL-KTM-BKK-DEL": lambda j: offsets(j) == [5.5, 5.75, 7, 5.5],
    "M05 SFO-HND-SIN-HND-SFO": lambda j: stays(j)[::2] == [17, 3] and stays_overnight(j),
    "M06 LHR-JFK-LAX": lambda j: clock_change(j, "stop:1", LONDON) == -1,
    "M07 SYD-ADL-PER-SIN": lambda j: (
        clock_change(j, "stop:1", "Australia/Adelaide") == 1
        and offsets(j)[1] % 1 == 0.5
        and [has_no_dst(leg.arrival.zone) for leg in j.legs] == [False, True, True]
    ),
    "M08 AKL-HNL-LAX": lambda j: dates_gained(j)[0] == -1 and leaves(j, 1) >= "23:00",
    "M09 CDG-DXB-DEL": lambda j: stays(j) == [7.25] and stays_overnight(j),
    "M10 JFK-GRU-LIS-LHR": lambda j: (
        clock_change(j, "stop:2", "Europe/Lisbon") == -1
        and [airportsdata.load("IATA")[leg.arrival.airport]["lat"] < 0 for leg in j.legs[:2]] == [True, False]
    ),
    "H01 JFK-LHR-JFK": lambda j: flights(j) == [7, 8] and stays(j) == [173],
}


@pytest.mark.parametrize("title", STRESSORS)
def test_each_journey_has_its_route_and_shows_its_stressor(title):
    name, route = title.split()
    journey = BY_ID[name]

    assert [(leg.departure.airport, leg.arrival.airport) for leg in journey.legs] == [
        *pairwise(route.split("-"))
    ]
    assert STRESSORS[title](journey)


def test_there_are_no_other_journeys():
    assert [journey.id for journey in frozen_journeys()] == [title[:3] for title in STRESSORS]


def test_flights_and_stays_span_the_ranges_of_the_protocol():
    minutes = [round(hours * 60) for journey in frozen_journeys() for hours in flights(journey)]
    hours = [stay for journey in frozen_journeys() for stay in stays(journey)]

    assert (len(minutes), min(minutes), max(minutes)) == (63, 90, 18 * 60 + 35)
    assert (min(hours), max(hours)) == (2, 291)


def test_all_share_one_traveller_lead_and_horizon_but_for_the_holdouts_fourth_day():
    for journey in frozen_journeys():
        days = 4 if journey.id == "H01" else 3
        assert journey.profile == Profile("23:00", "07:00", days, "comfortable", True, True, False)
        assert journey.profile_overrides == ({"preparationDays": 4} if journey.id == "H01" else {})
        assert journey.legs[0].departure.utc - journey.reference_instant == 72 * HOUR
        assert journey.final_recovery_days == 7


def test_the_holdout_has_the_published_times():
    plain = BY_ID["H01"].as_dict()

    assert [(end["local"], end["utc"]) for leg in plain["legs"] for end in leg.values()] == [
        ("2026-09-29T19:00", "2026-09-29T23:00:00Z"),
        ("2026-09-30T07:00", "2026-09-30T06:00:00Z"),
        ("2026-10-07T12:00", "2026-10-07T11:00:00Z"),
        ("2026-10-07T15:00", "2026-10-07T19:00:00Z"),
    ]
    assert plain["referenceInstant"] == "2026-09-26T23:00:00Z"


def test_validating_prints_the_counts_the_hashes_and_whose_the_times_are():
    journeys, lines = validate(None)
    text = "\n".join(lines)

    assert journeys == frozen_journeys()
    assert {"single: 10", "round trip: 10", "primary legs: 61", "multi-leg, ending elsewhere: 5"} < set(lines)
    for expected in (PRIMARY_SHA256, FILE_SHA256, "synthetic", "not public", "regression holdout"):
        assert expected in text


def test_the_docs_give_the_current_hashes_and_routes():
    text = (Path(__file__).parents[2] / "docs" / "jetlag/journeys.md").read_text(encoding="utf-8")

    for expected in (PRIMARY_SHA256, FILE_SHA256, *(title.replace(" ", " | ") for title in STRESSORS)):
        assert expected in text


def edited(edit):
    document = json.loads(FROZEN_FILE.read_bytes())
    edit({journey["id"]: journey for journey in document["journeys"]})
    return json.dumps(document, sort_keys=True).encode()


@pytest.mark.parametrize(("name", "primary_stays"), [("H01", True), ("S01", False)])
def test_editing_the_holdout_changes_only_the_hash_of_the_file(name, primary_stays):
    primary, whole = hashes(edited(lambda by_id: by_id[name].update(finalRecoveryDays=8)))

    assert (primary == PRIMARY_SHA256) is primary_stays
    assert whole != FILE_SHA256


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda by_id: by_id["R01"]["legs"].pop(), "single: 11, not 10; round trip: 9, not 10"),
        (
            lambda by_id: by_id["M01"]["legs"].pop(),
            "at home: 4, not 5; .* elsewhere: 6, not 5; .* 60, not 61",
        ),
        (lambda by_id: by_id["S01"].update(finalRecoveryDays=8), r"\(SHA-256 of the primary journeys"),
        (lambda by_id: by_id["H01"].update(finalRecoveryDays=8), r"\(SHA-256 of the file"),
        (lambda by_id: by_id["S01"]["legs"][0]["arrival"].update(zone="Europe/Paris"), "S01.*disagrees"),
        (lambda by_id: by_id["H01"]["legs"][1]["departure"].update(airport="LGW"), "H01 has a surface"),
        (
            lambda by_id: (
                by_id["H01"]["legs"][0]["arrival"].update(local="2026-10-07T11:01", utc="2026-10-07T10:01Z")
                or by_id["H01"]["legs"][0]["departure"].update(
                    local="2026-10-06T19:00", utc="2026-10-06T23:00Z"
                )
            ),
            "H01 has under 60 minutes",
        ),
    ],
)
def test_a_changed_frozen_file_is_refused(edit, message, tmp_path, monkeypatch):
    (tmp_path / "journeys.json").write_bytes(edited(edit))
    monkeypatch.setattr(files, "FROZEN_FILE", tmp_path / "journeys.json")

    with pytest.raises(OrefvalError, match=message):
        validate(None)


def test_validating_imports_no_planner_and_no_test_library():
    code = "import sys, pytest_orefval.jetlag.journeys as j; j.validate(None); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "airportsdata" in modules
    assert not {"hypothesis", "pytest", "click", "pytest_orefval.jetlag.planners"} & set(modules)
