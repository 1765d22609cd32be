import copy
from datetime import UTC, datetime

import msgspec
import pytest

from pytest_orefval.jetlag.journeys import resolve_journeys
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.planners.dawnward import translate

ABOUT = {"commit": "0123456789abcdef", "modified": False, "limits": ["few"]}
LONDON, NEW_YORK = "Europe/London", "America/New_York"


def journey_of(*stops):
    ends = [dict(zip(("airport", "local"), stop.split(), strict=True)) for stop in stops]
    legs = [{"departure": ends[n], "arrival": ends[n + 1]} for n in range(0, len(ends), 2)]
    return resolve_journeys({"journeys": [{"id": "T1", "legs": legs}]}, "the test")[0]


WEST = journey_of("LHR 2026-06-10T10:00", "JFK 2026-06-10T13:00")


def item(kind, side, zone, label, **more):
    date, time = label.split()
    return {"type": kind, f"{side}_tz": zone, f"{side}_date": date, f"{side}_time": time, **more}


def home(kind, label, **more):
    return item(kind, "origin", LONDON, f"2026-{label}", **more)


def away(kind, label, **more):
    return item(kind, "dest", NEW_YORK, f"2026-{label}", **more)


def group(phase, date, *items, **more):
    return {"phase_type": phase, "date": f"2026-{date}", "items": list(items), **more}


def raw_of(*groups):
    return {"request": {"legs": [], "prep_days": 3}, "response": {"interventions": list(groups)}}


def plan_of(*groups, journey=WEST):
    return msgspec.convert(translate(journey, raw_of(*groups), ABOUT), Plan)


def utc(label):
    return datetime.fromisoformat(f"2026-{label}").replace(tzinfo=UTC)


def sleeps(plan):
    return [(event.start, event.end) for event in plan.events if event.type == "sleep"]


@pytest.mark.parametrize(
    ("phase", "owner", "start"),
    [
        ("preparation", "stop:0", "06-08 08:00"),
        ("pre_departure", "stop:0", "06-08 08:00"),
        ("in_transit", "flight:0", "06-20 13:00"),
        ("in_transit_ulr", "flight:0", "06-20 13:00"),
        ("post_arrival", "stop:1", "06-20 13:00"),
        ("adaptation", "stop:1", "06-20 13:00"),
    ],
)
def test_the_phase_names_the_owner_and_which_label_is_read(phase, owner, start):
    both = home("wake_target", "06-08 09:00") | away("wake_target", "06-20 09:00")
    (event,) = plan_of(group(phase, "06-08", both)).events
    assert (event.owner, event.start) == (owner, utc(start))


def test_an_items_own_phase_comes_before_its_groups():
    stray = away("wake_target", "06-11 09:00", phase_type="adaptation")
    assert plan_of(group("preparation", "06-08", stray)).events[0].owner == "stop:1"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("sleep_target", "bedtime"),
        ("wake_target", "wake"),
        ("caffeine_ok", "caffeine_allowed"),
        ("caffeine_cutoff", "caffeine_cutoff"),
        ("melatonin", "supplement"),
        ("exercise", "exercise"),
    ],
)
def test_a_point_gets_no_length_and_no_publication_state(theirs, ours):
    (event,) = plan_of(group("adaptation", "06-11", away(theirs, "06-11 12:00", duration_min=None))).events
    assert (event.type, event.duration_source, event.end) == (ours, "point_marker", None)
    assert (event.visible, event.eligibility, event.expires) == (None, None, None)


@pytest.mark.parametrize(
    ("phase", "theirs", "ours", "end", "session"),
    [
        ("adaptation", "light_seek", "seek_light", "16:30", 30),
        ("adaptation", "light_avoid", "avoid_light", "16:30", None),
        ("adaptation", "exercise", "exercise", "16:30", None),
        ("adaptation", "nap_window", "nap", "19:00", None),
        ("in_transit", "nap_window", "flight_sleep", "16:30", None),
    ],
)
def test_a_window_lasts_as_its_numbers_say_and_not_as_its_words(phase, theirs, ours, end, session):
    numbers = {"duration_min": 30, "window_end_utc": "2026-06-11T19:00:00+00:00"}
    (event,) = plan_of(group(phase, "06-11", away(theirs, "06-11 12:00", summary="60 min", **numbers))).events
    assert (event.type, event.duration_source) == (ours, "explicit_window")
    assert (event.end, event.required_minutes) == (utc(f"06-11 {end}"), session)


