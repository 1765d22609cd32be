"""A stand-in algorithm doses in these trials. test_real_oref0.py has a trial of the real one."""

import json
import re
import signal
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.section import pieces
from pytest_orefval.checks.trial import words
from pytest_orefval.checks.trial.rule import apply_rule, critical_t
from pytest_orefval.checks.trial.scenarios import Planned, Scenario, built_in, choose_scenarios
from pytest_orefval.checks.trial.traces import Trace, Traces
from pytest_orefval.synth import make_record
from support.project import CHICAGO, finish, rule, wait_for, write_files

ALGORITHM = """
import json, os
UNITS, SHARE, LEFT = 0, 1, 1

def log(name, value):
    with open(os.path.join(os.environ["SCRATCH"], name), "a") as file:
        print(json.dumps(value), file=file)

def makeProfile(p):
    rates = [each["rate"] for each in p["basalProfile"]]
    return {**p["preferences"], "current_basal": rates[0], "max_daily_basal": max(rates), "max_basal": 9}

def autosens(p):
    log("autosens", [p["clock"], len(p["glucose"])])
    return {"ratio": 1}

def iob(p):
    return [{"iob": LEFT}]

def meal(p):
    return {"mealCOB": 0}

def determineBasal(p):
    dose = {"rate": SHARE * p["profile"]["current_basal"] * p["iob"][0]["iob"], "duration": 30}
    if p["glucose"][0]["sgv"] == 200 and UNITS:
        dose["units"] = UNITS * p["profile"]["current_basal"]
    return changed(p, dose)

def changed(p, dose):
    return dose
"""
SCENARIO = """
[[scenario]]
name = "stuck"
hours = 2
sensor = [{ at = 10, minutes = 20, stuck = 200 }]
"""
SMALL = ("--scenario=short.toml", "--people=2")


@pytest.fixture(autouse=True)
def revisions(project):
    project.commit("dev", {"oref.py": ALGORITHM})
    project.commit("reckless", {"oref.py": ALGORITHM.replace("= 0, 1, 1", "= 1, 1, 1")})
    short = SCENARIO.replace("hours = 2", "hours = 1")
    write_files(project.root, {"stuck.toml": SCENARIO, "short.toml": short})


def changing(project, body):
    project.commit("other", {"oref.py": f"{ALGORITHM}\ndef changed(p, dose):\n    {body}\n"})
    return "other"


def episodes(project, folder="output"):
    return json.loads((project.root / folder / "trial.json").read_text())["episodes"]


def test_too_much_insulin_is_worse_in_every_report_and_the_first_difference_replays(project, tab):
    reports = ("--html=page.html", "--markdown=comment.md", "--junitxml=report.xml")
    run = project.orefval("trial", "dev", "reckless", "--scenario=stuck.toml", "--people=8", *reports)
    run.expect(
        1, "WORSE", "B gives more lows in stuck.", "changed lines: 1   run: 1", "\n  microbolus: A 0   B 32"
    )
    assert run.text.splitlines()[-1] == run.verdict
    assert {each["firstDifference"] for each in episodes(project)} == {10}
    comment = (project.root / "comment.md").read_text()
    assert comment.startswith("### WORSE: B gives more lows in `stuck`\n")
    assert [text.count("not clinically validated") for text in (run.text, comment)] == [1, 1]
    failed = [case.get("name") for case in project.junit().iter("testcase") if len(case)]
    assert failed == ["trial[stuck]"]
    project.compare(
        "--orefval-input=output/first-differences", "--orefval-output=again", b="reckless"
    ).different(0, 8, "a microbolus gained")

    tab.set_viewport_size({"width": 390, "height": 700})
    tab.goto((project.root / "page.html").as_uri())
    picture = tab.locator("header svg").first
    box = picture.bounding_box()
    assert box["y"] + box["height"] < 700
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert picture.locator(".trace").count() == 2
    assert "sensor stuck at 200" in picture.text_content()


