from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.compare.ranking import worst_first
from support.dosing import dosing, outcome_for, temp
from support.project import outputs

ALONE, CANCEL = {}, temp(0, 0)
STEP_AT_0610 = {"basalprofile": [{"minutes": 0, "rate": 1}, {"minutes": 370, "rate": 4}]}


@pytest.mark.parametrize(
    ("running", "a", "b", "summary"),
    [
        (temp(3, 20), ALONE, temp(1), "less insulin (-0.667 U over 30 min)"),
        (temp(3, 20), temp(1), ALONE, "more insulin (+0.667 U over 30 min)"),
        (temp(0.4, 30), temp(0.3), ALONE, "more insulin (+0.05 U over 30 min)"),
        (temp(0.95, 12), temp(0.7), ALONE, "more insulin (+0.14 U over 30 min)"),
        (temp(2, 15), ALONE, CANCEL, "less insulin (-0.25 U over 30 min)"),
        (temp(0, 0), CANCEL, temp(0), "less insulin; a zero temp gained (-0.5 U over 30 min)"),
        (temp(0, 0), ALONE, temp(1), "another pump command, for the same insulin"),
        (temp(150, 30, temp="percent"), ALONE, temp(1), "less insulin (-0.25 U over 30 min)"),
        (temp(0, 0), temp(0, 120), temp(0), "more insulin (+0 U over 30 min, +1.5 U over 120 min)"),
        (temp(0, 0), temp(3, 10), temp(2), "more insulin (-1 U/h; +0.167 U over 30 min)"),
        (temp(0, 45), temp(0), ALONE, "less insulin (+0 U over 30 min, -0.25 U over 45 min)"),
        (temp(0, 0), ALONE, {"units": 0.2}, "more insulin; a microbolus gained (+0.2 U; +0.2 U over 30 min)"),
    ],
)
def test_each_change_has_a_direction_and_an_amount(running, a, b, summary):
    dose = outcome_for(dosing(currentTemp=running), a, b).dose
    assert (dose.summary(), dose.may_be_more) == (summary, False)


def test_the_schedule_is_followed_across_a_boundary_and_a_change_of_clocks():
    assert outcome_for(dosing(STEP_AT_0610), temp(2), CANCEL).dose.amount == "+0.5"
    # Ten minutes before Chicago's clocks jump from 02:00 to 03:00.
    clock = datetime.fromisoformat("2025-03-09T01:50-06:00").timestamp()
    schedule = [{"minutes": minutes, "rate": rate} for minutes, rate in ((0, 1.2), (120, 9), (180, 0.6))]
    assert outcome_for(dosing({"basalprofile": schedule}, clock=clock), temp(0), CANCEL).dose.amount == "+0.4"


@pytest.mark.parametrize(
    "payload", [dosing(currentTemp=None), dosing(currentTemp={"duration": "20"}), {"currentTemp": temp(3, 5)}]
)
def test_what_the_record_does_not_say_is_not_guessed(payload):
    dose = outcome_for(payload, temp(2), ALONE).dose
    assert (dose.consequences, dose.amount, dose.may_be_more) == (("other-command",), None, True)


commands = st.sampled_from([ALONE, CANCEL]) | st.builds(
    temp, st.sampled_from([0, 0.35, 1, 4]), st.sampled_from([10, 30, 90]), units=st.sampled_from([0, 0.3])
)


@given(commands, commands, commands, st.builds(temp, st.sampled_from([0, 2]), st.integers(0, 60)))
def test_amounts_add_up_along_three_revisions(a, b, c, running):
    def amount(one, other):
        dose = outcome_for(dosing(STEP_AT_0610, currentTemp=running), one, other).dose
        assert not (dose and "other-command" in dose.consequences)
        return Decimal((dose and dose.amount) or 0)

    assert amount(a, b) + amount(b, c) == pytest.approx(amount(a, c), abs=Decimal("0.0001"))


def test_records_are_ranked_by_their_amounts():
    pairs = [(temp(0.5), ALONE), (temp(1), temp(2)), (temp(2.9), ALONE), (ALONE, temp(1)), (temp(3), ALONE)]
    outcomes = [outcome_for(dosing(currentTemp=temp(3, 30)), a, b) for a, b in pairs]
    assert worst_first(outcomes[::-1]) == outcomes


def test_the_amount_outlasts_a_merge_and_stays_out_of_the_comment(project):
    worker = project.use_puppet()
    payload = dosing(currentTemp=temp(3.45, 20))
    project.record("cut.json", function="determineBasal", **payload, **outputs(ALONE, temp(1)))
    project.compare(worker, "--orefval-shard=1/1", "--orefval-output=s1").different(
        0, 1, "pump left alone -> 1 U/h for 30 min; on the pump: 3.45 U/h with 20 min left\n"
    )
    merged = project.orefval("merge", "s1", "--markdown=comment.md").different(0, 1)
    comment = (project.root / "comment.md").read_text()
    assert "less insulin, largest: -0.817 U over 30 min" in merged.text
    assert "| less insulin | 1 | 0 |\n" in comment
    assert not any(private in comment for private in ("3.45", "0.817", "cut.json"))
    assert "perhaps" not in merged.text


def test_a_dropped_answer_that_held_no_command_is_not_perhaps_more():
    dose = outcome_for(dosing(), {"deliverAt": 0, "reason": ""}, {"reason": ""}).dose
    assert (dose.consequences, dose.may_be_more) == (("unsent-gained",), False)
