import gzip
import io
import json
import random
import zipfile
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.importing.account import Account
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.values import seconds
from support.nightscout import (
    as_arrays,
    at,
    entries,
    export,
    imported,
    iso,
    profile,
    schedule,
    therapy,
    treatment,
)
from support.project import BERLIN, CHICAGO, CLOCK, read_files


def history(tmp_path, *treatments):
    """Oldest first: minutes ago, and a bolus's units or a temp basal's rate and minutes."""
    events = imported(tmp_path, as_arrays(export(treatments=treatments))).last("iob")["history"]
    minutes = {e["timestamp"]: e["duration (min)"] for e in events if e["_type"] == "TempBasalDuration"}
    return [
        (
            (CLOCK - e["timestamp"]) / 60,
            (e["rate"], minutes[e["timestamp"]]) if "rate" in e else e.get("amount", e["_type"]),
        )
        for e in reversed(events)
        if e["_type"] != "TempBasalDuration"
    ]


def test_an_export_becomes_records_that_hold_its_therapy_and_nothing_personal(tmp_path):
    run = imported(tmp_path, as_arrays(export()))
    run.expect(0, None, "imported: 9   left out: 0\n", "max_iob = 0", "little of the dosing code runs")
    assert [each["clock"] for each in run.payloads("iob")] == [CLOCK + 30 - 3600 * n for n in (2, 1, 0)]
    autosens = run.last("autosens")
    wanted = {
        "current_basal": 2,
        "sens": 54,
        "carb_ratio": 10,
        "min_bg": 144,
        "temptargetSet": True,
        "dia": 6,
    }
    assert wanted.items() <= autosens["profile"].items()
    assert run.payloads("iob")[0]["profile"]["min_bg"] == 99
    assert [(e["_type"], e.get("isSMB")) for e in autosens["history"]] == [
        *(("TempBasalDuration", None), ("TempBasal", None), ("Bolus", False), ("Bolus", True))
    ]
    assert [(each["created_at"], each["carbs"]) for each in autosens["carbs"]] == [(at(50), 30)]
    assert [(each["dateString"], each["sgv"]) for each in autosens["glucose"][:2]] == [
        (at(0), 150),
        (at(5), 149),
    ]
    assert not run.payloads("meal")[1]["carbs"]
    assert "cannot decode" not in run.text
    assert not any(b"SECRET" in content for content in read_files(run.folder).values())


def lines(rows):
    return "".join(json.dumps(row) + "\r\n" for row in rows)


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"export/{name}", text)
        archive.writestr("__MACOSX/export/._entries.json", "\0")
    return saved.getvalue()


def respelled(collections, spell):
    def walk(key, value):
        if isinstance(value, dict):
            return {name: walk(name, member) for name, member in value.items()}
        return [walk(key, each) for each in value] if isinstance(value, list) else spell(key, value)

    return walk("", collections)


def in_mongo(key, value):
    if key == "created_at":
        return {"$date": {"$numberLong": f"{seconds(value) * 1000}"}}
    return {"$numberDouble": str(value)} if isinstance(value, int | float) else value


def with_an_offset(key, value):
    if key not in ("created_at", "date"):
        return value
    return f"{datetime.fromtimestamp(seconds(value), ZoneInfo(BERLIN)):%Y-%m-%dT%H:%M:%S%z}"


def in_mmol():
    collections = export(profile=[profile(sens=schedule(3), target_low=schedule(5.5), units="mmol")])
    collections["treatments"][1] |= {"targetBottom": 8, "targetTop": 8.0}
    return collections


