import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support.nightscout import (
    as_arrays,
    at,
    events,
    export,
    imported,
    importing,
    iso,
    profile,
    therapy,
    treatment,
)
from support.project import CLOCK

TWO = profile() | {"store": {"SECRET": therapy(), "other": therapy(basal=0.4)}}


@pytest.mark.parametrize(
    ("treatments", "expected"),
    [
        # The schedule goes from 1 to 2 U/h 30 minutes ago.
        (
            [treatment(40, "Temp Basal", percent=30, rate=1.3, duration=30)],
            [(40, (1.3, 10)), (30, (2.6, 20))],
        ),
        ([treatment(20, "Temp Basal", percent=-100, duration=30)], [(20, (0, 30))]),
        ([treatment(20, "Temp Basal", duration=30)], [(20, (2, 30))]),
        ([treatment(20, "Temp Basal", absolute=3, amount=0.5, duration=15)], [(20, (2, 15))]),
        ([treatment(20, "Temp Basal", rate=3, duration=0, durationInMilliseconds=600_000)], [(20, (3, 10))]),
        (
            [treatment(40, "Temp Basal", percent=100, duration=60), treatment(35, "Temp Basal", duration=0)],
            [(40, (2, 60)), (35, (0, 0))],
        ),
        (
            [treatment(9, "Note", notes="PumpSuspend"), treatment(3, "Note", notes="PumpResume")],
            [(9, "PumpSuspend"), (3, "PumpResume")],
        ),
        ([treatment(9, "Correction Bolus", insulin=1, isValid=False)], []),
        ([treatment(9, "SMB", insulin=1), treatment(9 - 1 / 60, "Correction Bolus", insulin=1)], [(9, 1)]),
        ([treatment(n, "SMB", insulin=1, pumpId=7, pumpSerial="x") for n in (9, 5)], [(9, 1)]),
        ([treatment(9, "SMB", insulin=n, identifier="x", srvModified=n) for n in (1, 2)], [(9, 2)]),
        # A rig's percent is a share, and its row of a pump's event has the event's type.
        (
            [
                treatment(
                    20, "Temp Basal", percent="150", rate=150, duration="30", raw_rate={"temp": "percent"}
                )
            ],
            [(20, (3, 30))],
        ),
        (
            [
                treatment(n, "Note", _type=kind)
                for n, kind in ((9, "PumpSuspend"), (6, "Rewind"), (3, "PumpResume"))
            ],
            [(9, "PumpSuspend"), (6, "Rewind"), (3, "PumpResume")],
        ),
        ([treatment(9, "Meal Bolus", insulin="2", bolus={"timestamp": iso(at(8))})], [(8, 2)]),
        ([treatment(9, "Insulin Change", enteredBy="Trio"), treatment(5, "Insulin Change")], [(9, "Rewind")]),
        ([treatment(9, "Note", notes="PumpResume", enteredBy="Trio")], []),
        (
            [
                treatment(9, "Meal Bolus", insulin=1, type="PRIMING"),
                treatment(5, "Meal Bolus", insulin=9, isBasalInsulin=True),
            ],
            [],
        ),
        (
            [
                treatment(
                    9,
                    "<none>",
                    insulin=22,
                    insulinInjections='[{"insulin":"Lantus","units":20},{"insulin":"FIASP","units":2}]',
                )
            ],
            [(9, 2)],
        ),
        # The last reading's own dose is not in its history, and the user's bolus is.
        ([treatment(0, "Temp Basal", rate=3, duration=30), treatment(0, "SMB", insulin=1)], []),
        ([treatment(0, "Meal Bolus", insulin=1)], [(0, 1)]),
    ],
)
def test_treatments_become_what_the_pump_gave(tmp_path, treatments, expected):
    assert events(importing(tmp_path, treatments=treatments).last("iob")) == expected


def test_extended_carbs_are_spread_and_later_carbs_that_share_an_id_are_kept(tmp_path):
    treatments = [treatment(120, "Carb Correction", carbs=20, duration=1_800_000)]
    treatments += [treatment(n, "Carb Correction", carbs=5, id="meal") for n in (60, 59, 30)]
    carbs = imported(tmp_path, as_arrays(export(treatments=treatments))).last("meal")["carbs"]
    assert [(each["created_at"], each["carbs"]) for each in carbs] == [
        (at(30), 5),
        (at(60), 5),
        (at(105), 10),
        (at(120), 10),
    ]


@pytest.mark.parametrize(
    ("treatments", "grams"),
    [
        ([treatment(60, "Meal Bolus", carbs=60, duration=240, app="AAPS")], [4, 4, 3, 4, 4]),
        ([treatment(60, "Meal Bolus", carbs=60, duration=240, medtronic="square")], [60]),
        ([treatment(60, "Meal Bolus", carbs=60), treatment(55, "Carb Correction", carbs=-40)], [20]),
        (
            [treatment(n, "Meal Bolus", carbs=grams) for n, grams in ((70, 30), (60, 10), (55, -15), (9, 5))],
            [5, 25],
        ),
    ],
)
def test_carbs_are_those_that_the_app_counted(tmp_path, treatments, grams):
    assert [
        each["carbs"] for each in importing(tmp_path, treatments=treatments).last("meal")["carbs"]
    ] == grams