@pytest.mark.parametrize(
    ("kind", "label", "start"),
    [
        ("sleep_target", "06-11 00:00", "06-12 04:00"),
        ("sleep_target", "06-11 05:59", "06-12 09:59"),
        ("sleep_target", "06-11 06:00", "06-11 10:00"),
        ("sleep_target", "06-12 01:00", "06-12 05:00"),
        ("light_seek", "06-11 00:30", "06-11 04:30"),
        ("wake_target", "06-11 03:00", "06-11 07:00"),
    ],
)
def test_only_a_late_bedtime_that_still_has_its_groups_date_is_read_as_the_next_day(kind, label, start):
    (event,) = plan_of(group("post_arrival", "06-11", away(kind, label, duration_min=60))).events
    assert event.start == utc(start)
    assert f"{event.source['dest_date']} {event.source['dest_time']}" == f"2026-{label}"
    assert ("translation" in event.source) == (label[:5] != start[:5])


def test_a_late_bedtime_moves_by_a_civil_day_when_the_clocks_change():
    (event,) = plan_of(group("preparation", "10-24", home("sleep_target", "10-24 03:00"))).events
    assert event.start == utc("10-25 03:00")


def test_the_arrival_wake_stays_on_the_morning_that_dawnward_pushed_it_to():
    plan = plan_of(
        group(
            "post_arrival",
            "06-10",
            away("wake_target", "06-11 09:40", title="pre-landing", original_time="11:00"),
            away("sleep_target", "06-10 22:00"),
        ),
        group("adaptation", "06-11", away("wake_target", "06-11 09:00")),
    )
    wakes = [event.start for event in plan.events if event.type == "wake"]
    assert wakes == [utc("06-11 13:40"), utc("06-11 13:00")]
    assert sleeps(plan) == [(utc("06-11 02:00"), utc("06-11 13:00"))]


def test_an_inferred_sleep_says_so_and_leaves_its_markers_in_place():
    night = away("wake_target", "06-12 07:00", title="up"), away("sleep_target", "06-11 23:00", title="down")
    wake, bedtime, sleep = plan_of(group("adaptation", "06-11", *night)).events
    assert (wake.is_point, bedtime.is_point, sleep.duration_source) == (True, True, "inferred_sleep")
    assert (sleep.source["bedtime"]["title"], sleep.source["wake"]["title"]) == ("down", "up")
    assert "Inferred" in sleep.source["translation"][0]


def test_a_bedtime_with_no_later_wake_of_its_owner_stays_a_marker():
    plan = plan_of(
        group("preparation", "06-09", home("sleep_target", "06-09 23:00")),
        group("adaptation", "06-11", away("wake_target", "06-11 07:00"), away("sleep_target", "06-11 23:00")),
    )
    assert [event.type for event in plan.events] == ["bedtime", "wake", "bedtime"]


def test_a_flight_item_keeps_its_rounded_time():
    rest = away("nap_window", "06-10 05:48", duration_min=60, flight_offset_hours=0.75)
    assert plan_of(group("in_transit", "06-10", rest)).events[0].start == utc("06-10 09:48")


@pytest.mark.parametrize("hour", ["05:30", "06:30"])
def test_the_other_zones_label_settles_a_repeated_hour(hour):
    wake = away("wake_target", "11-01 01:30") | home("wake_target", f"11-01 {hour}")
    (event,) = plan_of(group("adaptation", "11-01", wake)).events
    assert event.start == utc(f"11-01 {hour}")
    assert "translation" not in event.source


@pytest.mark.parametrize(("offset", "start"), [(2.0, "00:30"), (3.0, "01:30"), (None, "00:30")])
def test_when_both_zones_repeat_the_hour_the_flight_offset_settles_it_or_a_note_says_so(offset, start):
    journey = journey_of("LHR 2026-10-24T23:30", "LIS 2026-10-25T03:00")
    rest = item("nap_window", "dest", "Europe/Lisbon", "2026-10-25 01:30", flight_offset_hours=offset)
    rest |= home("nap_window", "10-25 01:30", duration_min=20)
    (event,) = plan_of(group("in_transit", "10-24", rest), journey=journey).events
    assert event.start == utc(f"10-25 {start}")
    assert ("translation" in event.source) == (offset is None)


