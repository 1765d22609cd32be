"""The typical mix has the real corpus's shares and sizes, and one stressor at most in a record."""

import json
import os
import subprocess
import sys
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any
from zoneinfo import ZoneInfo

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.synth import ZONES, Scenario, make_record, write_corpus

Json = dict[str, Any]


def payload(function: str, seed: int, scenario: Scenario, zone: str = "Europe/Berlin") -> Any:
    return make_record(function, zone, seed, scenario, mix="typical")[f"{function}Input"]


def files_in(folder: Path) -> dict[str, bytes]:
    paths = sorted((path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.name)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def local(instant: float, zone: str) -> datetime:
    return datetime.fromtimestamp(instant, ZoneInfo(zone))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> dict[str, bytes]:
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, 150, seed=1, mix="typical")
    return files_in(folder)


@pytest.fixture(scope="module")
def records(corpus: dict[str, bytes]) -> list[Json]:
    return [json.loads(content) for content in corpus.values()]


@pytest.fixture(scope="module")
def determinations() -> list[Json]:
    """Every zone and every scenario."""
    scenarios = list(Scenario)
    return [
        make_record("determineBasal", ZONES[n % 13], n, scenarios[n % len(scenarios)], mix="typical")
        for n in range(26)
    ]


def test_each_record_is_marked_and_filed_by_function_and_zone(
    corpus: dict[str, bytes], records: list[Json]
) -> None:
    assert list(corpus) == [
        f"{record['function']}Input/{record['timezone']}/synthetic-{number:06}.0.json"
        for number, record in enumerate(records)
    ]
    assert len({record["id"] for record in records if record["synthetic"] is True}) == 150


def test_a_seed_gives_the_same_bytes_in_any_shell(corpus: dict[str, bytes], tmp_path: Path) -> None:
    code = (
        "import pathlib, pytest_orefval.synth as s; s.write_corpus(pathlib.Path('out'), 21, 1, mix='typical')"
    )
    env = {**os.environ, "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, check=True)
    assert files_in(tmp_path / "out") == dict(list(corpus.items())[:21])


@pytest.mark.parametrize("seed", [2, -1])
def test_another_seed_gives_other_records(corpus: dict[str, bytes], tmp_path: Path, seed: int) -> None:
    write_corpus(tmp_path, 5, seed, mix="typical")
    assert len(set(files_in(tmp_path).values()) - set(corpus.values())) == 5


def test_a_folder_with_files_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "mine").write_bytes(b"kept")
    with pytest.raises(OrefvalError, match="not an empty folder"):
        write_corpus(tmp_path, 1, 0)
    assert files_in(tmp_path) == {"mine": b"kept"}


def test_a_negative_count_is_refused(tmp_path: Path) -> None:
    with pytest.raises(OrefvalError, match="-1 records"):
        write_corpus(tmp_path, -1, 0)


def test_a_small_corpus_has_every_function_zone_and_scenario(records: list[Json]) -> None:
    assert {record["function"] for record in records[:5]} == set(OREF_FUNCTIONS)
    assert len({record["timezone"] for record in records[:13]}) == 13
    stressed = {(record["syntheticScenario"], record["function"]) for record in records[:21]}
    assert {Scenario(name) for name, _ in stressed} == set(Scenario)
    assert ("flat-high-temp", "determineBasal") in stressed


def test_the_rest_has_the_real_mix(records: list[Json]) -> None:
    rest = records[21:]
    functions = Counter(record["function"] for record in rest)
    assert [name for name, _ in functions.most_common(3)] == ["meal", "iob", "determineBasal"]
    assert 0.4 < mean(record["timezone"] == "America/Los_Angeles" for record in rest) < 0.6


def test_records_have_the_real_sizes(corpus: dict[str, bytes]) -> None:
    for function, kilobytes in {"iob": 63, "meal": 75, "autosens": 104, "determineBasal": 91}.items():
        sizes = [len(content) for name, content in corpus.items() if name.startswith(function)]
        assert mean(sizes) == pytest.approx(kilobytes * 1000, rel=0.1)


def test_logs_run_newest_first_and_glucose_is_fresh(determinations: list[Json]) -> None:
    for inputs in (record["determineBasalInput"] for record in determinations):
        times = [inputs["clock"], *(event["timestamp"] for event in inputs["pumpHistory"])]
        assert times == sorted(times, reverse=True)
        assert 0 < inputs["clock"] - inputs["glucose"][0]["dateString"] < 300
        for newer, older in pairwise(inputs["glucose"]):
            assert newer["date"] == round(newer["dateString"] * 1000) > older["date"]
            assert type(newer["sgv"]) is type(newer["date"]) is int


def test_a_temp_basal_is_a_pair_of_events(determinations: list[Json]) -> None:
    for record in determinations:
        events = [e for e in record["determineBasalInput"]["pumpHistory"] if e["_type"].startswith("Temp")]
        assert len(events) > 300
        for duration, rate in zip(events[::2], events[1::2], strict=True):
            assert type(duration["duration (min)"]) is int
            assert (rate["id"], rate["timestamp"]) == (f"_{duration['id']}", duration["timestamp"])


