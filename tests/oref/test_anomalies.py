import json

import pytest

from pytest_orefval.corpus.records import read_input
from pytest_orefval.oref.anomalies import anomalies_in
from pytest_orefval.synth import make_record
from support.insulin import bolus, mark
from support.project import CHICAGO, CLOCK, envelope


def kinds(record):
    return [
        doubt.kind for doubt in anomalies_in(read_input(json.dumps(record).encode(), [record["function"]]))
    ]


def carbs(grams, ago, **more):
    return {"created_at": CLOCK - ago, "carbs": grams, **more}


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ({"history": bolus(1, 50) + bolus(1, 20)}, ["events out of order"]),
        ({"history": bolus(1, 21) + bolus(1, 20)}, []),
        ({"history": bolus(1, 22) + bolus(1, 21) + bolus(1, 20)}, ["events out of order"]),
        ({"pumpHistory": bolus(-1, 5) + mark("Resume", 9)}, ["negative bolus", "resume with no suspend"]),
        ({"history": mark("Resume", 5) + mark("Suspend", 9)}, []),
        ({"history": mark("Resume", 2) + mark("Resume", 5) + mark("Suspend", 9)}, ["resume with no suspend"]),
        ({"history": mark("Resume", 1400)}, []),
        ({"history": mark("Resume", 1400) + bolus(1, 1410)}, ["resume with no suspend"]),
        ({"carbs": [carbs(30, 60), carbs(10, 60), carbs(30, 61)]}, ["same carbs twice"]),
        ({"carbs": [carbs(30, 60), carbs(30, 600), carbs(0, 0), carbs(0, 0)]}, []),
        ({"carbs": [carbs(6, 60, isFPU=True, _id=name) for name in "ab"]}, []),
        ({"history": [1, {"_type": {}, "amount": "-1"}], "carbs": [{"carbs": [], "created_at": {}}]}, []),
    ],
)
def test_each_kind_is_told_from_what_real_records_hold(payload, expected):
    assert kinds(envelope(function="meal", **payload)) == expected


@pytest.mark.parametrize("function", ["iob", "meal", "autosens"])
def test_synthetic_records_are_not_doubtful(function):
    assert [kinds(make_record(function, CHICAGO, seed)) for seed in range(3)] == [[]] * 3
