"""The search for what sets records apart, and the reading of records that it rests on."""

import json
import random

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pytest_orefval.explain.inputs.conditions import Condition, candidates_by_trait
from pytest_orefval.explain.inputs.constants import Constants, ConstantsWatch, unvaried
from pytest_orefval.explain.inputs.payload import settings_in
from pytest_orefval.explain.inputs.separation import separate
from pytest_orefval.explain.inputs.situations import SITUATIONS, situations_in
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Input, Record
from support.project import BERLIN, CLOCK, envelope

ALIKE = settings(deadline=None, database=None, max_examples=100)


def meets(row, condition):
    value, wanted = row.get(condition.trait), condition.value
    if condition.test.startswith("at"):
        is_number = type(value) in (int, float)
        return is_number and (value >= wanted if condition.test == "at least" else value <= wanted)
    is_equal = value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
    return is_equal if condition.test == "is" else value is not None and not is_equal


def people(count, draw):
    return [
        {
            **{f"profile.switch{n}": draw.random() < 0.5 for n in range(20)},
            **{f"profile.amount{n}": draw.choice((0, 0.5, 1, 2, 4)) for n in range(10)},
            "glucose": draw.randint(40, 400),
            "iob": draw.uniform(-2, 9),
            "target": draw.randrange(80, 180, 5),
        }
        for _ in range(count)
    ]


def found(rows, differs):
    return separate([row for row in rows if differs(row)], [row for row in rows if not differs(row)])


VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(-1, 3), st.floats(-9, 9), st.sampled_from(["", "a", "1"])
)
ROWS = st.fixed_dictionaries({}, optional=dict.fromkeys(("profile.x", "preferences.x", "profile.y"), VALUES))


@seed(1)
@ALIKE
@given(st.lists(ROWS, max_size=12))
def test_a_condition_as_it_is_worded_is_met_by_just_the_records_counted_for_it(rows):
    for candidates in candidates_by_trait(rows):
        for each in candidates:
            assert each.records == sum(meets(row, each.condition) << n for n, row in enumerate(rows))


def test_the_counts_are_exact_whatever_the_records():
    claims = []

    @seed(1)
    @ALIKE
    @given(*[st.lists(st.tuples(ROWS, st.integers(1, 25)), min_size=1, max_size=6)] * 2)
    def check(marked, others):
        marked, others = ([row for row, times in each for _ in range(times)] for each in (marked, others))
        for pattern in separate(marked, others).patterns:
            meeting = [
                [r for r in rows if all(meets(r, c) for c in pattern.conditions)] for rows in (marked, others)
            ]
            assert [pattern.marked, pattern.others] == list(map(len, meeting))
            assert all(meets(row, rival) for rival in pattern.rivals for rows in meeting for row in rows)
            claims.append(len(pattern.conditions))

    check()
    assert len(claims) > 30
    assert max(claims) > 1


def test_a_planted_conjunction_is_found_with_nothing_added():
    for number in range(5):
        rows = people(150, random.Random(number))
        (pattern,) = found(rows, lambda row: row["profile.switch3"] and row["target"] >= 140).patterns
        assert (pattern.conditions, pattern.others) == (
            [Condition("profile.switch3", "is", True, "switch3"), Condition("target", "at least", 140)],
            0,
        )


def test_a_range_among_many_values_is_found_to_its_ends():
    rows = people(1500, random.Random(1))
    (pattern,) = found(rows, lambda row: 101 <= row["glucose"] <= 110).patterns
    assert [(each.test, each.value) for each in pattern.conditions] == [("at least", 101), ("at most", 110)]


def test_two_causes_are_both_found():
    rows = people(300, random.Random(1))
    patterns = found(rows, lambda row: row["glucose"] < 70 or row["target"] == 175).patterns
    assert sorted(each.trait for pattern in patterns for each in pattern.conditions) == ["glucose", "target"]


def test_records_that_were_drawn_by_lot_have_no_pattern():
    draw = random.Random(1)
    for marked in (1, 2, 2, 3, 5, 12, 50, 97) * 4:
        rows = people(100, draw)
        assert separate(rows[:marked], rows[marked:]).patterns == []


def test_a_perfect_fit_to_two_records_and_a_slight_lean_among_thousands_are_no_pattern():
    rows = people(100, draw := random.Random(1))
    assert separate([row | {"profile.rare": True} for row in rows[:2]], rows[2:]) == ([], True)
    rows = people(1500, draw)
    leaning = {id(row): draw.random() < 0.35 + 0.3 * row["profile.switch0"] for row in rows}
    assert found(rows, lambda row: leaning[id(row)]) == ([], False)


def test_a_setting_that_always_goes_with_the_cause_is_named_too_but_not_its_copy_in_the_preferences():
    rows = [
        row | dict.fromkeys(("preferences.switch1", "profile.twin"), row["profile.switch1"])
        for row in people(60, random.Random(1))
    ]
    (pattern,) = found(rows, lambda row: row["profile.switch1"]).patterns
    assert [each.name for each in (*pattern.conditions, *pattern.rivals)] == ["switch1", "twin"]


def entry(text, name=b"x"):
    return Input(Record(name, BERLIN, "meal"), text.encode())


def traits(text):
    payload = payload_of(entry(text))
    return settings_in(payload) | situations_in(payload, BERLIN)


