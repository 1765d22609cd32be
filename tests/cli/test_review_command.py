"""`orefval review`, from inside a repository with no corpus and no configuration."""

import re
import shlex
import xml.etree.ElementTree as ET

import pytest

from support.project import git, shell_words, write_files

ALGORITHM = """\
from oref import helpers

def makeProfile(payload):
    return {"max_iob": payload["preferences"].get("max_iob")}

def iob(payload):
    return [{"iob": len(payload["history"]) / 1000}]

def meal(payload):
    return {}

def autosens(payload):
    return {"ratio": 1}

def determineBasal(payload):
    rate = 0
    if payload["reservoir"] > 10**6:
        print("a full pump", rate)
        rate += 0
    return {"rate": rate, "duration": 30, "reason": "none needed", "deliverAt": payload["clock"]}
"""
HELPERS = "def unused(rate):\n    return rate\n"


@pytest.fixture
def project(project, monkeypatch):
    files = {"oref/__init__.py": ALGORITHM, "oref/helpers.py": HELPERS, "oref/tune.py": "MOST = 1\n"}
    project.commit("dev", files | {"bin/run.py": "", "README.md": ""}, alone=True)
    monkeypatch.chdir(project.repo)
    monkeypatch.setattr(
        "pytest_orefval.verdict.review_plan._COUNTS", {"determineBasal": 12, "iob": 1, "meal": 1}
    )
    monkeypatch.setattr("pytest_orefval.verdict.review_plan._ZONES", ("America/Chicago",))
    return project


def review(project, *arguments):
    return project.orefval("review", "--jobs=1", "--seconds=1", "--quiet", *arguments)


def topic(project, old, new, **more):
    project.commit("topic", {"oref/__init__.py": ALGORITHM.replace(old, new), **more})
    project.commit("dev", {"oref/__init__.py": ALGORITHM.replace('"ratio": 1', '"ratio": 2')})


def opening(project):
    return (project.repo / "output/comment.md").read_text().partition("<details>")[0]


def test_a_changed_dose_leads_the_comment_the_terminal_and_the_page_and_can_be_rerun(project):
    bolus = 'return {"units": 9 if payload["profile"]["enableUAM"] else None, "rate": rate,'
    topic(project, 'return {"rate": rate,', bolus)
    run = review(project, "topic").expect(1, "DIFFERENT", "(where topic left dev)")
    assert "output.ratio" not in run.text
    comment, page = opening(project), (project.repo / "output/report.html").read_text()
    assert comment.startswith("### DIFFERENT: more insulin")
    assert len(comment.strip().splitlines()) <= 15
    for text in (comment, run.text[-1800:], page.partition("</header>")[0]):
        for phrase in ("a microbolus of 9 U, where A gives none", "enableUAM", "only B gives", "--seed 0"):
            assert phrase in text
    assert "`orefval review dev...topic --seed 0`" in comment
    assert "<failure" in (project.repo / "output/report.xml").read_text()
    command = shell_words(run.text.partition("to rerun it:\n")[2].splitlines()[0], project.repo)
    project.pytester.runpytest_inprocess("-n0", *command[1:]).assert_outcomes(failed=1)
    assert git(project.repo, "status", "--short") == ""


def test_a_dose_or_a_breach_that_needs_what_the_app_would_not_allow_is_marked_wherever_it_shows(project):
    topic(project, "rate = 0\n", 'rate = -500 if payload["profile"]["max_iob"] > 30 else 0\n')
    run = review(project, "topic", "--seconds=6").expect(1, "DIFFERENT")
    text, mark = " ".join(run.text.split()), r" \(beyond the app's limits\)"
    assert re.search(rf"less insulin, largest: -500 U/h; -250 U over 30 min{mark}", text)
    assert re.search(rf"number in \S+{mark} B: rate is -500", text)
    assert re.search(rf"only B gives a rate, [\w ]+ no finite number{mark}", text)
    case = ET.parse(project.repo / "output/report.xml").find(".//*[@name='search[finding-01.json]']/failure")
    assert re.search(mark, case.get("message").splitlines()[0])