def test_groups_become_one_day_for_each_owner_and_date_with_no_phase():
    span = {"phase_start": "07:00", "phase_end": "23:00"}
    phases = ("pre_departure", "post_arrival", "adaptation")
    days = translate(WEST, raw_of(*(group(phase, "06-10", **span) for phase in phases)), ABOUT)["days"]
    assert days == [{"owner": "stop:0", "date": "2026-06-10"}, {"owner": "stop:1", "date": "2026-06-10"}]


@pytest.mark.parametrize(
    ("measure", "status", "phase", "items"),
    [
        ("ownership", "fail", "pre_departure", [home("sleep_target", "06-10 23:00")]),
        ("ownership", "fail", "in_transit", [away("nap_window", "06-10 12:00", duration_min=61)]),
        ("intervals", "fail", "adaptation", [away("light_seek", "06-11 12:00", duration_min=0)]),
        ("intervals", "fail", "adaptation", [away("light_seek", "06-11 12:00", duration_min=-5)]),
        (
            "intervals",
            "fail",
            "adaptation",
            [away("nap_window", "06-11 23:00", window_end_utc="2026-06-11T05:00:00+00:00")],
        ),
        (
            "light",
            "fail",
            "adaptation",
            [
                away("light_avoid", "06-11 07:00", duration_min=1440),
                away("light_seek", "06-11 20:00", duration_min=60),
            ],
        ),
        ("duplicates", "advisory", "adaptation", [away("caffeine_ok", "06-11 07:00")] * 2),
    ],
)
def test_a_bad_item_is_still_bad_afterwards(measure, status, phase, items):
    plan = plan_of(group(phase, "06-10", *items))
    assert len(plan.events) == len(items)
    assert judge_plan(WEST, plan).measures[measure].status == status


def test_the_raw_output_is_kept_whole_and_the_provenance_gains_the_parameters():
    raw = raw_of(group("adaptation", "06-11", away("sleep_target", "06-11 01:00", novel=1), day=2))
    before = copy.deepcopy(raw)
    plan = translate(WEST, raw, ABOUT)
    assert plan["raw"] == before
    assert plan["provenance"] == {**ABOUT, "parameters": {"prep_days": 3}}
    assert (plan["scenario"], plan["system"], plan["status"]) == ("T1", "dawnward", "supported")
    assert (plan["events"][0]["source"]["novel"], plan["events"][0]["source"]["group"]["day"]) == (1, 2)


@pytest.mark.parametrize(
    ("about", "version"),
    [(ABOUT, "0123456789ab"), (ABOUT | {"modified": True}, "0123456789ab+modified"), ({}, "unknown")],
)
def test_the_version_is_the_commit(about, version):
    assert translate(WEST, raw_of(), about)["version"] == version


def test_a_second_leg_is_unsupported_whatever_dawnward_answered():
    there = "LHR 2026-06-10T10:00", "JFK 2026-06-10T13:00"
    journey = journey_of(*there, "JFK 2026-06-15T19:00", "LHR 2026-06-16T07:00")
    answer = group("adaptation", "06-17", away("wake_target", "06-17 07:00"))
    plan = plan_of(answer, journey=journey)
    assert (plan.status, plan.events, plan.raw) == ("unsupported", (), raw_of(answer))
    assert "stubs" in plan.reason


@pytest.mark.parametrize(
    ("phase", "bad", "named"),
    [
        ("layover", away("wake_target", "06-11 07:00"), r"`phase_type` in interventions\[0\]: 'layover'"),
        ("adaptation", away("snack", "06-11 07:00"), r"`type` in interventions\[0\].items\[0\]: 'snack'"),
        ("adaptation", away("light_seek", "06-11 07:00"), "no `duration_min`"),
        ("adaptation", away("light_avoid", "06-11 07:00", duration_min="long"), "`duration_min`.*'long'"),
        ("adaptation", away("nap_window", "06-11 07:00", duration_min=30), "no `window_end_utc`"),
        ("adaptation", home("wake_target", "06-11 07:00"), "no `dest_date`"),
        ("adaptation", away("wake_target", "06-11 25:00"), "`dest_time`.*'25:00'"),
        ("adaptation", away("wake_target", "06-11 07:00", dest_tz="Moon/Base"), "`dest_tz`.*'Moon/Base'"),
    ],
)
def test_what_cannot_be_translated_is_named_and_never_dropped(phase, bad, named):
    with pytest.raises(ValueError, match=named):
        plan_of(group(phase, "06-11", bad))
