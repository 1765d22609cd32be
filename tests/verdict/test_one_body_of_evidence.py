"""What search finds, and what a loop cycle shows, count like any record. Nothing passes unseen."""

import json
import re
import signal

import pytest

from pytest_orefval import Pair
from pytest_orefval.synth import make_record
from support.project import ALGORITHM, BERLIN, CHICAGO, finish, rule, shell_words, wait_for, write_files
from support.screen import last_screen, rerun
from support.searching import DOSES, DOSING, NEW_SETTING, branch, changed, findings, search

OVERDOSE = changed('if len(payload["pumpHistory"]) < 20:', "    rate = 40")
REPORTS = ("--junitxml=report.xml", "--orefval-markdown=comment.md", "--orefval-html=page.html")
SEARCH = ("--orefval-search=0.1", "--orefval-function=determineBasal")


def synthetic(project, function="determineBasal", zone=CHICAGO, **changes):
    record = make_record(function, zone, 1, mix="typical") | changes
    write_files(project.corpus, {f"{function}-{zone.split('/')[1]}.json": json.dumps(record)})


def test_an_overdose_that_only_search_finds_is_in_every_total_of_every_report(project):
    branch(project, OVERDOSE)
    synthetic(project)
    run = project.compare(*SEARCH, *REPORTS, b="topic").different(1, 0)
    comment, page = ((project.root / name).read_text() for name in ("comment.md", "page.html"))
    for text in (last_screen(run), comment, page):
        assert re.search(
            r"The dose changed in (\d) of \d determinations \(\1 found by search\), with more", text
        )
        assert "Only B breaks a dose limit in" in text
        assert "changed lines: 2   run: 2   not run: 0" in text
        assert "No dose changed" not in text
    assert "worst record: output/found/finding-01.json\n  more insulin" in run.text
    assert project.mismatches()["finding-01.json"]["b"]["output"]["rate"] == 40
    case = project.junit().find("testcase[@name='search[finding-01.json]']/failure")
    assert re.search("Only B breaks the dose limit .*max-basal", case.text)

    data = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])
    assert data["rows"][0][:2] == ["finding-01.json", "search"]
    assert '"rate": 40' in data["examples"]["0"]["sides"][1]["text"]
    assert "\\n" not in page.split('<section id="search">')[1].split("</section>")[0]
    _, *words = shell_words(data["rows"][0][7], project.root)
    assert "--orefval-input=output/found" in words
    assert "building" not in rerun(project, run).different(0, 1, "[finding-01.json]").text


def test_the_comment_gives_everything_of_a_synthetic_record_and_nothing_of_an_edited_one(project):
    branch(project, changed("rate += 0.75"))
    synthetic(project, zone=BERLIN)
    project.compare(REPORTS[1], b="topic")
    told = ("determineBasal-Berlin.json", "+0.75 U/h")
    assert all(each in (project.root / "comment.md").read_text() for each in told)
    synthetic(project, zone=BERLIN, note="mine now")
    project.compare(REPORTS[1], *SEARCH, b="topic").different(0, 1, *told)
    assert not re.search(r"Berlin|0\.75|U/h|U over", (project.root / "comment.md").read_text())


def test_a_search_runs_from_the_records_that_k_selects(project):
    branch(project, OVERDOSE)
    synthetic(project)
    synthetic(project, zone=BERLIN)
    for selection in (
        ["-k", CHICAGO],
        ["-k", f"{CHICAGO} or meal"],
        ["fixed_bug_inputs/determineBasal-Chicago.json"],
    ):
        run = project.compare("--orefval-search=0.1", *selection, b="topic")
        run.different(1, 0, "FAILED orefval::search::determineBasal", "from 1 of the corpus's records")
        assert "Berlin" not in run.text
    project.compare(*SEARCH, "--deselect=orefval::search", b="topic").equivalent(2)


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("determineBasal", "# CHANGE", "raise ValueError"),
        ("makeProfile", 'return {"max_iob"', 'return -1 or {"max_iob"'),
        ("autosens", "def autosens", 'NONDETERMINISTIC_KEYS = {"autosens": ["ratio"]}\ndef autosens'),
    ],
)
def test_a_search_that_compared_one_function_on_nothing_is_incomplete(project, function, old, new):
    project.commit("dev", {"oref.py": DOSING.replace(old, new)})
    run = search(project, "--tries=70", b="dev").expect(2, "INCOMPLETE")
    assert f" of {function} " in run.verdict