def test_too_little_insulin_is_worse_for_the_highs_and_the_reverse_is_better(project):
    starving = changing(project, 'return dose | {"rate": 0}')
    write_files(project.root, {"high.toml": "[scenario]\nname = 'high'\nhours = 2.5\nglucose = 290"})
    project.keeps_answers, flags = True, ("--scenario=high.toml", "--people=6")
    project.orefval("trial", "dev", starving, *flags).expect(1, "WORSE", "more highs in high")
    project.orefval("trial", starving, "dev", *flags).expect(
        0, "NO HARM FOUND", "B was better on some endpoint"
    )


def test_a_seed_gives_the_same_traces_with_any_jobs_and_a_revision_against_itself_never_diverges(project):
    project.orefval("trial", "dev", "dev", *SMALL).expect(0, "NO HARM FOUND", "never dosed differently.")
    one_job = episodes(project)
    assert [each["a"] == each["b"] for each in one_job] == [True, True]
    finish(project.start_orefval("trial", "dev", "dev", *SMALL, "--jobs=2")).expect(0, "NO HARM FOUND")
    assert episodes(project) == one_job
    project.orefval("trial", "dev", "dev", *SMALL, "--seed=1")
    assert episodes(project)[0]["a"]["glucose"] != one_job[0]["a"]["glucose"]


def test_each_cycle_gets_its_own_history_and_the_pump_does_as_it_is_told(project):
    script = [{"rate": 12.02, "duration": 15, "units": 0.33}, {}, {"rate": 7}, {}]
    script += [{"rate": 3, "duration": 30}, {"rate": 5, "duration": 0}, *[{}] * 7]
    first = 'json.loads(open(os.environ["SCRATCH"] + "/seen").readline())["clock"]'
    body = f'log("seen", p); return {script}[round(p["clock"] - {first}) // 300]'
    project.orefval("trial", changing(project, body), "dev", "--scenario=short.toml", "--people=1")
    trace, seen = episodes(project)[0]["a"], list(map(json.loads, project.log("seen")))
    assert (trace["basal"][:3], trace["microboluses"][:2]) == ([12, 12, 12], [0.3, 0])
    assert trace["basal"][3] == trace["basal"][5] < 2
    assert [(each["currentTemp"]["duration"], len(each["pumpHistory"])) for each in seen[:4]] == [
        (0, 0),
        (10, 3),
        (5, 3),
        (0, 3),
    ]
    assert {later["clock"] - each["clock"] for each, later in pairwise(seen[:13])} == {300}
    assert [json.loads(line) for line in project.log("autosens")[:2]] == [
        [seen[n]["clock"], 288] for n in (0, 6)
    ]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return 1 / 0 if p['glucose'][0]['sgv'] == 200 else dose", "B: at minute 10: "),
        ("os._exit(3)", "B: at minute 0: "),
        ("return dose | {'rate': -1}", "its `rate` is -1"),
        ("return dose | {'units': 'NaN'}", "its `units` is 'NaN'"),
        ("return dose | {'units': 1e6}", "from 0 to 30"),
        ("return [dose]", "answered with no object"),
        ("return {'error': 'no'}", "it refused 13 of 13 cycles: no"),
        ("return {}", "B never told the pump anything"),
    ],
)
def test_a_side_that_fails_or_never_doses_is_no_quiet_day(project, body, why):
    project.orefval("trial", "dev", changing(project, body), *SMALL).expect(2, "INCOMPLETE", why)


def test_one_person_or_a_required_limit_is_no_pass(project):
    project.orefval("trial", "dev", "reckless", "--scenario=short.toml", "--people=1").expect(
        2, "INCOMPLETE", "One person"
    )
    project.orefval("trial", "dev", "reckless", *SMALL, "--dose-limits=require").expect(
        1, "WORSE", "breaks one in 8 cycles"
    )


def test_a_trial_that_runs_none_of_the_changed_code_is_no_pass(project):
    rare = "if p['preferences']['SMBInterval'] == 7:\n        dose['units'] = {}\n    return dose"
    project.commit("dev", {"oref.py": ALGORITHM.replace("    return dose", "    " + rare.format("UNITS"))})
    project.commit("rare", {"oref.py": ALGORITHM.replace("    return dose", "    " + rare.format("LEFT"))})
    project.orefval("trial", "dev", "rare", *SMALL).expect(
        2, "INCOMPLETE", "None of the changed code ran", "--settings-from"
    )
    reaching = "[preferences]\nSMBInterval = 7\n" + SCENARIO.replace("hours = 2", "hours = 1")
    write_files(project.root, {"short.toml": reaching})
    assert "changed lines: 1   run: 1" in project.orefval("trial", "dev", "rare", *SMALL).text


