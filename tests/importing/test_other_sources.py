import json

import pytest

from pytest_orefval.oref.trio_types import why_undecodable
from pytest_orefval.synth import make_record
from support.nightscout import at, imported
from support.project import BERLIN, CHICAGO, CLOCK, envelope, read_files, write_files

ZONE = f"--timezone={CHICAGO}"
LOCAL = "2025-01-15T05:{:02}:00-06:00".format
BASAL = [{"i": 0, "start": "00:00:00", "minutes": 0, "rate": 1}]
PROFILE = {"current_basal": 1, "min_bg": 100, "max_iob": 3, "basalprofile": BASAL, "pushover": "SECRET"}
TOTALS = {"iob": 0.5, "activity": 0.001, "basaliob": 0.1, "time": "2025-01-15T12:00:00.000Z"}
IOB = [{**TOTALS, "iobWithZeroTemp": TOTALS}]
RIG = {
    "monitor/clock-zoned.json": "2025-01-15T06:00:00-0600",
    "monitor/pumphistory-24h-zoned.json": [
        {"_type": "BasalProfileStart", "timestamp": LOCAL(50)},
        {"_type": "Bolus", "timestamp": LOCAL(30), "amount": 0.4, "_description": "SECRET"},
    ],
    "monitor/glucose.json": [
        {
            "glucose": 120,
            "display_time": LOCAL(58),
            "device": "openaps://SECRET",
            "direction": "NOT_COMPUTABLE",
        },
        {"sgv": "118", "date": at(7) * 1000, "device": "share2"},
    ],
    "monitor/carbhistory.json": [{"carbs": 15, "created_at": LOCAL(0), "enteredBy": "SECRET"}],
    "monitor/temp_basal.json": {"duration": 20, "rate": 0.5, "temp": "absolute"},
    "monitor/reservoir.json": 88.5,
    "monitor/iob.json": IOB,
    "monitor/meal.json": {"carbs": 15, "mealCOB": 4},
    "settings/profile.json": PROFILE,
    "settings/autosens.json": {"ratio": 1.1},
    "settings/basal_profile.json": BASAL,
    "settings/settings.json": {"insulin_action_curve": 6, "maxBasal": 3, "maxBolus": 9},
    "settings/bg_targets.json": {
        "units": "mg/dL",
        "targets": [{"start": "00:00:00", "offset": 0, "low": 99, "high": 99}],
    },
    "settings/insulin_sensitivities.json": {
        "units": "mg/dL",
        "sensitivities": [{"start": "00:00:00", "offset": 0, "sensitivity": 50}],
    },
    "settings/carb_ratios.json": {
        "units": "grams",
        "schedule": [{"start": "00:00:00", "offset": 0, "ratio": 10}],
    },
    "settings/model.json": "722",
    "preferences.json": {"max_iob": 3, "nightscout_host": "https://SECRET"},
    "enact/suggested.json": {"deliverAt": "2025-01-15T12:00:41.000Z"},
    "autotune/profile.json": PROFILE,
}
REPLAY = {
    "algorithm": "OpenAPSSMBPlugin",
    "input": {
        "glucoseStatus": {
            "glucose": 120.5,
            "delta": 4,
            "short_avgdelta": 3,
            "long_avgdelta": -2,
            "date": at(1) * 1000,
        },
        "currenttemp": {"temp": "absolute", "duration": 10, "rate": 2},
        "iob_data": IOB,
        "profile": PROFILE,
        "meal_data": {"carbs": 0, "mealCOB": 0},
        "microBolusAllowed": True,
        "currentTime": CLOCK * 1000 + 250,
    },
}


def saved(files):
    return {name: json.dumps(content) for name, content in files.items()}


def is_impersonal(run):
    return not any(b"SECRET" in content for content in read_files(run.folder).values())


def test_a_rig_gives_a_record_for_each_function_that_trio_decodes(tmp_path):
    run = imported(tmp_path, saved(RIG), ZONE).expect(0, None, "imported: 5   left out: 0\n")
    assert "cannot decode" not in run.text
    assert is_impersonal(run)
    (bolus,) = run.last("iob")["history"]
    assert (bolus["timestamp"], bolus["amount"], run.last("iob")["clock"]) == (at(30), 0.4, CLOCK)
    dosing = run.last("determineBasal")
    assert (dosing["clock"], dosing["microBolusAllowed"], dosing["reservoir"]) == (CLOCK + 41, True, 88.5)
    assert (dosing["profile"]["max_iob"], dosing["profile"]["suspend_zeros_iob"]) == (3, False)
    assert [(each["dateString"], each["device"]) for each in dosing["glucose"]] == [
        (at(2), "device 1"),
        (at(7), "device 2"),
    ]
    assert (run.last("autosens")["clock"], run.last("meal")["carbs"][0]["created_at"]) == (at(2), at(60))
    assert run.last("makeProfile")["preferences"] == {"max_iob": 3}


