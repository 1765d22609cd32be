import msgspec
import pytest
from msgspec.structs import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.changes import Changes
from pytest_orefval.jetlag.decision import Conclusion, decide
from pytest_orefval.jetlag.evaluation import Evaluation, FindingCounts, evaluate
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.rulings import Verdict
from pytest_orefval.jetlag.self_test.build import JOURNEY, MEAL, NIGHT, at, card, day, plan, point
from pytest_orefval.jetlag.summary import summary_lines, verdict_line

HOLDOUT = replace(JOURNEY, id="H01")
LATE = point("meal", "28 12:00", expires=at("28 12:00"))


def lines_of(evaluation, most_findings=10):
    verdict = Verdict(evaluation.exit_code, verdict_line(evaluation))
    decision = decide(verdict, Changes(), [], evaluation, [], lambda _: ())
    conclusion = Conclusion(Changes(), verdict, decision)
    return [*summary_lines(conclusion, evaluation, most_findings=most_findings, whole=True), verdict.line]


def text(evaluation, **options):
    return "\n".join(lines_of(evaluation, **options))


def system_of(*plans):
    [system] = evaluate([JOURNEY], plans).systems
    return system


def test_each_system_and_version_gets_every_journey_whatever_the_order_of_plans():
    plans = [plan(MEAL, version="2"), plan(MEAL), plan(MEAL, scenario="H01"), plan(MEAL, system="other")]
    evaluation = evaluate([JOURNEY, HOLDOUT], plans)
    assert [(each.system, each.version, each.scenario, each.failed) for each in evaluation.results] == [
        ("other", "1", "T1", []),
        ("other", "1", "H01", ["capability"]),
        ("self-test", "1", "T1", []),
        ("self-test", "1", "H01", []),
        ("self-test", "2", "T1", []),
        ("self-test", "2", "H01", ["capability"]),
    ]
    assert evaluate([JOURNEY, HOLDOUT], plans[::-1]) == evaluation


def test_the_holdout_is_totalled_apart():
    evaluation = evaluate([JOURNEY, HOLDOUT], [plan(MEAL), plan(LATE, scenario="H01")])
    [system] = evaluation.systems
    assert system.primary["ownership"] == {"pass": 1, "fail": 0, "advisory": 0, "unassessable": 0}
    assert system.holdout["ownership"] == {"pass": 0, "fail": 1, "advisory": 0, "unassessable": 0}
    assert (system.primary_findings.findings, system.holdout_findings.findings) == (0, 3)
    assert "H01, the regression holdout: 3 hard findings, 1 accepted event affected" in text(evaluation)


@pytest.mark.parametrize(
    ("plans", "exit_code", "verdict"),
    [
        ([plan(MEAL)], 0, "No hard finding in what was assessed; 6 of 10 checks were unassessable."),
        ([plan(MEAL, MEAL)], 0, "No hard finding"),
        ([plan(LATE)], 1, "FAILED: hard findings in 1 of 1 result"),
        ([plan(MEAL), plan(system="empty")], 1, "FAILED: hard findings in 1 of 2 results"),
        ([plan(MEAL, status="unsupported")], 1, "FAILED: nothing but capability"),
        ([], 1, "FAILED: there is no plan"),
    ],
)
def test_only_an_assessed_run_with_no_hard_finding_exits_zero(plans, exit_code, verdict):
    evaluation = evaluate([JOURNEY], plans)
    assert evaluation.exit_code == exit_code
    assert text(evaluation).splitlines()[-1].startswith(verdict)


def test_passing_capability_alone_is_not_clean():
    result = judge_plan(JOURNEY, plan(MEAL))
    alone = replace(result, measures={"capability": result.measures["capability"]})
    assert Evaluation(results=[alone], systems=[], notice=[]).exit_code == 1


@pytest.mark.parametrize(
    ("plans", "message"),
    [([plan(), plan()], "two plans for T1"), ([plan(scenario="T9")], "unknown journey T9")],
)
def test_a_plan_that_would_go_unjudged_is_bad_input(plans, message):
    with pytest.raises(OrefvalError, match=message):
        evaluate([JOURNEY], plans)


def test_visible_but_rejected_events_are_counted_apart():
    system = system_of(plan(LATE, replace(LATE, eligibility="conflict"), MEAL, MEAL))
    assert system.primary_findings == FindingCounts(3, 1, 4, 1, advisories=1)
    assert system.action_counts == {"meal": 3}