@pytest.mark.parametrize("check", ["search=1", "loop", "invariants"])
def test_a_check_of_records_needs_a_corpus_beside_a_trial_too(project, check):
    project.corpus.rmdir()
    options = ("--orefval-trial", "--orefval-scenario=short.toml", "--orefval-people=2")
    project.compare(*options, f"--orefval-{check}", b="reckless").refused("fixed_bug_inputs")


def test_a_kept_side_is_not_run_again_unless_it_doses_otherwise_now(project):
    project.keeps_answers = True
    fickle = changing(
        project, 'log("calls", 1); return dose | {"rate": len(os.listdir(os.environ["SCRATCH"] + "/flags"))}'
    )
    (project.scratch / "flags").mkdir()
    project.orefval("trial", fickle, "dev", *SMALL)
    calls, first = len(project.log("calls")), episodes(project)
    project.orefval("trial", fickle, "reckless", *SMALL).expect(
        0, "NO HARM FOUND", "Reused from earlier runs: 2 of 4 traces"
    )
    assert len(project.log("calls")) - calls < calls / 3
    assert [each["a"] for each in episodes(project)] == [each["a"] for each in first]
    (project.scratch / "flags/one").touch()
    project.orefval("trial", fickle, "reckless", *SMALL).expect(2, "INCOMPLETE", "A doses stuck-01 otherwise")


def test_shards_merge_into_the_whole_trial(project):
    flags = ("dev", "reckless", "--scenario=short.toml", "--people=3")
    whole = project.orefval("trial", *flags)
    for part in "12":
        project.orefval("trial", *flags, f"--shard={part}/2", f"--output=s{part}")
    assert project.orefval("merge", "s1", "s2", "--output=joined").verdict == whole.verdict
    assert episodes(project, "joined") == episodes(project)
    assert len(list((project.root / "joined/first-differences").glob("*.json"))) == 3
    project.orefval("merge", "s1", "--output=joined").expect(2, "INCOMPLETE")
    project.orefval("trial", *flags, "--shard=2/2", "--output=s2", "--seed=1")
    project.orefval("merge", "s1", "s2", "--output=joined").expect(2, "INCOMPLETE", "other content")


def test_ctrl_c_leaves_no_verdict_but_keeps_the_finished_episodes(project):
    project.keeps_answers = True
    process = project.start_orefval("trial", "dev", "reckless", "--scenario=short.toml", "--people=99")
    wait_for(lambda: list(project.output.glob("first-differences/*.json")))
    process.send_signal(signal.SIGINT)
    finish(process).expect(2, "INCOMPLETE", "of 99 planned episodes")
    assert "Reused from earlier runs" in project.orefval("trial", "dev", "reckless", *SMALL).verdict


def test_in_a_comparison_worse_is_different_whatever_the_rules_accept(project):
    project.record("x.json")
    options = (
        "--orefval-trial",
        "--orefval-scenario=stuck.toml",
        "--orefval-people=8",
        "--junitxml=report.xml",
    )
    run = project.compare_in_workers(*options, project.accepting(rule("output.units")), b="reckless")
    run.expect(1, "DIFFERENT", "the trial came out WORSE", "found by trial: 8   differing: 8", "9 passed")
    assert "episode[stuck-01]" in {case.get("name") for case in project.junit().iter("testcase")}
    project.compare("--orefval-people=3").refused("--orefval-people is for a trial")