def test_a_flat_rig_does_not_hide_a_batch_that_lies_beside_it(tmp_path):
    flat = {name.split("/")[-1]: content for name, content in RIG.items()}
    run = imported(tmp_path, saved(flat | {"batch.json": [envelope()]}), ZONE)
    run.expect(0, None, "iob 2", "imported: 6   left out: 0\n")


def test_a_rig_needs_a_zone_that_fits_its_clock(tmp_path):
    imported(tmp_path, saved(RIG)).refused("names no timezone")
    assert (
        not imported(tmp_path, saved(RIG), f"--timezone={BERLIN}").refused("-0600", "+0100").folder.exists()
    )


def test_a_rigs_history_keeps_what_oref0_would_act_on(tmp_path):
    history = [
        {"_type": "BolusWizard", "timestamp": LOCAL(55), "carb_input": 20},
        {"_type": "ChangeTime", "timestamp": LOCAL(10)},
        {"_type": "Bolus", "timestamp": LOCAL(30), "amount": 1},
    ]
    files = saved(RIG | {"monitor/pumphistory-24h-zoned.json": history, "settings/model.json": "712"})
    run = imported(tmp_path, files | {"monitor/meal.json": "{"}, ZONE)
    run.expect(
        0,
        None,
        "cannot decode 3 records",
        "_type has a value that Trio does not know",
        "monitor/meal.json: it is not JSON",
    )
    assert [each["_type"] for each in run.last("iob")["history"]] == ["BolusWizard", "Note", "Bolus"]
    assert not run.payloads("determineBasal")
    assert not imported(tmp_path, files, ZONE).last("determineBasal")["microBolusAllowed"]


def test_a_rigs_two_histories_are_merged_and_held_against_its_own_iob(tmp_path):
    older, newer = (
        {"_type": "Bolus", "timestamp": LOCAL(n), "amount": units} for n, units in ((30, 0.4), (55, 3))
    )
    files = RIG | {"monitor/iob.json": [TOTALS | {"iob": 3.3}]}
    imported(tmp_path, saved(files), ZONE).refused("far from the one that the app logged", "may lack doses")
    run = imported(tmp_path, saved(files | {"monitor/pumphistory-zoned.json": [newer, older]}), ZONE)
    assert [each["amount"] for each in run.last("iob")["history"]] == [3, 0.4]


def test_a_replay_files_own_answer_is_held_against_the_revisions(project):
    project.commit("dev", {"oref.py": 'def determineBasal(p): return {"rate": 2, "duration": 30}'})
    files = saved({"a.json": REPLAY | {"output": {"reason": "", "rate": 2, "duration": 30}}})
    run = imported(project.root, files, ZONE, "--rev=dev", f"--cache={project.cache}")
    run.expect(0, None, "decisions reproduced: 1 of 1")
    imported(project.root, files, ZONE, "--to=2025-01-14").refused("outside --from and --to")


def test_a_replay_file_gets_readings_that_give_its_deltas(tmp_path):
    files = saved({"a.json": REPLAY, "copy.json": REPLAY, "other.json": {"algorithm": "Other", "input": {}}})
    imported(tmp_path, files).refused("names no timezone")
    run = imported(tmp_path, files | {"cut.json": '{"algorithm":'}, ZONE)
    run.expect(
        0, None, "imported: 1   left out: 3\n", "a duplicate", "cut.json", "glucose is no whole number"
    )
    dosing = run.last("determineBasal")
    now, *earlier = dosing["glucose"]
    deltas = [(now["glucose"] - each["glucose"]) / (now["date"] - each["date"]) * 300_000 for each in earlier]
    assert [now["glucose"], deltas[0], sum(deltas[:2]) / 2, deltas[2]] == pytest.approx([120.5, 4, 3, -2])
    assert (dosing["clock"], now["dateString"], dosing["currentTemp"]["rate"]) == (CLOCK + 0.25, at(1), 2)
    assert is_impersonal(run)


