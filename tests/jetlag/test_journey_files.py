import json
from datetime import datetime, timedelta

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journeys import (
    frozen_journeys,
    journeys_file,
    limits,
    read_journeys,
    resolve_journeys,
    validate,
)

CLEAN = """{"journeys": [{"id": "T1", "legs": [
{"departure": {"airport": "JFK", "local": "2026-09-29T19:00"},
 "arrival": {"airport": "LHR", "local": "2026-09-30T07:00"}},
{"departure": {"local": "2026-10-07T12:00", "airport": "LHR"},
 "arrival": {"local": "2026-10-07T15:00", "airport": "JFK"}}],
"profileOverrides": {"preparationDays": 4}}]}"""

LANDS, LEAVES_AGAIN = '"2026-09-30T07:00"', '"2026-10-07T12:00"'


def changed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


def on_journey(keys):
    return changed('"id": "T1"', f'"id": "T1", {keys}')


def on_arrival(keys):
    return changed(LANDS, f"{LANDS}, {keys}")


def overriding(keys):
    return changed('"preparationDays": 4', keys)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "trips.json").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_journeys(tmp_path / "trips.json")

    return read


def test_airports_and_local_times_resolve_to_the_holdout(read):
    (journey,) = read(on_journey('"referenceInstant": "2026-09-26T23:00Z"'))

    assert journey.as_dict() == frozen_journeys()[-1].as_dict() | {"id": "T1"}


AS_TYPED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "version": changed('{"journeys"', '{"version": 1, "description": "", "journeys"'),
    "airport": changed('"JFK"', '" jfk\u00a0"'),
    "id": changed('"T1"', '" T1 "'),
    "zone": on_arrival('"zone": " europe/london"'),
    "space": changed(LANDS, '" 2026-09-30  7:00 "'),
    "seconds": changed(LANDS, '"2026-09-30t07:00:00.000"'),
    "slashes and pm": changed('"2026-09-29T19:00"', '"2026/9/29 7:00 pm"'),
    "noon": changed(LEAVES_AGAIN, '"2026-10-07 12:00 PM"'),
    "utc with another offset": on_arrival('"utc": "2026-09-30T08:00+02:00"'),
    "profile": on_journey('"profile": {"wakeTime": "7:00", "bedtime": "11:00 PM", "pace": "Comfortable "}'),
    "float": overriding('"preparationDays": 4.0'),
}


@pytest.mark.parametrize("name", AS_TYPED)
def test_a_file_as_people_type_it_gives_the_same_journeys(name, read):
    assert journeys_file(read(AS_TYPED[name])) == journeys_file(read(CLEAN))


