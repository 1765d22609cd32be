import json
import re
from datetime import datetime
from statistics import mean, median
from zoneinfo import ZoneInfo

import pytest

from pytest_orefval import Pair
from pytest_orefval.synth import Scenario, make_record
from support.insulin import bolus, mark, profile, temp
from support.project import BERLIN, CHICAGO, REAL_HOME, rule, write_files

pytestmark = [pytest.mark.oref0, pytest.mark.xdist_group("oref0")]

OLD, NEW = "npm:oref0@0.7.0", "npm:oref0@0.7.1"
FUNCTIONS = ("autosens", "determineBasal", "iob", "makeProfile", "meal")


@pytest.fixture
def project(project, tmp_path_factory, monkeypatch):
    project.cache = tmp_path_factory.getbasetemp() / "oref0-cache"
    monkeypatch.setenv("HOME", str(REAL_HOME))
    return project


def add(project, name, record):
    write_files(project.corpus, {f"{name}.json": json.dumps(record)})
    return record[f"{record['function']}Input"]


def add_each_function(project):
    for seed, zone in enumerate((CHICAGO, BERLIN)):
        for function in FUNCTIONS:
            add(
                project, f"{function}-{seed}", make_record(function, zone, seed, Scenario.HIGH, mix="typical")
            )


def test_the_releases_differ_in_profiles_and_determinations_only(project):
    add_each_function(project)
    project.compare_in_workers(a=OLD, b=NEW).different(
        6, 4, "determineBasal: 2   makeProfile: 2\n", "(ok, ok): 4\n"
    )
    assert "predBGs" in project.mismatches()["determineBasal-0.json"]["a"]["output"]


def test_the_dosing_change_leads_and_outlasts_accepting_the_new_keys_and_text(project):
    payload = add(
        project, "flat", make_record("determineBasal", CHICAGO, 1, Scenario.FLAT_HIGH_TEMP, mix="typical")
    )
    add(project, "a-usual-one", make_record("determineBasal", CHICAGO, 2, Scenario.HIGH, mix="typical"))
    run = project.compare(a=OLD, b=NEW).different(0, 2, "1  a zero temp lost", "output.rate\n      A: 0\n")
    assert run.text.index("flat.json") < run.text.index("a-usual-one.json")
    assert project.mismatches()["flat.json"]["b"]["output"]["rate"] == payload["profile"]["current_basal"] > 0

    meant = [rule(f"output.{key}") for key in ("reason", "BGI", "deviation", "ISF", "CR", "target_bg")]
    project.compare(project.accepting(*meant), a=OLD, b=NEW).different(0, 2, "accepted: 1   not accepted: 1")
    assert list(project.mismatches()) == ["flat.json"]


def test_the_record_of_the_dosing_change_is_cut_to_a_tenth(project):
    record = make_record("determineBasal", CHICAGO, 1, Scenario.FLAT_HIGH_TEMP, mix="typical")
    add(project, "flat", record)
    files = ("--input", project.corpus / "flat.json", "--output", "small.json")
    project.orefval("minimize", OLD, NEW, *files).expect(0, None, "a zero temp lost")
    assert (project.root / "small.json").stat().st_size <= len(json.dumps(record, separators=",:")) / 10


@pytest.mark.parametrize(("release", "jobs"), [(OLD, "-n2"), (NEW, "-n0")])
def test_a_release_is_equivalent_to_itself(project, release, jobs):
    add_each_function(project)
    project.compare_in_workers(jobs, a=release, b=release).equivalent(10, "the same package")


def profile_record(zone, sensitivities):
    record = make_record("makeProfile", zone, 1, Scenario.ORDINARY, mix="typical")
    record["makeProfileInput"]["clock"] = 1736942400  # 06:00 in Chicago, 13:00 in Berlin
    record["makeProfileInput"]["isf"]["sensitivities"] = [
        {"start": f"{hour:02}:00:00", "offset": hour * 60, "sensitivity": isf}
        for hour, isf in sensitivities.items()
    ]
    return record


def sensitivities_from_the_old_release(project):
    project.compare(a=OLD, b=NEW).expect(1, "DIFFERENT")
    return [entry["a"]["output"]["sens"] for entry in project.mismatches().values()]


def test_each_record_gets_its_own_zones_schedule(project):
    for name, zone in enumerate((CHICAGO, BERLIN)):
        add(project, name, profile_record(zone, {0: 40, 10: 50, 13: 60, 20: 70}))
    assert sensitivities_from_the_old_release(project) == [40, 60]


def test_the_old_releases_cached_sensitivity_does_not_reach_the_next_record(project):
    for name, isf in enumerate((41, 200)):
        add(project, name, profile_record(CHICAGO, {0: isf, 20: isf}))
    assert sensitivities_from_the_old_release(project) == [41, 200]


