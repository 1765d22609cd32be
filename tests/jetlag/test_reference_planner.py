import json
import shutil
import subprocess
import sys
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings

from pytest_orefval.jetlag import strategies
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.jetlag.journeys import frozen_journeys, resolve_journeys
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.planners import reference

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
EAST = ("JFK 2026-06-10T19:00 LHR 2026-06-11T07:00",)
WEST = ("LHR 2026-06-10T10:00 JFK 2026-06-10T13:00",)


def trip(legs, **profile):
    ends = [leg.split() for leg in legs]
    written = [
        {"departure": {"airport": a, "local": leaves}, "arrival": {"airport": b, "local": lands}}
        for a, leaves, b, lands in ends
    ]
    document = {"journeys": [{"id": "T1", "legs": written, "profileOverrides": profile}]}
    return resolve_journeys(document, "a test")[0]


def planned(journey):
    return msgspec.convert(reference.plan(journey.as_dict()), Plan)


def local_sleeps(journey, plan, owner):
    """Start and end on the wall clock, and whether a flight or the start of the plan cut the sleep short."""
    events = [event for event in plan.events if event.type == "sleep" and event.owner == owner]
    sleeps = [(event.start, event.end, event.purpose == "shortened night") for event in events]
    cards = [day.quiet_sleep for day in plan.days if day.owner == owner and day.quiet_sleep]
    sleeps += [(card.start, card.end, False) for card in cards]
    zone = journey.owners()[owner].zone
    return [
        (start.astimezone(zone).replace(tzinfo=None), end.astimezone(zone).replace(tzinfo=None), is_cut)
        for start, end, is_cut in sorted(sleeps)
    ]


def check(journey):
    """No finding at all, days that touch, and the comfortable pace."""
    plan = planned(journey)
    measures = judge_plan(journey, plan).measures
    assert [finding.message for result in measures.values() for finding in result.findings] == []
    assert all(before.end == after.start for before, after in pairwise(plan.days))
    profile = journey.profile
    bedtime, wake_time = (datetime.strptime(clock, "%H:%M") for clock in (profile.bedtime, profile.wake_time))
    length = (wake_time - bedtime) % DAY
    for owner in journey.owners():
        sleeps = local_sleeps(journey, plan, owner)
        for start, end, is_cut in sleeps:
            late = (start - bedtime + 2 * HOUR) % DAY - 2 * HOUR
            assert late + (end - start) <= length + 2 * HOUR
            assert is_cut or (late <= 2 * HOUR and late + (end - start) >= length - 2 * HOUR)
        for before, after in pairwise(sleeps):
            if not before[2] and not after[2]:
                assert abs(after[0] - before[0] - DAY) <= HOUR
                assert abs(after[1] - before[1] - DAY) <= HOUR
    return plan, measures


def test_the_frozen_journeys_are_clean_comfortable_and_give_every_measure_something_to_judge():
    checked = [check(journey) for journey in frozen_journeys()]
    passes = Counter(name for _, measures in checked for name in MEASURES if measures[name].status == "pass")
    assert min(passes[name] for name in MEASURES) >= 28
    assert {event.type for plan, _ in checked for event in plan.events} == {
        *("sleep", "bedtime", "wake", "nap", "flight_sleep", "flight_wake", "meal"),
        *("seek_light", "avoid_light", "caffeine_allowed", "caffeine_cutoff"),
    }


@settings(max_examples=25, deadline=None)
@given(strategies.journeys())
def test_a_variation_is_clean_and_comfortable(journey):
    check(journey)


@pytest.mark.parametrize(
    ("bedtime", "wake_time"), [("08:00", "15:30"), ("00:30", "08:30"), ("03:30", "11:00"), ("19:00", "02:30")]
)
@pytest.mark.parametrize(
    "legs",
    [
        ("LHR 2026-03-06T10:00 JFK 2026-03-06T13:00",),
        ("HNL 2026-03-06T16:00 JFK 2026-03-07T06:30",),
        ("JFK 2026-11-02T19:00 LHR 2026-11-03T07:00", "LHR 2026-11-03T08:00 DEL 2026-11-03T22:00"),
        ("AKL 2026-09-04T18:00 SCL 2026-09-04T13:00",),
    ],
)
def test_any_sleep_hours_are_kept_across_a_change_of_the_clocks(legs, bedtime, wake_time):
    check(trip(legs, bedtime=bedtime, wakeTime=wake_time))


def test_nothing_is_said_twice_where_a_zone_skipped_a_date():
    journey = trip(["AKL 2011-12-31T09:00 APW 2011-12-31T14:00"])
    assert not any(result.findings for result in judge_plan(journey, planned(journey)).measures.values())


@pytest.mark.parametrize(
    ("legs", "bedtimes", "phases"),
    [(EAST, ["22:50", "21:50", "21:00"], (-4, 1)), (WEST, ["23:32", "00:32", "01:00"], (1, -4))],
)
def test_sleep_and_the_body_clock_move_towards_the_destination(legs, bedtimes, phases):
    journey = trip(legs)
    plan = planned(journey)
    assert [f"{start:%H:%M}" for start, _, _ in local_sleeps(journey, plan, "stop:0")] == bedtimes
    assert (plan.days[0].phase_start, plan.days[-1].phase_end) == phases
    assert plan.days[-2].quiet_sleep is not None


@pytest.mark.parametrize(("legs", "hours"), [(EAST, range(4, 12)), (WEST, range(16, 24))])
def test_light_is_sought_in_the_morning_going_east_and_in_the_evening_going_west(legs, hours):
    journey = trip(legs)
    zone = journey.owners()["stop:1"].zone
    seek = [e for e in planned(journey).events if e.type == "seek_light" and e.owner == "stop:1"]
    assert len(seek) >= 2
    assert all(event.start.astimezone(zone).hour in hours for event in seek)


def test_the_body_clock_stays_at_home_over_a_short_stay():
    plan = planned(trip((*EAST, "LHR 2026-06-12T12:00 JFK 2026-06-12T15:00")))
    assert {day.phase_end for day in plan.days} == {-4}


@pytest.mark.parametrize(("days", "moved"), [(0, 0), (1, 1), (2, 2)])
def test_preparation_takes_no_more_days_than_the_profile_gives(days, moved):
    journey = trip(EAST, preparationDays=days)
    plan = planned(journey)
    at_departure = next(day.phase_start for day in plan.days if day.owner == "flight:0")
    assert at_departure == -4 + moved
    bedtimes = [f"{start:%H:%M}" for start, _, _ in local_sleeps(journey, plan, "stop:0")]
    assert bedtimes.count("23:00") == 3 - days


@pytest.mark.parametrize(
    ("switch", "types"), [("caffeine", {"caffeine_allowed", "caffeine_cutoff"}), ("naps", {"nap"})]
)
def test_a_switch_removes_its_advice_and_no_other(switch, types):
    on, off = ({event.type for event in planned(trip(EAST, **{switch: v})).events} for v in (True, False))
    assert on - off == types


def test_a_copy_of_its_folder_gives_the_same_plan_with_the_standard_library_alone(tmp_path):
    shutil.copytree(Path(reference.__file__).parent, tmp_path / "copied")
    journey = trip(EAST).as_dict()
    script = "import copied, json, sys; json.dump(copied.plan(json.load(sys.stdin)), sys.stdout)"
    output = subprocess.check_output(
        [sys.executable, "-S", "-E", "-c", script], input=json.dumps(journey), text=True, cwd=tmp_path
    )
    assert json.loads(output) == reference.plan(journey)