ARRIVAL = "journey T1, legs[0].arrival"
REFUSED = [
    (changed(LANDS, '"01/02/2026 07:00"'), f"{ARRIVAL}.local", "can be ambiguous"),
    (changed(LANDS, '"2026-10-25T01:30"'), f"{ARRIVAL}.local", "01:30 is repeated in Europe/London"),
    (changed(LANDS, '"2026-03-29T01:00"'), f"{ARRIVAL}.local", "01:00 is skipped in Europe/London"),
    (changed(LANDS, '"2026-09-30T07:00Z"'), f"{ARRIVAL}.local", "has a UTC offset"),
    (changed(LANDS, '"2026-09-30T07:00:30"'), f"{ARRIVAL}.local", "whole minutes"),
    (changed(LANDS, '"2026-09-30"'), f"{ARRIVAL}.local", "date and time"),
    (changed(LANDS, '"2026-09-31T07:00"'), f"{ARRIVAL}.local", "does not exist"),
    (changed(LANDS, '"9999-12-31T23:00"'), f"{ARRIVAL}.local", "2000 to 2099"),
    (changed(LANDS, '"2026-09-30T00:00"'), ARRIVAL, "is not after the departure"),
    (changed(LANDS, '"2026-10-02T00:01"'), ARRIVAL, "takes 48h01"),
    (changed('"LHR"', '"QQQ"'), f"{ARRIVAL}.airport", 'add its IANA "zone"'),
    (changed('"LHR"', '"London"'), f"{ARRIVAL}.airport", "three-letter"),
    (on_arrival('"zone": "Europe/Londn"'), f"{ARRIVAL}.zone", 'Did you mean "Europe/London"?'),
    (on_arrival('"zone": "Europe"'), f"{ARRIVAL}.zone", "unknown zone"),
    (on_arrival('"zone": "GMT"'), f"{ARRIVAL}.zone", "no summer time"),
    (on_arrival('"utc": "2026-09-30T07:00:00Z"'), f"{ARRIVAL}.utc", "which is 2026-09-30T06:00:00Z"),
    (on_arrival('"utc": "2026-09-30T06:00:00"'), f"{ARRIVAL}.utc", "with its offset"),
    (on_arrival('"utc": "0001-01-01T00:00+05:00"'), f"{ARRIVAL}.utc", "with its offset"),
    (on_arrival('"Zone": "UTC"'), ARRIVAL, 'unknown key "Zone". Did you mean "zone"?'),
    (on_arrival('"airport": "CDG"'), ARRIVAL, '"airport" is repeated'),
    (changed(f', "local": {LANDS}', ""), ARRIVAL, '"local" is missing'),
    (
        changed('"LHR"', '"GRU"').replace("10-07T", "09-30T"),
        "legs[1].departure",
        "even flying there takes 9h",
    ),
    (
        changed(LEAVES_AGAIN, LANDS).replace("10-07T", "09-30T"),
        "legs[1].departure",
        "not after the leg before",
    ),
    (changed(LANDS, '"2026-10-25T01:30", "utc": "2026-10-25T02:30Z"'), f"{ARRIVAL}.local", "which is meant"),
    (on_journey('"description": 5'), "journey T1, description", "text in quotes"),
    (on_journey(r'"description": "\ud800"'), "journey T1, description", "2000 characters"),
    (on_arrival('"zone": "Europe/Lisbon"'), "journey T1, legs[1].departure", "same zone"),
    (changed("10-07T", "09-29T").replace("10-07T", "09-29T"), "legs[1].departure", "legs in order"),
    (CLEAN.replace("2026-10-07", "2027-10-07"), "journey T1, legs", "366 days"),
    (on_journey('"profileOverride": {}'), "journey T1", 'Did you mean "profileOverrides"?'),
    (on_journey('"finalRecoveryDays": 61'), "journey T1, finalRecoveryDays", "0 to 60"),
    (on_journey('"referenceInstant": "2026-09-29T23:01Z"'), "T1, referenceInstant", "first departure"),
    (on_journey('"referenceInstant": "2020-09-29T23:00Z"'), "T1, referenceInstant", "366 days"),
    (on_journey('"profile": {"preparationDays": 3}'), "T1, profileOverrides", "Make them agree"),
    (overriding('"waketime": "07:00"'), "T1, profileOverrides", 'Did you mean "wakeTime"?'),
    (overriding('"bedtime": "25:00"'), "T1, profileOverrides.bedtime", '"23:59"'),
    (overriding('"bedtime": "11:00"'), "T1, profileOverrides", "20h00 of sleep"),
    (overriding('"bedtime": "07:00"'), "T1, profileOverrides", "0h00 of sleep"),
    (overriding('"naps": "no"'), "T1, profileOverrides.naps", "true or false"),
    (overriding('"pace": "comfortabel"'), "T1, profileOverrides.pace", 'Did you mean "comfortable"?'),
    (overriding('"pace": "?"'), "T1, profileOverrides.pace", "one short word"),
    (overriding('"preparationDays": true'), "T1, profileOverrides.preparationDays", "whole number"),
    (overriding('"preparationDays": -1'), "T1, profileOverrides.preparationDays", "0 to 14"),
    (overriding('"preparationDays": NaN'), "T1, profileOverrides.preparationDays", "whole number"),
    (changed('"T1"', r'"T\u001b[2J"'), "journeys[0].id", "printable"),
    (changed('"T1"', f'"{"T" * 65}"'), "journeys[0].id", "1 to 64"),
    (changed('"id": "T1", ', ""), "journeys[0]", '"id" is missing'),
    (json.dumps({"journeys": json.loads(CLEAN)["journeys"] * 2}), "journeys[1]", 'duplicate id "T1"'),
    ('{"journeys": []}', "journeys", "at least one journey"),
    ('{"journeys": [{"id": "T1", "legs": []}]}', "journey T1, legs", "at least one leg"),
    (json.dumps({"journeys": [{"id": "T1", "legs": [{}] * 31}]}), "journey T1, legs", "limit of 30"),
    (json.dumps({"journeys": [{}] * 10_001}), "journeys", "limit of 10000"),
    ('{"version": 2, "trips": []}', "version", "Upgrade"),
    (changed('{"journeys"', '{"version": true, "journeys"'), "version", "Write 1"),
    ("[]", "trips.json", "wrapper"),
    (" \n", "trips.json", "empty"),
    (CLEAN[:-1], "trips.json", "line 6"),
    (changed("T1", "Zürich").encode("cp1252"), "trips.json", "Save the file as UTF-8"),
    ("[" * 200_000, "trips.json", "nested too deeply"),
    ("9" * 5000, "trips.json", "digits"),
]