def test_a_release_that_does_not_exist_is_refused(project):
    add_each_function(project)
    project.compare(a=OLD, b="npm:oref0@0.0.99").refused("npm:oref0@0.0.99")


def test_search_leads_with_a_changed_dose_though_every_reason_differs(project):
    flags = ("--output=found", "--function=determineBasal", "--tries=24", "--jobs=1")
    run = project.orefval("search", OLD, NEW, *flags).expect(1, "DIFFERENT", "as it stands")
    assert "temp basal: " in run.text.partition("found/finding-01.json (")[2].partition("finding-02.json")[0]


EXITS = (
    "too old",
    "CGM data is unchanged",
    "noise is high",
    "canceling temp",
    r"minGuardBG [-\d.]+<",
    r"Eventual BG [-\d.]+ <",
    "< Exp. Delta",
    "in range",
    "> max_iob",
    "Microbolusing",
    "Waiting",
    "maxSafeBasal",
)


def test_wide_determinations_take_the_algorithms_many_exits(project):
    with Pair(NEW, NEW, cache=project.cache) as pair:
        records = (make_record("determineBasal", CHICAGO, seed) for seed in range(200))
        reasons = [pair.replay(record).a.output["reason"] for record in records]
    shares = {words: mean(bool(re.search(words, reason)) for reason in reasons) for words in EXITS}
    assert {words: share for words, share in shares.items() if not 0 < share < 0.4} == {}


def test_a_wide_determinations_inputs_are_near_what_oref0_makes_of_its_logs(project):
    errors = {"iob": [], "meal": [], "autosens": []}
    with Pair(NEW, NEW, cache=project.cache) as pair:
        for seed in range(7):
            ours = make_record("determineBasal", CHICAGO, seed)["determineBasalInput"]
            theirs = {
                function: pair.replay(make_record(function, CHICAGO, seed)).a.output
                for function in (*errors, "makeProfile")
            }
            # oref0 counts the carb ratio's minutes from midnight, and is an hour out when clocks change.
            now = datetime.fromtimestamp(ours["clock"], ZoneInfo(CHICAGO))
            ratio = ["carb_ratio"] if now.utcoffset() == now.replace(hour=0).utcoffset() else []
            for key in ("current_basal", "sens", "min_bg", "max_iob", *ratio):
                assert float(theirs["makeProfile"][key]) == ours["profile"][key]
            errors["iob"].append(abs(float(theirs["iob"][0]["iob"]) - ours["iob"][0]["iob"]))
            errors["meal"].append(abs(theirs["meal"]["mealCOB"] - ours["meal"]["mealCOB"]))
            errors["autosens"].append(abs(float(theirs["autosens"]["ratio"]) - ours["autosens"]["ratio"]))
    assert max(errors["iob"]) < 0.3
    assert max(errors["meal"]) < 10
    assert median(errors["autosens"]) < 0.05


def test_invariants_name_the_faults_that_both_releases_share(project):
    histories = {
        "boundary": temp(4, 50, 70),
        "clock-set-back": bolus(0.5, 90) + bolus(3, 30),
        "lone-resume": mark("Resume", 10),
        "negative": bolus(-1.5, 20),
        "sound": temp(0.35, 30, 17) + bolus(0.05, 30) + temp(2.15, 120, 200) + temp(0, 30, 370),
    }
    for name, history in histories.items():
        rates = {0: 1, 5 * 60: 1} if name == "boundary" else {0: 1}
        project.record(f"{name}.json", history=history, profile=profile(rates))
    project.compare("--orefval-invariants", "--orefval-coverage=off", a=OLD, b=NEW).equivalent(
        5,
        "boundary.json  A and B: netbasalinsulin is 1.5 U with its repeated schedule entry, expected 2.5 U",
        "clock-set-back.json  A and B: bolusinsulin is 0.5 U, expected 3.5 U",
        "lone-resume.json  A and B: netbasalinsulin is -5.8 U, expected 0 U",
        "insulin-sum: A 3   B 3",
        "events out of order: 1\n      clock-set-back.json",
        "resume with no suspend: 1\n      lone-resume.json",
        "negative bolus: 1\n      negative.json  no pump gives -1.5 U",
    )


def test_a_trial_finds_that_the_older_release_doses_on_a_stuck_sensor(project):
    scenario = '[scenario]\nname = "stuck"\nhours = 4\nsensor = { at = 0, minutes = 120, stuck = 200 }'
    write_files(project.root, {"stuck.toml": scenario})
    run = project.orefval("trial", NEW, OLD, "--scenario=stuck.toml", "--people=8", "--coverage=off")
    run.expect(1, "WORSE", "B gives more lows in stuck.")