SAVED = {
    "lines": lambda rows: {f"{name}.json": lines(each) for name, each in rows.items()},
    "one file of lines": lambda rows: {"all.jsonl": lines(row for each in rows.values() for row in each)},
    "pretty objects": lambda rows: {
        f"{n}.json": "\n".join(json.dumps(r, indent=1) for r in e) for n, e in rows.items()
    },
    "API v3": lambda rows: as_arrays({name: {"status": 200, "result": each} for name, each in rows.items()}),
    "one object": lambda rows: {"site.json": json.dumps(rows)},
    "UTF-16": lambda rows: {name: text.encode("utf-16") for name, text in as_arrays(rows).items()},
    "a mark": lambda rows: {name: f"\ufeff\r\n{text}" for name, text in as_arrays(rows).items()},
    "zip": lambda rows: {"export.ZIP": zipped(as_arrays(rows))},
    "gzip": lambda rows: {
        f"{name}.gz": gzip.compress(text.encode()) for name, text in as_arrays(rows).items()
    },
    "text": lambda rows: as_arrays(respelled(rows, lambda _, v: str(v) if isinstance(v, int | float) else v)),
    "mongo": lambda rows: as_arrays(respelled(rows, in_mongo)),
    "offsets": lambda rows: as_arrays(respelled(rows, with_an_offset)),
    "mmol/L": lambda _: as_arrays(in_mmol()),
    "twice, shuffled": lambda rows: as_arrays(
        {n: random.Random(1).sample(e * 2, 2 * len(e)) for n, e in rows.items()}
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved_it_gives_the_same_bytes(tmp_path, way):
    plain, other = imported(tmp_path, as_arrays(export())), imported(tmp_path, SAVED[way](export()))
    other.expect(0, None, "imported: 9   left out: " + ("42" if "twice" in way else "0"))
    assert read_files(other.folder) == read_files(plain.folder)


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
        ([treatment(20, "Temp Basal", percent=50, absolute=0, duration=30)], [(20, (0, 30))]),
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
        ([treatment(9, "SMB", insulin=1), treatment(9, "SMB", insulin=2)], [(9, 1), (9, 2)]),
        ([treatment(n, "SMB", insulin=1, pumpId=7, pumpSerial="x") for n in (9, 5)], [(9, 1)]),
        ([treatment(9, "SMB", insulin=n, identifier="x", srvModified=n) for n in (1, 2)], [(9, 2)]),
    ],
)
def test_treatments_become_what_the_pump_gave(tmp_path, treatments, expected):
    assert history(tmp_path, *treatments) == expected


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
    ],
)
def test_each_moment_has_the_profile_that_was_in_force(tmp_path, changes, basal_and_isf):
    profiles = [each["profile"] for each in imported(tmp_path, as_arrays(export(**changes))).payloads("iob")]
    assert [(each["current_basal"], each["sens"]) for each in profiles] == basal_and_isf


def test_a_zone_is_never_guessed(tmp_path):
    files = as_arrays(export(profile=[profile(timezone=None)]))
    assert not imported(tmp_path, files).refused("no timezone", "--timezone").folder.exists()
    assert (imported(tmp_path, files, "--timezone=europe/berlin").folder / "iobInput" / BERLIN).is_dir()
    imported(tmp_path, files, "--timezone=GMT-0500").refused("is no IANA zone")
    loop = imported(tmp_path, as_arrays(export(profile=[profile(timezone="ETC/GMT+5")])))
    assert (loop.folder / "iobInput/Etc/GMT+5").is_dir()
    imported(tmp_path, as_arrays(export()), f"--timezone={BERLIN}").expect(
        0, None, f"profile is in {CHICAGO}"
    )


def test_bad_rows_are_left_out_and_counted_by_cause(tmp_path):
    bad = [
        treatment(5, "SMB", insulin="1,5"),
        treatment(5, "SMB", insulin=-1),
        {"eventType": "SMB", "insulin": 1},
        7,
    ]
    files = as_arrays(export()) | {
        "more.jsonl": lines([*bad, {"sgv": 5, "date": at(1)}]) + '{"sgv": SECRET}\n'
    }
    run = imported(tmp_path, files)
    causes = (
        "`insulin` is no number",
        "`insulin` is negative",
        "no date",
        "no object",
        "error code",
        "not JSON",
    )
    run.expect(0, None, "imported: 9   left out: 6\n", *causes)
    assert "SECRET" not in run.text
    assert read_files(run.folder) == read_files(imported(tmp_path, as_arrays(export())).folder)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (json.dumps(export()["treatments"])[:-40], "it is cut short"),
        ("<html>SECRET</html>", "it is not JSON"),
        ("", "it is empty"),
        (b'["\xff\xfe\xfd"]', "it is not UTF-8"),
        ("[" * 200_000, "it is nested deeper"),
        ("[" * 30_000 + "]" * 30_000, "it is nested deeper"),
        ('["' + "x" * 2**24 * 2, "it has a row over the limit"),
    ],
    ids=range(7),
)
def test_a_bad_file_of_an_export_is_named_and_nothing_is_written(tmp_path, content, why):
    run = imported(tmp_path, as_arrays(export()) | {"treatments.json": content})
    run.refused(f"treatments.json: {why}", "Nothing was imported")
    assert "SECRET" not in run.text
    assert not run.folder.exists()