def test_a_batch_gives_each_record_with_a_payload_digit_for_digit(tmp_path):
    first = envelope(BERLIN, history=[{"amount": "DIGITS", "note": "SECRET", "enteredBy": "SECRET"}]) | {
        "id": "1"
    }
    match = {"function": "iob", "timezone": BERLIN, "resultType": "matching"}
    batch = json.dumps(
        [match, first, first | {"createdAt": 1}, envelope("Mars/Phobos"), envelope(function="meal")]
    )
    run = imported(
        tmp_path,
        {"SECRET/b.json": batch.replace('"DIGITS"', "0.1234567890123456789012340"), "cut.json": batch[:-9]},
    )
    run.expect(0, None, "imported: 2   left out: 8\n", "no payload", "no IANA zone", "it is cut short")
    files = read_files(run.folder)
    assert sorted(files) == [".gitignore", f"iobInput/{BERLIN}/b.1.json", f"mealInput/{CHICAGO}/b.4.json"]
    assert b'"history":[{"amount":0.1234567890123456789012340}]' in files[f"iobInput/{BERLIN}/b.1.json"]


def test_importing_nothing_or_a_bad_named_file_exits_2_and_leaves_no_folder(tmp_path):
    assert not imported(tmp_path, {"a.json": "[{}]"}).refused("imported: 0   left out: 1").folder.exists()
    batch = json.dumps([envelope(), envelope(rate=1)])[:-5]
    assert (
        not imported(tmp_path, {"a.json": batch}, source="a.json")
        .refused("a.json: it is cut short")
        .folder.exists()
    )
    imported(tmp_path, {"a.zip": "PK"}).refused("a.zip is no zip")
    imported(tmp_path, {"a.json": ""}, source="absent").refused("absent")


def test_an_output_folder_with_files_is_left_alone(tmp_path):
    write_files(tmp_path, {"corpus-0/mine.json": "{}"})
    run = imported(tmp_path, {"a.json": json.dumps([envelope()])}).refused("is not an empty folder")
    assert read_files(run.folder) == {"mine.json": b"{}"}


@pytest.mark.parametrize("function", ["iob", "meal", "autosens", "determineBasal", "makeProfile"])
def test_the_check_of_trios_types_passes_a_synthetic_record_and_fails_one_with_a_date_as_text(function):
    record = make_record(function, CHICAGO, 3, mix="wide")
    assert why_undecodable(function, json.dumps(record).encode()) is None
    record[f"{function}Input"]["clock"] = LOCAL(0)
    assert (
        why_undecodable(function, json.dumps(record).encode()) == f"{function}Input.clock is of another type"
    )


def test_a_comparison_names_each_file_that_import_could_read(project):
    project.record("x.json")
    files = {
        "batch.json": json.dumps([envelope()] * 16),
        "site.json": '{"sgv": 1}\n{"sgv": 2}\n',
        "a.ZIP": "",
        "b.jsonl": "",
    }
    write_files(project.corpus, files | saved({"aaps.json": REPLAY, "package.json": {}}))
    project.compare().equivalent(
        1,
        "an archive or an export: a.ZIP, b.jsonl (see `orefval import`)\n",
        "an array, not one record: batch.json (see `orefval import`)\n",
        ": site.json (see `orefval import`)\n",
        ": aaps.json (see `orefval import`)\n",
        "6 files skipped. `orefval import` may find records in 5 of them.",
    )
    project.compare("--orefval-strict").expect(2, "INCOMPLETE")
    project.compare(f"--orefval-input={project.corpus}/a.ZIP").refused("holds no records", "orefval import")


def test_a_record_with_no_payload_fails_and_points_to_import(project):
    write_files(project.corpus, saved({"match.json": {"function": "iob", "timezone": CHICAGO}}))
    project.compare().different(0, 1, "`orefval import` leaves such records out")


def test_a_single_file_does_as_the_corpus(project):
    record = project.record("x.json", rate=1)
    project.record("y.json")
    one = (f"--orefval-input={record}", f"--orefval-output={project.corpus}/out")
    project.compare_in_workers(*one, b="doubled").different(
        0, 1, f"orefval::{CHICAGO}::iob[x.json]", "none seen"
    )
    project.compare(*one, f"--orefval-markdown={record}").refused("is an input")