@pytest.mark.browser
def test_on_the_page_a_breach_leads_to_its_record_and_an_untested_line_to_the_diff(project, tab):
    bolus = 'return {"units": 9 if payload["profile"]["enableUAM"] else None, "rate": rate,'
    topic(project, 'rate += 0\n    return {"rate": rate,', f"rate += abs(0)\n    {bolus}")
    review(project, "topic").expect(1, "DIFFERENT")
    tab.goto((project.repo / "output/report.html").as_uri())
    (breach := tab.locator("#dose-limits a").last).click()
    assert tab.locator(":focus code").text_content() in breach.text_content()
    tab.select_option("[name=breach]", "microbolus")
    rows = tab.locator("#list summary").all_text_contents()
    assert {"breaks" in row for row in rows} == {True}
    tab.locator("#changed-lines a", has_text="not run").click()
    assert "abs(0)" in tab.locator("tr:target").text_content()


def test_a_renaming_a_log_line_and_dead_code_pass_though_they_never_run(project):
    renamed = ALGORITHM.replace(" rate", " speed").replace("a full pump", "full")
    project.commit("topic", {"oref/__init__.py": renamed, "oref/helpers.py": ""})
    review(project, "dev...topic").expect(0, "EQUIVALENT", "only renames a variable", "nothing refers to it")
    assert opening(project).startswith("### EQUIVALENT: no answer changed")


def test_untested_code_is_no_pass_until_an_exception_gives_the_reason_and_that_goes_stale(project):
    topic(project, "rate += 0", "rate += abs(0)", **{"oref/tune.py": "MOST = 2\n"})
    review(project, "topic").expect(2, "INCOMPLETE", "--seconds 300", "[[untested]]")
    assert "not run: `oref/__init__.py:19`" in opening(project)
    exceptions = '[[untested]]\npath = "oref/tune.py"\nreason = "tuning"\n'
    exceptions += '[[untested]]\npath = "oref"\ncontains = "abs("\nreason = "no such pump"\n'
    write_files(project.root, {"accept.toml": exceptions})
    review(project, "topic", "--accept=../accept.toml").expect(0, "EQUIVALENT", "(no such pump)")
    write_files(project.root, {"accept.toml": exceptions + '[[untested]]\npath = "gone"\nreason = "old"\n'})
    review(project, "topic", "--accept=../accept.toml").expect(1, "DIFFERENT", "matches exception 3 (gone)")


def test_a_change_outside_the_algorithm_gets_a_few_records_and_its_callers_are_named(project):
    project.commit("topic", {"README.md": "more", "bin/run.py": "pass"})
    run = review(project, "topic", "--callers=bin").expect(0, "EQUIVALENT", "all 7 records match")
    assert "tries:" not in run.text
    assert "lies outside the algorithm" in opening(project)
    assert "`bin/run.py`" in opening(project)
    review(project, "topic", "--algorithm=oref,bin").expect(2, "INCOMPLETE", "not run: bin/run.py:1")


def test_with_no_argument_it_takes_uncommitted_work_and_pytests_configuration(project):
    review(project).refused("there is nothing to review")
    assert "there is nothing to review" in (project.repo / "output/comment.md").read_text()
    build = f"echo built >> {shlex.quote(str(project.scratch))}/builds"
    write_files(project.root, {"pytest.ini": f"\ufeff[pytest]\r\norefval_build = {build}\r\n"})
    write_files(project.repo, {"oref/__init__.py": ALGORITHM.replace("none needed", "fine")})
    project.corpus.rmdir()
    review(project, "--output=output", "--repo=.").expect(1, "DIFFERENT", "orefval review --base=dev")
    assert 'goes from `"none needed"` to `"fine"`' in opening(project)
    assert len(project.log("builds")) == 2


def test_pytest_reviews_a_corpus_with_the_synthetic_records_and_keeps_its_values_private(
    project, monkeypatch
):
    monkeypatch.chdir(project.root)
    project.record("private.json", function="determineBasal", reservoir=10**7)
    project.commit("topic", {"oref/__init__.py": ALGORITHM.replace("rate += 0", "rate += 0.123")})
    run = project.compare(
        "--orefval-review", "--orefval-search=0.5", "--junitxml=report.xml", a="dev...topic", b=None
    )
    run.expect(1, "DIFFERENT", "records compared: 15 ")
    assert any("private.json" in case.get("name") for case in project.junit().iter("testcase"))
    assert "private" not in (project.output / "comment.md").read_text()


def test_a_plain_comparison_says_that_b_is_behind_and_three_dots_leave_the_bases_changes_out(
    project, monkeypatch
):
    monkeypatch.chdir(project.root)
    project.record("a.json", function="autosens")
    topic(project, "", "")
    project.orefval("compare", "dev", "topic").different(
        0, 1, "B is 1 commit behind A", "compare dev...topic"
    )
    project.orefval("compare", "dev...topic").equivalent(1)
