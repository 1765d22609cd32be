import csv
import gzip
import io
import json
import random
import re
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


def test_an_export_becomes_records_that_hold_its_therapy_and_nothing_personal(tmp_path):
    run = imported(tmp_path, as_arrays(export()))
    run.expect(0, None, "imported: 9   left out: 0\n", "max_iob = 0", "little of the dosing code runs")
    assert [each["clock"] for each in run.payloads("iob")] == [CLOCK - 3600 * n for n in (2, 1, 0)]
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
        *(("TempBasalDuration", None), ("TempBasal", None), ("Bolus", False), ("Bolus", False))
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


def tables(collections, separator=","):
    files = {}
    for name, rows in collections.items():
        writer = csv.DictWriter(
            text := io.StringIO(), list({key: 0 for row in rows for key in row}), delimiter=separator
        )
        writer.writeheader()
        writer.writerows(
            {k: json.dumps(v) if isinstance(v, dict) else v for k, v in row.items()} for row in rows
        )
        files[f"{name}.csv"] = text.getvalue()
    return files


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
    "another ending": lambda rows: {f"{name}.txt": text for name, text in as_arrays(rows).items()},
    "CSV": lambda rows: tables(rows),
    "TSV in UTF-16": lambda rows: {name: text.encode("utf-16") for name, text in tables(rows, "\t").items()},
    "a German spreadsheet": lambda rows: {
        name: ("sep=;\r\n" + re.sub(r"(?<=;\d)\.", ",", text).replace("SECRET;", "Sößchen;")).encode("cp1252")
        for name, text in tables(rows, ";").items()
    },
    "CSV with capitals": lambda rows: {
        name: "\ufeffTable 1\n"
        + re.sub("^.*", lambda head: head[0].upper().replace(",", ", "), text)
        + "\n,,\n"
        for name, text in tables(rows).items()
    },
    "API v1's CSV": lambda rows: (
        as_arrays(rows | {"entries": []})
        | {
            "entries.csv": "\r\n".join(
                f'"{iso(row["date"] / 1000)}",1.73694E+12,{row["sgv"]},"Flat","x"' for row in rows["entries"]
            )
        }
    ),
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
        "more.jsonl": lines([*entries()[:9], *bad, {"sgv": 5, "date": at(1)}]) + '{"sgv": SECRET}\n'
    }
    doubted = imported(tmp_path, files).expect(
        0, None, "1  a moment: its day has a treatment that cannot be read"
    )
    assert len(doubted.payloads("iob")) == 2
    run = imported(tmp_path, files, "--take=treatment")
    causes = (
        "`insulin` is no number",
        "`insulin` is negative",
        "no date",
        "no object",
        "error code",
        "not JSON",
    )
    run.expect(0, None, "imported: 9   left out: 15\n", *causes)
    assert "SECRET" not in run.text
    assert run.payloads("autosens") == imported(tmp_path, as_arrays(export())).payloads("autosens")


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
        ('[{"insulin": ' + "1" * 4301 + "}]", "it has a number over the limit"),
        ("[" + " " * 65_000 + "1" * 1100 + "]", "it has a number over the limit"),
        ('{"status": 401, "message": "Unauthorized"}', "it is the server's error 401"),
        ("Unauthorized", "it is not JSON"),
        ('[{"insulin_given": 1}]', "most of its rows cannot be used"),
        ('[{"eventType": "SMB", "insulin": 1, "created_at": "1/15/25 11:40"}]', "most of its rows"),
        ("eventType,created_at,rate\nSMB,2025-01-15T11:00Z,", "it lacks the column `insulin`"),
        ('eventType,notes\nNote,"open\nSMB,', "it is CSV with a quotation mark that is never closed"),
    ],
    ids=range(15),
)
def test_a_bad_file_of_an_export_is_named_and_nothing_is_written(tmp_path, content, why):
    run = imported(tmp_path, as_arrays(export()) | {"treatments.json": content})
    run.refused(f"treatments.json: {why}", "Nothing was imported")
    assert "SECRET" not in run.text
    assert not run.folder.exists()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_both_members_of_a_zip_with_one_name_are_read_and_a_damaged_one_is_named(tmp_path):
    files, first, *rest = as_arrays(export()), *export()["treatments"]
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
        for name, text in [
            *(files | {"treatments.json": json.dumps(rest)}).items(),
            ("treatments.json", json.dumps([first])),
        ]:
            archive.writestr(name, text)
    assert read_files(imported(tmp_path, {"a.zip": saved.getvalue()}).folder) == read_files(
        imported(tmp_path, files).folder
    )
    damaged = saved.getvalue()[:60] + b"\xff" * 40 + saved.getvalue()[100:]
    imported(tmp_path, {"a.zip": damaged}).refused("entries.json: it cannot be read")


def test_a_file_that_is_no_data_is_named_and_stops_nothing(tmp_path):
    run = imported(tmp_path, as_arrays(export()) | {"notes.md": "[a](b)", "photo.png": b"\x89PNG\xff"})
    run.expect(0, None, "imported: 9   left out: 2", "notes.md", "photo.png")


def test_an_export_with_no_profile_says_how_to_get_one(tmp_path):
    imported(tmp_path, as_arrays({"entries": entries()})).refused("no profile", "profile.json")


def test_a_revision_gives_determinations_that_can_be_replayed(project):
    source = """
def autosens(p): return {"ratio": 1.1}
def meal(p): return {"mealCOB": p["carbs"][0]["carbs"]}
def iob(p): return [{"iob": len(p["history"]), "time": "2025-01-15T12:00:00.000Z"}]
def determineBasal(p): return {"rate": p["iob"][0]["iob"] / 10}
"""
    project.commit("dev", {"oref.py": source})
    run = imported(project.root, as_arrays(export()), "--rev=dev", f"--cache={project.cache}")
    run.expect(0, None, "determineBasal 1", "2  a determination: the revision's meal gave the status error")
    made = run.last("determineBasal")
    assert (made["iob"], made["meal"]) == ([{"iob": 4, "time": CLOCK}], {"mealCOB": 30})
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
        *(
            "openaps",
            "loop",
            "preferences",
            "insulinInjections",
            "bolus",
            "correctionRange",
            "overridePresets",
        ),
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
    {"suggested": {"reason": 1, "rate": [], "deliverAt": {}}, "iob": {"iob": 1}, "max_iob": "x"},
]


@given(
    st.sampled_from(["treatment", "entry", "profile", "devicestatus"]),
    st.sampled_from(
        [
            "Temp Basal",
            "Temporary Target",
            "Profile Switch",
            "Suspend Pump",
            "Temporary Override",
            "Combo Bolus",
            None,
        ]
    ),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(ODD), max_size=5),
)
def test_any_row_is_either_kept_or_counted(collection, event, fields):
    account = Account()
    rows = Export(None, account)
    with account.leaving_out(collection):
        rows.add(collection, treatment(1, event, **therapy() | fields))
    rows.settle()
    assert (
        rows.kept_rows
        or rows.treatments
        or rows.documents
        or rows.statuses
        or rows.overrides
        or rows.doubted
        or list(account.left_out_lines())
    )