def switch(minutes_ago, **fields):
    return treatment(minutes_ago, "Profile Switch", **{"profile": "SECRET", **fields})


@pytest.mark.parametrize(
    ("changes", "basal_and_isf"),
    [
        ({"treatments": [switch(90, percentage=150, duration=60)]}, [(1, 54), (1.5, 36), (2, 54)]),
        (
            {"treatments": [switch(150, percentage=50), switch(90, percentage=200, duration=60)]},
            [(0.5, 108), (2, 27), (1, 108)],
        ),
        (
            {"treatments": [switch(90, profileJson=json.dumps(therapy(basal=0.3)))]},
            [(1, 54), (0.3, 54), (0.3, 54)],
        ),
        ({"treatments": [switch(200, timeshift=-1)]}, [(1, 54), (2, 54), (2, 54)]),
        ({"treatments": [switch(90, profile="lost", duration=60)]}, [(1, 54), (2, 54)]),
        (
            {
                "treatments": [switch(150, percentage=50)],
                "profile": [profile(iso(at(30)), sens=40), profile()],
            },
            [(0.5, 108), (0.5, 108), (2, 40)],
        ),
        # AndroidAPS's saved profile is not active, and its note of a switch is scaled already.
        (
            {
                "treatments": [switch(9000, percentage=50, app="AAPS")],
                "profile": [profile(iso(at(30)), sens=40), profile()],
            },
            [(0.5, 108), (0.5, 108), (1, 108)],
        ),
        (
            {
                "treatments": [
                    treatment(
                        90,
                        "Note",
                        originalProfileName="x",
                        originalPercentage=150,
                        profileJson=json.dumps(therapy(basal=3, sens=36)),
                    )
                ]
            },
            [(1, 54), (3, 36), (3, 36)],
        ),
        # Only the second profile makes 150% into 0.6 U/h.
        (
            {
                "profile": [TWO],
                "treatments": [treatment(100, "Temp Basal", percent=50, rate=0.6, duration=30, app="AAPS")],
            },
            [(0.4, 54)] * 3,
        ),
    ],
)
def test_each_moment_has_the_profile_that_was_in_force(tmp_path, changes, basal_and_isf):
    profiles = [each["profile"] for each in imported(tmp_path, as_arrays(export(**changes))).payloads("iob")]
    assert [(each["current_basal"], each["sens"]) for each in profiles] == basal_and_isf


@pytest.mark.parametrize(("name", "minutes"), [("GMT+0530", 330), ("GMT-0330", -210), ("GMT-0500", -300)])
def test_loops_zone_of_a_fixed_offset_gets_a_name(tmp_path, name, minutes):
    record = json.loads(
        next(
            importing(tmp_path, profile=[profile(timezone=name)]).folder.glob("iobInput/**/*.json")
        ).read_text()
    )
    assert datetime.fromtimestamp(CLOCK, ZoneInfo(record["timezone"])).utcoffset() == timedelta(
        minutes=minutes
    )


@pytest.mark.parametrize(
    ("changes", "why", "kind", "moments"),
    [
        (
            {"treatments": [treatment(30, "Temp Basal", rate=80, duration=30)]},
            "far above `max_basal`",
            "treatment",
            1,
        ),
        (
            {"treatments": [treatment(70, "Bolus", insulin=n) for n in (1, 2)]},
            "in one second",
            "treatment",
            2,
        ),
        (
            {"treatments": [treatment(9, "Temp Basal", absolute=1, rate=2, duration=30)]},
            "differ",
            "treatment",
            1,
        ),
        (
            {"treatments": [treatment(9, "Temp Basal", absolute=1, amount=3, duration=30)]},
            "more than",
            "treatment",
            1,
        ),
        (
            {"treatments": [treatment(9, "Combo Bolus", relative=1, duration=30)]},
            "extended bolus",
            "treatment",
            1,
        ),
        ({"profile": [profile(iso(at(30)))]}, "first profile begins after it", "later-profile", 2),
        (
            {"profile": [TWO], "treatments": [treatment(9, "Bolus", insulin=1, app="AAPS")]},
            "several profiles",
            "uncertain-profile",
            3,
        ),
        (
            {"treatments": [treatment(9, "Temp Basal", percent=50, rate=4.5, duration=30)]},
            "fit no profile",
            "all",
            3,
        ),
        (
            {"treatments": [treatment(70, "Exercise", duration=30, enteredBy="Trio")]},
            "an override was on",
            "override",
            1,
        ),
    ],
)
def test_a_doubted_moment_is_left_out_unless_it_is_taken(tmp_path, changes, why, kind, moments):
    run = importing(tmp_path, **changes)
    assert (why in run.text, f"{moments}  a moment: " in run.text, len(run.payloads("iob"))) == (
        True,
        True,
        3 - moments,
    ), run
    taken = importing(tmp_path, f"--take={kind}", **changes)
    taken.expect(0, None, "iob 3", f"taken in spite of a doubt: {moments} moment")
