import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.plan_files import plans_file, read_plans

NOON = datetime(2026, 10, 1, 12, tzinfo=UTC)
EVENT = {
    "id": "e1",
    "type": "meal",
    "owner": "stop:1",
    "durationSource": "point_marker",
    "start": "2026-10-01T12:00:00Z",
}
PLAN = {"scenario": "H01", "system": "s", "version": "1", "status": "supported", "events": [EVENT]}


def with_event(**changes):
    return json.dumps([PLAN | {"scenario": "S01"}, PLAN | {"events": [EVENT | changes]}])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("plans") / "plans.json"

    def save_and_read(content):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_plans([file], frozen_journeys())

    return save_and_read


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps({"results": [PLAN]}, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps([PLAN]).encode("utf-16"),
        f"[12:00] starting\r\n[12:01] ALGORITHM_COMPARISON: {json.dumps(PLAN)}\r\ndone",
        json.dumps([PLAN | {"version": 1, "events": [EVENT | {"type": "Meal", "title": "Lunch"}]}]),
        json.dumps([PLAN | {"events": [EVENT | {"start": "2026-10-01 13:00+01:00"}]}]),
    ],
    ids=["windows", "utf-16", "log", "case", "iso"],
)
def test_every_form_reads_the_same(read, saved):
    assert read(saved) == read(json.dumps([PLAN]))


@given(st.integers(-14 * 60, 14 * 60), st.text())
def test_an_instant_in_any_offset_and_any_text_survive_a_round_trip(read, minutes, text):
    start = NOON.astimezone(timezone(timedelta(minutes=minutes))).isoformat()
    plans = read(with_event(start=start, purpose=text))
    assert (plans[1].events[0].start.isoformat(), plans[1].events[0].purpose) == (NOON.isoformat(), text)
    assert read(plans_file(plans)) == plans


@given(
    st.sampled_from([*EVENT, "end", "visible", "requiredMinutes"]),
    st.sampled_from([[], {}, -1, "?", True, None]),
)
def test_a_wrong_value_is_read_or_refused_by_its_key(read, key, value):
    try:
        outcome = key if read(with_event(**{key: value})) else ""
    except OrefvalError as error:
        outcome = str(error)
    assert key in outcome


@pytest.mark.parametrize(
    ("saved", "phrase"),
    [
        (with_event(start="2026-10-01T12:00:00"), r"record 2 \(H01\): `events\[0\].start`.*no UTC offset"),
        (with_event(start="01/10/2026 12:00"), "not an ISO 8601"),
        (with_event(start="0001-01-01T00:00+10:00"), "outside the years"),
        (with_event(type="brunch"), r"`events\[0\].type`.*one of sleep"),
        (with_event(owner="stop:9"), r"`events\[0\].owner`"),
        (with_event(eligibilty="suppressed"), "Write `eligibility`"),
        (with_event(required_minutes=30), "Write `requiredMinutes`"),
        (with_event(durationSource="full_sleep"), r"`events\[0\].end` is missing"),
        (json.dumps([PLAN | {"events": [EVENT, EVENT]}]), "must be unique"),
        (json.dumps([PLAN | {"scenario": "X99"}]), "'X99', which is none of the journeys"),
        (json.dumps([PLAN, PLAN]), "record 2 repeats"),
        (json.dumps([PLAN]).replace('"type"', '"type": "nap", "type"'), "duplicate key"),
        ("noise\nALGORITHM_COMPARISON {broken", "line 2"),
        ("[]", "holds no plans"),
        ("[1]", "record 1"),
        ("", "not JSON"),
        ("[" * 10**5, "limit of 100"),
        ('{"format": "orefval-jetlag-plans", "version": 2, "results": []}', "later"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_malformed_file_is_refused_with_its_name_the_record_and_the_key(read, saved, phrase):
    with pytest.raises(OrefvalError, match=f"plans.json.*{phrase}"):
        read(saved)


def test_only_a_larger_version_is_called_a_later_one(read):
    def versioned(version):
        return json.dumps({"format": "orefval-jetlag-plans", "version": version, "results": [PLAN]})

    assert read(versioned("1")) == read(versioned(1))
    for version, message in ((2, "a later `version`"), (None, "is missing. Write 1"), ("one", "is 'one'")):
        with pytest.raises(OrefvalError, match=message):
            read(versioned(version))


def test_a_file_with_more_values_than_we_can_hold_is_refused_unparsed(read):
    with pytest.raises(OrefvalError, match="more than the limit of 2,000,000 values"):
        read("[" + "{}," * 1_000_001 + "{}]")