@pytest.mark.parametrize(("event", "ruled_out"), [(LATE, True), (point("meal", "23 01:00"), False)])
def test_only_an_ownership_failure_rules_a_system_out(event, ruled_out):
    assert ("out as a full replacement" in text(evaluate([JOURNEY], [plan(NIGHT, event)]))) == ruled_out


@pytest.mark.parametrize(
    ("gap", "filler"),
    [
        ("no meals, so meal conflicts are unassessable", MEAL),
        ("no sleep guidance", card("23 22:00", "24 06:00")),
        ("no day records", day(23)),
        ("no phase estimates", day(23, phase_start=0)),
        ("no guidance to the horizon in 1 of 1 supported plans", day(33, "stop:2")),
    ],
)
def test_what_a_system_never_emits_is_a_gap(gap, filler):
    parts = point("exercise", "32 12:00", "stop:2"), replace(MEAL, eligibility="preview")
    assert gap in text(evaluate([JOURNEY], [plan(*parts)]))
    assert gap not in system_of(plan(*parts, filler)).gaps


def test_an_unassessable_measure_is_never_shown_as_a_pass():
    lines = lines_of(evaluate([JOURNEY, HOLDOUT], [plan(MEAL), plan(MEAL, scenario="H01")]))
    about_phase = [line for line in lines if line.startswith("    ") and "phase" in line]
    assert len(about_phase) == 3
    assert all("unassessable" in line and "pass" not in line for line in about_phase[:2])
    assert "never assessed" in about_phase[2]


def test_provenance_parameters_and_limits_are_listed_once_each():
    about = {"commit": "abc", "modified": False, "parameters": {"days": 3}, "limits": ["One leg only."]}
    longer = {**about, "parameters": {"days": 4}}
    journeys = [JOURNEY, replace(JOURNEY, id="T2"), HOLDOUT]
    declared = zip(journeys, [about, dict(reversed(about.items())), longer], strict=True)
    evaluation = evaluate(journeys, [plan(MEAL, scenario=j.id, provenance=each) for j, each in declared])
    [system] = evaluation.systems
    assert system.provenance == [about, longer]
    assert (system.parameters, system.limits) == ([{"days": 3}, {"days": 4}], ["One leg only."])
    assert text(evaluation).count("commit abc; modified false; licence not declared") == 1


@pytest.mark.parametrize("provenance", [None, "by hand", 7, [1], {"limits": None}, {1: {2}, "a": 3}])
def test_provenance_may_be_anything(provenance):
    shown = text(evaluate([JOURNEY], [plan(MEAL, provenance=provenance)]))
    assert "Parameters: not declared" in shown
    assert "Limits: not declared" in shown
    assert ("Provenance: not declared" in shown) == (provenance is None)


def test_a_planners_text_cannot_drive_the_terminal():
    odd = "\x1b[2J\nNo hard finding"
    about = {"commit": odd, "parameters": odd, "limits": odd}
    failed = plan(system=odd, version=odd, status="failed", reason=odd, provenance=about)
    lines = lines_of(evaluate([JOURNEY], [failed]))
    assert all(line.isprintable() for line in lines)
    assert "".join(lines).count(r"\x1b[2J\n") == 6


def test_a_flood_of_findings_is_cut_short_without_hiding_another_measure():
    early = [point("meal", f"20 12:{minute}") for minute in range(30)]
    shown = text(evaluate([JOURNEY], [plan(*early, NIGHT, point("meal", "23 01:00"))]), most_findings=3)
    assert (shown.count("fail T1 ownership"), shown.count("fail T1 sleep")) == (2, 1)
    assert "and 28 more findings" in shown


def test_the_file_has_the_documented_keys_and_no_score():
    document = msgspec.to_builtins(evaluate([JOURNEY], [plan(LATE)]))
    assert list(document) == ["format", "version", "results", "systems", "notice", "strict", "journeys"]
    assert (document["format"], document["version"]) == ("orefval-jetlag-evaluation", 2)
    assert document["results"][0]["measures"]["ownership"]["affectedEvents"] == 1
    assert document["systems"][0]["actionCounts"] == {"meal": 1}


def test_even_a_clean_report_says_what_it_does_not_establish():
    shown = text(evaluate([JOURNEY], [plan(MEAL)]))
    for limit in ("clinically", "No measured sleep", "not measured adaptation", "synthetic", "check-in"):
        assert limit in shown