def test_a_records_situation_is_read_as_trio_writes_it():
    clock = 1743325200  # 11:00 in Berlin, on the day that summer time began
    readings = [(150, 20), (150, 25), (150, 30), (120, 55)]
    history = [("Bolus", 7), ("PumpSuspend", 9), ("PumpResume", 60), ("PumpSuspend", 90)]
    record = envelope(
        BERLIN,
        "meal",
        clock=clock,
        glucose=[{"sgv": level, "dateString": clock - 60 * age} for level, age in readings],
        pumpHistory=[{"_type": kind, "timestamp": clock - 60 * age, "amount": 2} for kind, age in history],
        profile={
            "min_bg": 105,
            "temptargetSet": True,
            "current_basal": 0.1,
            "new": {"mode": "b"},
            "max_iob": 3.0,
        },
        currentTemp={"rate": 0.3, "duration": 25, "temp": "absolute"},
        iob=[{"iob": 1.5}, {"iob": 1}],
        meal={"mealCOB": 12, "carbs": 40, "lastCarbTime": (clock - 5400) * 1000},
        trioCustomOrefVariables={"useOverride": True, "date": clock},
        microBolusAllowed=False,
        note="no setting",
    )
    assert traits(json.dumps(record)) == {
        "profile.min_bg": 105,
        "profile.current_basal": 0.1,
        "profile.new.mode": "b",
        "profile.max_iob": 3,
        "trioCustomOrefVariables.useOverride": True,
        "input.microBolusAllowed": False,
        "hasGlucose": True,
        "readings": 4,
        "meterReading": False,
        "glucose": 150,
        "delta": 0,
        "lowestGlucose": 120,
        "highestGlucose": 150,
        "shortDelta": 30,
        "aboveTarget": 45,
        "glucoseAge": 20,
        "flatMinutes": 10,
        "longestGap": 25,
        "target": 105,
        "tempTargetSet": True,
        "tempTarget": 105,
        "tempRunning": True,
        "tempMinutes": 25,
        "tempRate": 0.3,
        "tempAboveBasal": 0.2,
        "iob": 1.5,
        "iobAboveMax": -1.5,
        "hasAutosens": False,
        "hasMeal": True,
        "cob": 12,
        "carbs": 40,
        "carbsAge": 90,
        "pumpEvents": 4,
        "rewind": False,
        "suspend": True,
        "suspended": True,
        "bolusAge": 7,
        "largestBolus": 2,
        "zone": BERLIN,
        "hour": 11,
        "minute": 0,
        "utcOffset": 2,
        "clockChange": True,
    }


ODD_TEXTS = ("1e999", "-1e308", "1e308", "1e-400", "9" * 30, "9" * 5000, '"\\ud800"', '"#"', "0", "1.5")
KEYS = st.sampled_from(
    [
        *("sgv", "date", "dateString", "min_bg", "rate", "duration", "iob", "carbs", "created_at", "ratio"),
        *("_type", "timestamp", "amount", "lastCarbTime", "max_iob", "", "a.b", "x" * 500, "\\udc00"),
    ]
)
PARTS = st.sampled_from(
    [
        *("clock", "profile", "preferences", "glucose", "history", "currentTemp", "iob", "meal", "carbs"),
        *("autosens", "tempTargets", "other"),
    ]
)
ODD = st.sampled_from([*ODD_TEXTS, "null", "true", '"Bolus"', "[]", "{}", "[" * 300 + "]" * 300, str(CLOCK)])


def objects(keys, values, most=4):
    members = st.dictionaries(keys, values, max_size=most)
    return members.map(lambda each: "{" + ",".join(f'"{key}":{text}' for key, text in each.items()) + "}")


LISTS = st.lists(objects(KEYS, ODD) | ODD, max_size=3).map(lambda texts: f"[{','.join(texts)}]")


@seed(1)
@settings(ALIKE, max_examples=300)
@given(objects(PARTS, ODD | LISTS | objects(KEYS, ODD | objects(KEYS, ODD)), 8) | ODD)
def test_whatever_a_record_holds_its_traits_can_be_sent_and_saved(payload):
    read = traits(f'{{"mealInput":{payload}}}')
    assert all("." in name or name in SITUATIONS for name in read)
    for coding in (msgspec.json, msgspec.msgpack):
        assert coding.decode(coding.encode(Constants(read)), type=Constants).values == read


def never_varied(*profiles):
    """As the controller learns it from two lanes."""
    lanes, known = (ConstantsWatch(), ConstantsWatch()), Constants()
    for number, profile in enumerate(profiles):
        record = entry(f'{{"mealInput":{{"profile":{profile}}}}}', b"%d" % number)
        known.absorb(lanes[number % 2].news(record) or Constants())
    found = unvaried([known])
    return list(found.always), list(found.where_present)


@pytest.mark.parametrize(
    ("profiles", "expected"),
    [
        (['{"a":1,"b":[{"x":1,"y":2}]}', '{"b": [{"y":2.0,"x":1}], "a":1.0}'], (["a", "b"], [])),
        (['{"a":0,"b":[1],"c":1}', '{"a":false,"b":[2],"c":"1"}'], ([], [])),
        (['{"a":1,"b":1}'] * 7 + ['{"a":2,"b":1}', '{"a":1,"b":1}'], (["b"], [])),
        (['{"a":1}', '{"a":1,"b":1}', '{"a":1,"c":1}', '{"a":1,"b":null}'], (["a"], ["b", "c"])),
        (['{"a":1}', "7", '{"a":1}'], (["a"], [])),
    ],
)
def test_a_setting_varies_when_its_value_does_and_not_its_spelling(profiles, expected):
    assert never_varied(*profiles) == expected


def test_a_lane_tells_only_news_and_stops_following_endless_names():
    lane = ConstantsWatch()
    alike = [lane.news(entry(f'{{"mealInput":{{"a":{n},"b":1}}}}', b"%d" % n)) for n in range(50)]
    assert [n for n, news in enumerate(alike) if news] == [0, 1]
    known = Constants()
    for number in range(3000):
        known.absorb(Constants({f"profile.{number}": 1}))
    assert known == Constants(is_crowded=True)