def test_the_profile_holds_the_schedules_values_in_the_records_zone(determinations: list[Json]) -> None:
    for record in determinations:
        profile = record["determineBasalInput"]["profile"]
        now = f"{local(record['determineBasalInput']['clock'], record['timezone']):%H:%M:%S}"
        for key, entries, value in [
            ("current_basal", profile["basalprofile"], "rate"),
            ("sens", profile["isfProfile"]["sensitivities"], "sensitivity"),
            ("carb_ratio", profile["carb_ratios"]["schedule"], "ratio"),
            ("min_bg", profile["bg_targets"]["targets"], "low"),
        ]:
            assert profile[key] == [entry[value] for entry in entries if entry["start"] <= now][-1]
            assert len({entry[value] for entry in entries}) > 1


def test_a_record_has_ordinary_settings_and_no_stressor_but_its_own(determinations: list[Json]) -> None:
    for record in determinations:
        inputs, scenario = record["determineBasalInput"], Scenario(record["syntheticScenario"])
        stressors = {
            Scenario.SUSPEND: any(event["_type"] == "PumpSuspend" for event in inputs["pumpHistory"]),
            Scenario.TEMP_TARGET: "temptargetSet" in inputs["profile"],
            Scenario.SENSOR_GAP: len(inputs["glucose"]) < 78,
            Scenario.FLAT_HIGH_TEMP: len({reading["sgv"] for reading in inputs["glucose"][:10]}) == 1,
        }
        assert {each for each, shows in stressors.items() if shows} == {scenario} & stressors.keys()
        assert sum(value != SETTINGS[name].default for name, value in inputs["preferences"].items()) < 10
        assert not inputs["trioCustomOrefVariables"]["useOverride"]


def test_glucose_rises_after_meals() -> None:
    rises = []
    for seed in range(5):
        inputs = payload("autosens", seed, Scenario.ORDINARY)
        readings = inputs["glucose"][::-1]
        meals = {entry["created_at"] for entry in inputs["carbs"] if entry["carbs"] > 25}
        an_hour_apart = zip(readings, readings[12:], strict=False)
        rises += [later["sgv"] - now["sgv"] for now, later in an_hour_apart if now["dateString"] in meals]
    assert mean(rises) > 20


@pytest.mark.parametrize(("zone", "minutes"), [("America/Chicago", 60), ("Australia/Lord_Howe", 30)])
def test_the_clocks_change_during_a_dst_night(zone: str, minutes: int) -> None:
    readings = payload("meal", 0, Scenario.DST_NIGHT, zone)["glucose"]
    after, before = (local(readings[end]["dateString"], zone).utcoffset() for end in (0, -1))
    assert after is not None
    assert before is not None
    assert abs(after - before).total_seconds() == minutes * 60


def test_a_suspended_pump_delivers_nothing_until_it_resumes() -> None:
    endings = set()
    for seed in range(20):
        kinds = [event["_type"] for event in payload("iob", seed, Scenario.SUSPEND)["history"]][::-1]
        endings.add(tuple(kinds[kinds.index("PumpSuspend") :][:2]))
    assert endings == {("PumpSuspend", "PumpResume"), ("PumpSuspend",)}


def test_a_running_temp_target_is_in_the_profile() -> None:
    inputs = payload("autosens", 0, Scenario.TEMP_TARGET)
    target = inputs["tempTargets"][0]
    assert 0 < inputs["clock"] - target["created_at"] < target["duration"] * 60
    assert inputs["profile"]["min_bg"] == target["targetBottom"]
    assert inputs["profile"]["temptargetSet"] is True


@pytest.mark.parametrize("seed", range(3))
def test_flat_glucose_comes_with_a_high_temp_and_too_much_insulin(seed: int) -> None:
    inputs = payload("determineBasal", seed, Scenario.FLAT_HIGH_TEMP)
    (glucose,) = {reading["sgv"] for reading in inputs["glucose"][:9]}
    assert inputs["currentTemp"]["rate"] > inputs["profile"]["current_basal"]
    assert inputs["currentTemp"]["duration"] > 0
    assert glucose - inputs["iob"][0]["iob"] * inputs["profile"]["sens"] < 40


@pytest.mark.parametrize(("scenario", "least", "most"), [(Scenario.HIGH, 250, 400), (Scenario.LOW, 40, 69)])
def test_glucose_ends_high_or_low(scenario: Scenario, least: int, most: int) -> None:
    assert least <= payload("meal", 0, scenario)["glucose"][0]["sgv"] <= most


def test_a_sensor_gap_lasts_half_an_hour_or_more() -> None:
    readings = payload("meal", 0, Scenario.SENSOR_GAP)["glucose"]
    assert max(newer["dateString"] - older["dateString"] for newer, older in pairwise(readings)) > 1800
