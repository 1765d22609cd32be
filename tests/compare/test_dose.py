import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.values import signed
from pytest_orefval.compare.judgement import judge
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.replay.answer import Answer


def temp(rate, duration=30, **more):
    return {"rate": rate, "duration": duration, **more}


def outcome_of(a, b, path="x", function="determineBasal"):
    bodies = (each.encode() if isinstance(each, str) else json.dumps(each).encode() for each in (a, b))
    return judge(
        path, function, "UTC", [Answer("ok", body) for body in bodies], ["id"], runs_in_trio=True
    ).outcome


CANCEL, ALONE, REFUSAL = temp(0, 0), {}, {"error": "no profile"}
SENT = temp(1, deliverAt=0, reason="", eventualBG=90)
"""All that Trio needs to act on a determination."""


@pytest.mark.parametrize(
    ("a", "b", "consequences", "rate_change", "units_change"),
    [
        (temp(1.65), temp(1.7), "more", "0.05", None),
        (temp(1.7), temp(0.05), "less", "-1.65", None),
        (temp(0), temp(1.2), "more zero-temp-lost", "1.2", None),
        (temp(1.2), temp(0), "less zero-temp-gained", "-1.2", None),
        (temp(0), ALONE, "zero-temp-lost", None, None),
        (ALONE, temp(0), "zero-temp-gained", None, None),
        (temp(0), CANCEL, "zero-temp-lost", None, None),
        (ALONE, temp(2), "other-command", None, None),
        (temp(2), {"rate": None}, "other-command", None, None),
        (CANCEL, temp(2), "other-command", None, None),
        (ALONE, CANCEL, "other-command", None, None),
        (temp(2, 30), temp(2, 60), "other-command", None, None),
        (temp(50), temp(50, temp="percent"), "other-command", None, None),
        (temp(4, 30), temp(3.95, 120), "less", "-0.05", None),
        (temp(0.05, 120), temp(0, 5), "less zero-temp-gained other-command", "-0.05", None),
        (temp(0, 120), temp(1, 30), "more zero-temp-lost", "1", None),
        ([temp(0)], [temp(5)], "unknown", None, None),
        (temp(0, 120), temp(0, 30), "more", None, None),
        (temp(0, 30), temp(0, 120), "less", None, None),
        (ALONE, {"units": 0.3}, "more microbolus-gained", None, "0.3"),
        ({"units": 0.3}, {"units": 0}, "less microbolus-lost", None, "-0.3"),
        (temp(2, units=0.1), temp(1, units=0.4), "microbolus-larger less", "-1", "0.3"),
        (ALONE, REFUSAL, "refusal-gained", None, None),
        (temp(0), None, "zero-temp-lost refusal-gained", None, None),
        (REFUSAL, {"units": 1}, "more microbolus-gained refusal-lost", None, "1"),
        (temp(1), temp("NaN"), "not-a-number", None, None),
        (temp(1), temp(True), "not-a-number", None, None),
        (temp(2), {"rate": 2}, "other-command", None, None),
        (temp(0), {"rate": 0}, "zero-temp-lost", None, None),
        ({"rate": 1}, {"rate": 9}, "no-duration", None, None),
        (ALONE, {"rate": 0}, "no-duration", None, None),
        (SENT, SENT | {"deliverAt": None}, "unsent-gained other-command", None, None),
        (SENT, temp(1, deliverAt=0, eventualBG=90), "unsent-gained other-command", None, None),
        (SENT, SENT | {"eventualBG": 90.5}, "unsent-gained other-command", None, None),
        (SENT, SENT | {"predBGs": {"IOB": [90.5]}}, "unsent-gained other-command", None, None),
        (SENT | {"bg": 1}, SENT | {"bg": "1"}, "unsent-gained other-command", None, None),
        (
            SENT | {"units": 1, "reason": None},
            SENT | {"units": 1},
            "more microbolus-gained unsent-lost other-command",
            None,
            "1",
        ),
        (SENT | {"rate": 0}, SENT | {"rate": 0, "temp": "other"}, "zero-temp-lost unsent-gained", None, None),
        (SENT, SENT | {"eventualBG": 91.0, "ISF": "2.8"}, "other-values", None, None),
        (ALONE, {"rate": None, "units": 0}, "other-values", None, None),
        (temp(1, reason="a"), temp(1.0, reason="b", ISF=50), "other-values", None, None),
        (temp(1, reason="a", id=1), temp(1, reason="b", id=2), "text", None, None),
        (REFUSAL, {"error": "reworded"}, "text", None, None),
        (
            {"predBGs": {"IOB": [1]}, "reason": "1"},
            {"predBGs": {"IOB": [2]}, "reason": "2"},
            "forecasts",
            None,
            None,
        ),
        (
            '{"duration":30,"rate":1.721}',
            '{"duration":30,"rate":1.7210000000000004096}',
            "more",
            "4.096E-16",
            None,
        ),
    ],
)
def test_each_difference_is_classed_by_what_the_pump_would_do(a, b, consequences, rate_change, units_change):
    outcome = outcome_of(a, b)
    dose = outcome.dose
    assert (" ".join(dose.consequences), dose.rate_change, dose.units_change) == (
        consequences,
        rate_change,
        units_change,
    )
    assert not outcome.passed