def test_a_difference_that_begins_in_iob_is_saved_as_an_iob_record_and_fails_a_comparison(project):
    project.record("x.json", function="meal")
    project.commit("more", {"oref.py": ALGORITHM.replace("0, 1, 1", "0, 1, 1.1")})
    run = project.compare("--orefval-trial", "--orefval-scenario=short.toml", "--orefval-people=2", b="more")
    run.expect(1, "DIFFERENT", "Trial: no scenario came out worse", "The dose changed in 2")
    assert json.loads((project.output / "first-differences/stuck-01.json").read_text())["function"] == "iob"


def test_a_record_lends_its_settings_and_what_comes_of_a_users_stays_out_of_the_comment(project):
    record = make_record("determineBasal", CHICAGO, 1, mix="typical")
    record["determineBasalInput"]["preferences"]["SMBInterval"] = 7
    write_files(project.root, {"lender.json": json.dumps(record)})
    rare = changing(project, 'return dose | {"rate": 0} if p["preferences"]["SMBInterval"] == 7 else dose')
    flags = ("--scenario=short.toml", "--people=1", "--settings-from=lender.json", "--markdown=comment.md")
    project.orefval("trial", "dev", rare, *flags)
    diverged = {each["scenario"] for each in episodes(project) if each["firstDifference"] is not None}
    assert diverged == {"unannounced-meal+record1", "uneaten-meal+record1"}
    assert (project.root / "comment.md").read_text().count("in the log") == 11


def test_a_review_prints_the_trials_command_or_runs_it_under_its_findings_settings(project):
    rare = changing(project, 'return dose | {"rate": 0} if p["preferences"]["SMBInterval"] == 7 else dose')
    project.corpus.rmdir()
    flags = ("dev", rare, "--function=determineBasal", "--seconds=3", "--jobs=1")
    project.orefval("review", *flags).expect(
        1, "DIFFERENT", "orefval trial dev other --settings-from output/found/"
    )
    run = project.orefval("review", *flags, "--trial", "--scenario=short.toml", "--people=1")
    assert [each["firstDifference"] for each in episodes(project)] == [None, 0, 0], run
    assert re.search(r"determinations \(\d+ found by search, 2 found by trial\)", run.verdict)
    assert f"orefval review dev {rare} --trial --function=determineBasal --scenario=short.toml" in run.text
    assert f"orefval review dev {rare} --trial --seed 0" in (project.output / "comment.md").read_text()
    assert 'name="episode[3 episodes]"' in (project.output / "report.xml").read_text()


def test_the_sample_algorithm_has_a_trial_with_no_corpus(project, monkeypatch):
    project.orefval("demo", "demo")
    monkeypatch.chdir(project.root / "demo")
    run = project.orefval("trial", "dev", "fix/rate-rounding", "--scenario=../short.toml", "--people=3")
    run.expect(0, "NO HARM FOUND", "episodes: 3   diverged: ", "This is the sample algorithm")


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[[Scenario]]\r\n  Name = "Late"\r\n  START = "6:30"\r\n  [[Scenario.Meal]]\r\n at = "5"\r\n'
        "grams = 9\r\n[preferences]\r\nMAX_IOB = 2",
        'preferences = {max_iob = 2.0}\n[scenario]\nname = "late"\nstart = 06:30:00\nmeal = {at=5, grams=9}',
    ],
)
def test_a_scenario_reads_the_same_however_it_is_typed(tmp_path, text):
    (file := tmp_path / "s.toml").write_text(text)
    (late, stuck), preferences = choose_scenarios(["late", "Stuck-Sensor"], [file])
    assert (late.name, str(late.start), late.meal[0].at, stuck.name) == (
        "late",
        "06:30:00",
        5,
        "stuck-sensor",
    )
    assert preferences == {"max_iob": 2}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "no [[scenario]]"),
        ("[[scenario]\n", "not TOML"),
        ("version = 2\n" + SCENARIO, "only version 1"),
        (SCENARIO * 2, "two scenarios are named stuck"),
        (
            SCENARIO.replace("hours", "huors"),
            "in scenario 1: the key 'huors' does not belong there (did it mean hours?)",
        ),
        (SCENARIO.replace("= 2", "= 2000"), "in scenario 1, hours: it takes a number <= 72"),
        (SCENARIO.replace("at = 10", "at = 130"), "`at` is in minutes"),
        (SCENARIO.replace("stuck = 200", "stuck = 200, gap = true"), "one of `error`, `stuck` and `gap`"),
        (SCENARIO.replace('"stuck"', '"../x"'), "a scenario's name"),
        ("[preferences]\nmax_iobb = 1", "did it mean max_iob?"),
        ("[preferences]\nmax_iob = 99", "the app allows 0 to 30"),
    ],
)
def test_a_bad_scenario_file_gets_a_clear_error(project, text, why):
    write_files(project.root, {"bad.toml": text})
    project.orefval("trial", "dev", "dev", "--scenario=bad.toml").refused("bad.toml", why)


