from functools import cache

import msgspec
import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from pytest_orefval.jetlag import strategies
from pytest_orefval.jetlag.faults import FAULTS, controls, fault_lines, inject_faults
from pytest_orefval.jetlag.findings import MEASURES, MeasureResult
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.measures import RULES, judge_plan
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.planners import reference

HARD_RULES = [rule for rule in RULES if not rule.startswith("duplicates.")]

HOLDOUT = next(journey for journey in frozen_journeys() if journey.id == "H01")


def planned(journey):
    return msgspec.convert(reference.plan(journey.as_dict()), Plan)


@cache
def holdout_plan():
    return planned(HOLDOUT)


def missed(report):
    return [control for control in report.controls if not control.caught]


def with_measure_spoilt(monkeypatch, measure, spoil):
    def judge(journey, plan):
        result = judge_plan(journey, plan)
        return replace(result, measures=result.measures | {measure: spoil(result.measures[measure])})

    monkeypatch.setattr(controls, "judge_plan", judge)
    return inject_faults([HOLDOUT], [holdout_plan()])


def test_every_fault_is_injected_into_the_reference_plans_and_caught():
    journeys = frozen_journeys()
    report = inject_faults(journeys, [planned(journey) for journey in journeys])
    assert missed(report) == []
    assert report.exit_code == 0
    assert len(report.controls) > 1500
    assert len(report.controls) + len(report.inapplicable) == len(FAULTS) * len(journeys)
    assert {control.rule for control in report.controls} == {*HARD_RULES, "nights.no-sleep"}
    assert len({control.fault for control in report.controls}) == len(FAULTS)


@settings(max_examples=4, deadline=None)
@given(strategies.journeys())
def test_every_fault_is_caught_on_a_variation(journey):
    assert inject_faults([journey], [planned(journey)]).exit_code == 0


@pytest.mark.parametrize("measure", [each for each in MEASURES if each != "duplicates"])
def test_a_blind_measure_misses_its_controls(monkeypatch, measure):
    report = with_measure_spoilt(monkeypatch, measure, lambda _: MeasureResult("pass"))
    expected = [each for each in report.controls if each.measure == measure and each.fault != "plan-removed"]
    assert missed(report) == expected != []
    assert report.exit_code == 1
    assert sum(line.startswith("MISSED reference 1 H01: ") for line in fault_lines(report)) == len(expected)


@pytest.mark.parametrize(
    ("measure", "wrong"),
    [
        ("ownership", {"events": ("another",), "days": ()}),
        ("coverage", {"days": ("stop:1/1999-01-01",)}),
        ("light", {"rule": "light.another"}),
    ],
)
def test_a_finding_on_something_else_or_of_another_rule_does_not_count(monkeypatch, measure, wrong):
    report = with_measure_spoilt(
        monkeypatch,
        measure,
        lambda result: replace(result, findings=tuple(replace(each, **wrong) for each in result.findings)),
    )
    assert {control.caught for control in report.controls if control.measure == measure} == {False}


def test_a_finding_that_fails_nothing_does_not_count(monkeypatch):
    report = with_measure_spoilt(monkeypatch, "phase", lambda result: replace(result, status="advisory"))
    assert {control.caught for control in report.controls if control.measure == "phase"} == {False}


def test_a_finding_that_was_there_before_does_not_count(monkeypatch):
    shown = tuple(replace(event, eligibility="preview") for event in holdout_plan().events)
    every_event = judge_plan(HOLDOUT, replace(holdout_plan(), events=shown)).measures["publication"]
    report = with_measure_spoilt(monkeypatch, "publication", lambda _: every_event)
    assert {control.caught for control in report.controls if control.measure == "publication"} == {False}


def test_an_evaluator_that_overlooks_a_missing_plan_misses_that_control(monkeypatch):
    evaluate = controls.evaluate
    monkeypatch.setattr(controls, "evaluate", lambda journeys, plans: evaluate(journeys[1:], plans))
    assert [control.fault for control in missed(inject_faults([HOLDOUT], [holdout_plan()]))] == [
        "plan-removed"
    ]


def test_a_plan_with_faults_of_its_own_gets_new_ones_and_is_left_as_it_was():
    plan = holdout_plan()
    late = HOLDOUT.legs[-1].arrival.utc
    events = [replace(event, end=late, expires=late) if event.end else event for event in plan.events[:5]]
    days = [replace(day, phase_start=9.0) for day in plan.days[:3]]
    faulty = replace(plan, system="other", events=(*events, *plan.events[5:]), days=(*days, *plan.days[3:]))
    assert {"ownership", "phase", "sleep"} <= set(judge_plan(HOLDOUT, faulty).failed)
    before = msgspec.json.encode(faulty)
    report = inject_faults([HOLDOUT], [faulty])
    assert missed(report) == []
    assert {control.rule for control in report.controls} == {*HARD_RULES, "nights.no-sleep"}
    assert msgspec.json.encode(faulty) == before


def test_a_fault_that_does_not_apply_is_listed_and_not_counted():
    report = inject_faults([HOLDOUT], [replace(holdout_plan(), days=None)])
    assert not {"coverage", "phase"} & {control.measure for control in report.controls}
    assert {"coverage", "phase"} <= {each.measure for each in report.inapplicable}
    *_, untested, total = lines = list(fault_lines(report))
    assert ["phase.jump", "0", "0", "4"] in [line.split() for line in lines]
    assert ["caffeine.overlap", "2", "2", "0"] in [line.split() for line in lines]
    assert untested.endswith("plans: coverage.missing-day, phase.jump")
    assert total.startswith(f"{len(report.controls)} of {len(report.controls)} controls caught, 0 missed")


@pytest.mark.parametrize("changes", [None, {"status": "unsupported"}, {"events": ()}])
def test_a_run_with_no_control_is_not_clean(changes):
    report = inject_faults([HOLDOUT], [replace(holdout_plan(), **changes)] if changes else [])
    assert (report.controls, report.exit_code) == ([], 1)
    assert "nothing was tested" in list(fault_lines(report))[-1]


def test_the_file_names_its_format_and_each_control():
    written = msgspec.json.decode(msgspec.json.encode(inject_faults([HOLDOUT], [holdout_plan()])))
    assert (written["format"], written["version"]) == ("orefval-jetlag-faults", 1)
    assert next(each for each in written["controls"] if each["fault"] == "plan-removed") == {
        "scenario": "H01",
        "system": "reference",
        "version": "1",
        "measure": "capability",
        "rule": "capability.missing",
        "fault": "plan-removed",
        "caught": True,
        "events": [],
        "days": [],
    }