@pytest.mark.parametrize(("content", "where", "why"), REFUSED, ids=[why for _, _, why in REFUSED])
def test_bad_input_is_refused_with_its_place_and_the_way_out(content, where, why, read):
    with pytest.raises(OrefvalError) as caught:
        read(content)

    message = str(caught.value)
    assert "trips.json" in message
    assert f"{where}: " in message
    assert why in message
    assert message.isprintable()


def test_a_file_that_is_too_large_or_absent_is_refused(read, tmp_path):
    with pytest.raises(OrefvalError, match="limit of 16 MiB"):
        read(CLEAN.ljust(limits.MOST_FILE_BYTES + 1))
    with pytest.raises(OrefvalError, match=r"cannot read the journeys: .*absent\.json"):
        read_journeys(tmp_path / "absent.json")


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("wrong", [None, [[]], {"?": 1}, 1.5, 10**30, "\ud800", ""], ids=ascii)
def test_a_wrong_value_anywhere_in_a_resolved_file_is_refused(wrong):
    document = json.loads(journeys_file(frozen_journeys()[-1:]))
    for container, key in list(places_in(document)):
        right, container[key] = container[key], wrong
        with pytest.raises(OrefvalError, match=r"^trips"):
            resolve_journeys(document, "trips")
        container[key] = right


def test_the_reference_instant_is_72_elapsed_hours_earlier_across_a_clock_change(read):
    (journey,) = read(
        overriding("").replace("09-29", "11-02").replace("09-30", "11-03").replace("10-07", "11-07")
    )

    assert journey.reference_instant == datetime.fromisoformat("2026-10-30T20:00-04:00")


def test_a_named_zone_serves_an_unknown_airport_and_is_noted_on_a_known_one(read, tmp_path):
    (journey,) = read(CLEAN.replace('"LHR"', '"QQQ", "zone": "europe/paris"'))
    assert journey.legs[0].arrival.zone == "Europe/Paris"
    assert journey.legs[0].arrival.utc - journey.legs[0].departure.utc == timedelta(hours=6)

    read(CLEAN.replace('"LHR"', '"LHR", "zone": "Europe/Paris"'))
    assert validate(tmp_path / "trips.json")[1] == [
        "T1  JFK-LHR-JFK  leaves 2026-09-29T19:00; in the air 6h00, 9h00; on the ground 173h00",
        "Note: T1 puts LHR in Europe/Paris. The airport database has Europe/London.",
        f"{tmp_path / 'trips.json'}: 1 journey, 2 legs, valid.",
    ]


def test_a_resolved_file_keeps_its_own_settings_and_round_trips_exactly(read):
    own = {"referenceInstant": "2026-09-20T01:02:03Z", "finalRecoveryDays": 12}
    plain = frozen_journeys()[-1].as_dict() | own
    plain["profile"] |= {"bedtime": "01:30", "pace": "brisk", "naps": False}
    journeys = read(json.dumps({"journeys": [plain]}))
    written = journeys_file(journeys)

    assert journeys[0].as_dict() == plain
    assert b"\n" not in written
    assert journeys_file(read(written)) == written