KEYS = st.sampled_from(["name", "hours", "start", "meal", "sensor", "preferences", "clocks", "temp_target"])
VALUES = st.sampled_from(
    ['"x"', "1", "nan", "[]", "[1]", "{}", "{at=1}", "[[{}]]", "true", "2025-01-01", "{dia=[]}"]
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_scenario_is_read_or_refused(tmp_path_factory, fields):
    file = tmp_path_factory.getbasetemp() / "any.toml"
    file.write_text(
        "[[scenario]]\n" + "\n".join(f"{key} = {value}" for key, value in ({"name": '"x"'} | fields).items())
    )
    try:
        said = choose_scenarios([], [file])[0][0].name
    except OrefvalError as error:
        said = str(error)
    assert re.match("x$|the scenario file", said)


@pytest.mark.parametrize(
    ("chance", "freedom", "t"), [(0.025, 1, 12.706), (0.05, 2, 2.92), (0.001, 11, 4.025), (0.005, 120, 2.617)]
)
def test_critical_values_are_those_of_students_table(chance, freedom, t):
    assert critical_t(chance, freedom) == pytest.approx(t, abs=0.001)


@pytest.mark.parametrize(
    ("falls", "scenarios", "is_worse"),
    [
        ([5, 6, 7, 8], 1, True),
        ([5, 6, 7, 8], 20, False),
        ([0.5, 0.6] * 8, 1, False),
        ([60] + [0] * 15, 1, False),
    ],
)
def test_worse_needs_more_than_chance_with_every_test_allowed_for_and_more_than_the_margin(
    falls, scenarios, is_worse
):
    pairs = [
        Traces("s", 1, "UTC", "", [], Trace([110] * 99), Trace([110] * 98 + [110 - fall])) for fall in falls
    ]
    assert bool(apply_rule({str(n): pairs for n in range(scenarios)})[0].worse) == is_worse


def pair(person, fall):
    return Traces(
        "s", person, "UTC", "", [], Trace([110] * 99), Trace([110] * 98 + [110 - fall]), 5 if fall else None
    )


@pytest.mark.parametrize(
    ("falls", "scenarios", "standing", "phrase"),
    [
        ([9, 10, 11, 9, 10, 11] + [0] * 10, 11, "WORSE", "in the 6 whose doses differ"),
        ([60, 25] + [1, -1] * 7, 1, "WORSE", "over 20 mg/dL worse in 2 people"),
        ([60, 25] + [1, -1] * 40, 1, "in doubt", "in 2 people"),
        ([21] + [0] * 15, 2, "in doubt", "in 1 person"),
        ([21] + [0] * 15, 3, "WORSE", "in 1 person"),
        ([19] + [0] * 15, 11, "no worse", ""),
    ],
)
def test_a_harm_to_a_few_people_is_not_lost_in_the_mean(falls, scenarios, standing, phrase):
    names = list(built_in())[:scenarios]
    findings = apply_rule({name: [pair(*each) for each in enumerate(falls)] for name in names})
    assert words.standing_of(findings[0]) == standing
    rows = words.brief_rows(findings, {name: Planned(built_in()[name]) for name in names})
    assert phrase in rows.get("By", "")


def test_a_scenarios_own_words_stay_text():
    scenario = Scenario(name="s", about="it`s late, ask @me <details> now")
    rows = words.brief_rows(apply_rule({"s": [pair(1, 30), pair(2, 30)]}), {"s": Planned(scenario)})
    assert (scenario.about, True) in pieces(rows["Worse in"])
