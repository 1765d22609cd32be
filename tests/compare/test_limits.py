import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.compare.limits import LIMITS
from support.dosing import dosing, outcome_for, readings, temp

LOW, STALE = readings(69), readings(150, minutes_old=12.1)
OVERRIDE = {"useOverride": True, "overridePercentage": 150, "overrideTarget": 0}
OREF0 = {"tick": "+0"}


def overridden(**changes):
    return {"trioCustomOrefVariables": OVERRIDE | changes}


@pytest.mark.parametrize(
    ("limit", "payload", "kept", "broken"),
    [
        ("number", dosing(), temp(0), temp(-0.05)),
        ("number", dosing(), temp(1, None), temp(1, -30)),
        ("number", dosing(), {"units": None}, {"units": "NaN"}),
        ("number", dosing(), temp(1), temp(True)),
        ("number", dosing(), temp(1), '{"rate": 0, "duration": 1e999}'),
        ("max-basal", dosing(), temp(3.5), temp(3.55)),
        ("max-basal", dosing({"max_basal": 9}), temp(4), temp(4.05)),
        ("max-basal", dosing({"max_daily_safety_multiplier": 1}), temp(2), temp(2.05)),
        ("max-basal", dosing({"current_basal_safety_multiplier": 2.025}), temp(2.05), temp(2.1)),
        ("max-basal", dosing({"current_basal_safety_multiplier": 2.02}), temp(2), temp(2.05)),
        ("duration", dosing(), temp(2, 30), temp(2, 31)),
        ("duration", dosing(), temp(0, 120), temp(0, 121)),
        ("duration", dosing(), temp(0, 120), temp(0.05, 120)),
        ("duration", {}, {"duration": 120}, temp(0, 14_400)),
        ("max-iob", dosing(iob=[{"iob": 3.7}]), {"units": 0.3}, {"units": 0.35}),
        ("max-iob", dosing(iob=[{"iob": 5}]), temp(1), {"units": 0.05}),
        ("microbolus", dosing(microBolusAllowed=False), temp(2, units=0), {"units": 0.05}),
        ("microbolus", dosing(), {"units": 0.5}, {"units": 0.55}),
        ("microbolus", dosing({"current_basal": 0.9}), {"units": 0.5}, {"units": 0.55}),
        ("microbolus", dosing(meal={"mealCOB": 20}), {"units": 1}, {"units": 1.05}),
        ("microbolus", dosing(meal={"mealCOB": 9}), {"units": 0.5}, {"units": 0.55}),
        ("microbolus", dosing(**overridden()), {"units": 0.8}, {"units": 0.85}),
        ("microbolus", dosing(**overridden()), {"units": 0.8}, OREF0 | {"units": 0.8}),
        (
            "microbolus",
            dosing(**overridden(advancedSettings=True, smbMinutes=90, uamMinutes=60)),
            {"units": 1.5},
            {"units": 1.55},
        ),
        ("low-glucose", dosing(glucose=LOW), temp(1), temp(1.05)),
        ("low-glucose", dosing(glucose=LOW), temp(2, 0), temp(0, units=0.1)),
        ("low-glucose", dosing(glucose=[*readings(150, minutes_old=6), *LOW]), {}, temp(2)),
        ("low-glucose", dosing(glucose=LOW, **overridden()), temp(1.5), temp(1.55)),
        ("low-glucose", dosing(glucose=readings(89), **overridden(overrideTarget=140)), {}, temp(2)),
        ("low-glucose", dosing({"threshold_setting": 90}, glucose=readings(89)), OREF0 | temp(2), temp(2)),
        ("stale-glucose", dosing(glucose=STALE), temp(1), temp(1.05)),
        ("stale-glucose", dosing(glucose=readings(150, minutes_old=-6)), {}, {"units": 0.1}),
    ],
)
def test_each_limit_is_kept_up_to_its_bound_and_broken_past_it(limit, payload, kept, broken):
    outcome = outcome_for(payload, kept, broken)
    assert (outcome.broken_by(0), outcome.broken_by(1), outcome.unjudged) == ([], [limit], ())


@pytest.mark.parametrize(
    "payload",
    [
        dosing(glucose=readings(70)),
        dosing(glucose=readings(69, 75, minutes_apart=1)),
        dosing(glucose=readings(150, minutes_old=12)),
        dosing({"resistance_lowers_target": True}, glucose=readings(67), autosens={"ratio": 1.2}),
    ],
)
def test_glucose_that_oref_may_dose_on(payload):
    outcome = outcome_for(payload, temp(2), temp(2, units=0.1))
    assert (outcome.breaches, outcome.unjudged) == ((), ())


@pytest.mark.parametrize(
    ("payload", "unjudged"),
    [
        (dosing({"max_basal": None}), "max-basal"),
        (dosing({"max_iob": "4"}), "max-iob"),
        (dosing(iob=[]), "max-iob microbolus"),
        (dosing(microBolusAllowed=None), "microbolus"),
        (dosing(glucose=[]), "low-glucose stale-glucose"),
        (dosing(clock=None), "stale-glucose"),
        ({}, "low-glucose stale-glucose max-iob microbolus max-basal"),
    ],
)
def test_a_limit_that_lacks_an_input_is_not_counted_as_kept(payload, unjudged):
    outcome = outcome_for(payload, {}, temp(2, units=0.1))
    assert (outcome.breaches, outcome.unjudged) == ((), tuple(unjudged.split()))
    assert outcome_for(payload, {}, temp(0)).unjudged == ()


def test_an_output_that_is_no_determination_is_not_judged():
    assert outcome_for(dosing(), [temp(35)], [temp(35)]).unjudged == tuple(LIMITS)


odd = st.sampled_from([None, True, "x", -1, 0, 1e308, 10**400, 0.3, [], {}, [{}], [[]], {"rate": []}])


@given(st.data())
def test_no_odd_record_or_answer_stops_the_checks(data):
    def spoiled(members):
        return members | data.draw(st.dictionaries(st.sampled_from(sorted(members)), odd, max_size=2))

    payload = dosing(**overridden(advancedSettings=True, smbMinutes=30, uamMinutes=60), clock=1736942400)
    payload = spoiled({k: spoiled(v) if isinstance(v, dict) else v for k, v in payload.items()})
    outcome = outcome_for(payload, spoiled(temp(2, units=0.1)), temp(-1))
    assert "number" in outcome.broken_by(1)