def test_only_determinations_have_a_dose():
    assert outcome_of(temp(1), temp(2), function="iob").dose is None


numbers = st.sampled_from([0, 0.05, 1, 30, None])
determinations = st.none() | st.fixed_dictionaries(
    {},
    optional={
        "rate": numbers,
        "deliverAt": numbers,
        "eventualBG": numbers,
        "duration": numbers,
        "units": numbers,
        "error": st.just("x"),
    },
)


@given(determinations, determinations)
def test_swapping_the_sides_mirrors_the_consequences(a, b):
    def mirrored(name):
        swapped = {"more": "less", "less": "more"}.get(name, name)
        return swapped.replace("lost", "gained") if "lost" in name else swapped.replace("gained", "lost")

    there, back = (
        outcome.dose.consequences if outcome.dose else () for outcome in (outcome_of(a, b), outcome_of(b, a))
    )
    assert set(map(mirrored, there)) - {"microbolus-larger"} == set(back) - {"microbolus-larger"}


def test_the_worst_cases_come_first_whatever_their_paths():
    pairs = [
        (temp(1), temp("NaN")),
        (ALONE, {"units": 2}),
        (temp(1), temp(3)),
        (temp(0), ALONE),
        (temp(1), temp(1.05)),
        (ALONE, temp(6)),
        (ALONE, temp(1)),
        (ALONE, REFUSAL),
        (temp(3), temp(1)),
        (temp(1.05), temp(1)),
        ('{"duration":30,"rate":1}', '{"duration":30,"rate":1.0000000000000001}'),
        ({"ISF": 50}, {"ISF": 90}),
        ({"ISF": 50}, {"ISF": 51}),
        ({"eventualBG": 100}, {"eventualBG": 200}),
        ({"reason": "a"}, {"reason": "b"}),
    ]
    outcomes = [outcome_of(a, b, path=f"{99 - number}") for number, (a, b) in enumerate(pairs)]
    assert worst_first(outcomes[::-1]) == outcomes


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        ("0.050", "+0.05"),
        ("-120", "-120"),
        ("1E-15", "+1e-15"),
        ("1.23456789", "+1.23457"),
        ("1e999999", "+1e+999999"),
    ],
)
def test_amounts_are_short_but_never_rounded_to_nothing(amount, text):
    assert signed(Decimal(amount)) == text


def test_numbers_far_apart_cost_no_time():
    outcome = outcome_of('{"duration":30,"rate":1e-999999999999}', '{"duration":30,"rate":1e999999999999}')
    assert outcome.dose.summary() == "more insulin (+1e+999999999999 U/h; +5e+999999999998 U over 30 min)"