def test_a_search_reports_the_doses_that_its_rules_accepted(project):
    branch(project, changed('if len(payload["pumpHistory"]) < 20:', "    rate -= 0.5"))
    synthetic(project)
    accept = project.accepting(rule("output.rate", max_change=0.5))
    run = project.compare(*SEARCH, accept, b="topic").expect(0, "ACCEPTED", "of search's tries")
    assert "No dose changed" not in run.text
    assert "the dose changed in" in run.verdict


def test_sigterm_keeps_the_findings_that_search_announced(project):
    noting = "import os; print(file=open(os.environ['SCRATCH'] + '/tries', 'a'))"
    branch(project, NEW_SETTING.replace("rate, reason = 1,", f"{noting}\n    rate, reason = 1,"))
    process = project.start_orefval("search", "dev", "topic", "--output=found", DOSES, "--seconds=600", "-n1")
    wait_for(lambda: "changes a dose" in process.stdout.readline())
    process.send_signal(signal.SIGTERM)
    finish(process).expect(1, "DIFFERENT", "`eager_mode` on", "interrupted")
    assert findings(project.root / "found")


def test_a_function_whose_every_key_is_masked_is_no_pass(project):
    masked = ALGORITHM.replace('["id"]}', '["id"], "autosens": ["hour", "rate"]}')
    project.commit("dev", {"oref.py": masked})
    project.commit("topic", {"oref.py": masked.replace("FACTOR = 1", "FACTOR = 2")})
    record = project.record("a.json", function="autosens", rate=1)
    project.record("i.json")
    why = "Every key of autosens is masked"
    project.orefval("compare", "dev", "topic").expect(2, "INCOMPLETE", why)
    project.orefval("diff", "output/dev", "output/topic").expect(2, "INCOMPLETE", why)
    project.orefval("merge", "output", "--output=merged").expect(2, "INCOMPLETE", why)
    with Pair("dev", "topic", cache=project.cache) as pair:
        result = pair.replay(record)
    assert not result.same
    assert why in result.message


def test_refusals_are_answers_only_to_the_users_own_records(project):
    refusing = ALGORITHM + 'def determineBasal(payload): return {"error": "no profile"}\n'
    project.commit("dev", {"oref.py": refusing})
    project.record("d.json", function="determineBasal")
    project.record("m.json", function="meal")
    project.compare(b="dev").equivalent(2)
    project.compare("--orefval-loop", b="dev").expect(2, "INCOMPLETE", "Every loop cycle ended in a refusal")
    (project.corpus / "d.json").unlink()
    synthetic(project)
    project.compare(b="dev").expect(
        2, "INCOMPLETE", "Every synthetic determineBasal record ended in a refusal"
    )


def test_a_selected_function_without_records_is_no_pass(project):
    project.record("i.json")
    project.compare("--orefval-function=iob,meal").expect(2, "INCOMPLETE", "the selected function meal")


def test_an_accepted_change_in_iob_is_never_no_dose_changed_unless_it_was_followed(project):
    source = ALGORITHM.replace("**iob(payload)}", '"rate": 1}').replace(
        "autosens = makeProfile = iob", "autosens = lambda _: {}"
    )
    source = source.replace(
        'payload.get("rate", 0)', 'payload.get("rate", len(payload.get("history") or ()))'
    )
    project.commit("dev", {"oref.py": source})
    project.commit("tenth", {"oref.py": source.replace("FACTOR = 1", "FACTOR = 0.1")})
    project.record("d.json", function="determineBasal")
    project.record("i.json", rate=5)
    project.record("m.json", function="meal", pumpHistory=[])
    accept, unmeasured = project.accepting(rule("output.rate", "iob")), "the change in iob is not measured"
    run = project.compare(accept, REPORTS[1], b="tenth").expect(0, "ACCEPTED")
    assert unmeasured in run.verdict
    assert "No dose changed" not in run.text + (project.root / "comment.md").read_text()
    run = project.compare(accept, "--orefval-loop", b="tenth").expect(0, "ACCEPTED", "No dose changed in 3")
    assert unmeasured not in run.text
    assert "may still change it in other loop cycles" in run.verdict