def test_an_export_with_no_profile_says_how_to_get_one(tmp_path):
    imported(tmp_path, as_arrays({"entries": entries()})).refused("no profile", "profile.json")


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"max_iob": "6", "maxBasal": 3.5, "enableUAM": true, "max_iobb": 1}',
        'MAX_IOB = 6\r\nmax_basal = 3.5\r\nenableUAM = "True"\r\nmax_iobb = 1',
    ],
)
def test_settings_give_what_an_export_lacks(tmp_path, text):
    (settings := tmp_path / "settings").write_text(text)
    run = imported(tmp_path, as_arrays(export()), f"--settings={settings}", "--every=20")
    assert {"max_iob": 6, "max_basal": 3.5, "enableUAM": True}.items() <= run.last("iob")["profile"].items()
    run.expect(0, None, "max_iobb (did it mean max_iob?)", "iob 9")
    assert "max_iob = " not in run.text


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"max_iob": "six"}', "`max_iob` is no number"),
        ("enableUAM = 3", "true or false"),
        ("max_iob: 6", "write JSON"),
        ('{"a": 1}', "no setting"),
        ("", "no setting"),
    ],
)
def test_bad_settings_stop_the_import(tmp_path, text, why):
    (settings := tmp_path / "settings").write_text(text)
    imported(tmp_path, as_arrays(export()), f"--settings={settings}").refused(why)


def test_a_revision_gives_determinations_that_can_be_replayed(project):
    source = """
def autosens(p): return {"ratio": 1.1}
def meal(p): return {"mealCOB": p["carbs"][0]["carbs"]}
def iob(p): return [{"iob": len(p["history"]), "time": "2025-01-15T12:00:30.000Z"}]
def determineBasal(p): return {"rate": p["iob"][0]["iob"] / 10}
"""
    project.commit("dev", {"oref.py": source})
    run = imported(project.root, as_arrays(export()), "--rev=dev", f"--cache={project.cache}")
    run.expect(0, None, "determineBasal 1", "2  a determination: the revision's meal gave the status error")
    made = run.last("determineBasal")
    assert (made["iob"], made["meal"]) == ([{"iob": 4, "time": CLOCK + 30}], {"mealCOB": 30})
    assert (made["currentTemp"]["rate"], made["autosens"]) == (1.5, {"ratio": 1.1})
    project.compare(f"--orefval-input={run.folder}", "-k", "determineBasal", b="dev").equivalent(1)


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "2025-01-15T12:00:00Z",
            "2025-01-15t06:00:00.000-06:00",
            "2025-01-15 13:00:00+0100",
            " 1736942400000 ",
        ),
        *(1736942400000.2, CLOCK, {"$date": "2025-01-15T12:00:00Z"}, "Wed Jan 15 12:00:00 GMT 2025"),
        *(
            "Wed Jan 15 2025 06:00:00 GMT-0600 (Central Standard Time)",
            "Jan 15, 2025 6:00:00 AM",
            "2025-01-15T06:00",
        ),
    ],
)
def test_every_spelling_of_a_date(spelling):
    assert seconds(spelling, ZoneInfo(CHICAGO)) == CLOCK


KEYS = [
    *(
        "insulin",
        "carbs",
        "duration",
        "absolute",
        "percent",
        "amount",
        "targetTop",
        "sgv",
        "noise",
        "pumpId",
        "_id",
    ),
    *(
        "profileJson",
        "timeshift",
        "percentage",
        "store",
        "defaultProfile",
        "startDate",
        "basal",
        "sens",
        "type",
    ),
]
ODD = [
    None,
    True,
    "",
    "x",
    "1e999",
    "NaN",
    -1,
    0,
    30,
    10**400,
    Decimal("1e9999999"),
    [],
    {},
    [{}],
    {"$date": {}},
    {"x": therapy()},
]


@given(
    st.sampled_from(["treatment", "entry", "profile"]),
    st.sampled_from(["Temp Basal", "Temporary Target", "Profile Switch", "Suspend Pump", None]),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(ODD), max_size=5),
)
def test_any_row_is_either_kept_or_counted(collection, event, fields):
    account = Account()
    rows = Export(None, account)
    with account.leaving_out(collection):
        rows.add(collection, treatment(1, event, **therapy() | fields))
    rows.settle()
    assert (
        rows.readings or rows.treatments or rows.documents or rows.switches or list(account.left_out_lines())
    )
