import json
import os
import sys

import msgspec
import pytest

from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.report.review import Review
from pytest_orefval.report.verdict_line import verdict_line
from pytest_orefval.verdict.decision import Verdict, decide
from pytest_orefval.verdict.result import CorpusSize, Result
from pytest_orefval.verdict.stored import load_result
from support.project import ALGORITHM, BERLIN, git, outputs, write_files

DIGITS = "11.7833981828955164921983014023306340117"


def test_the_summary_rolls_mismatches_up_and_shows_the_worst(project):
    project.record("1.json", **outputs('{"rate":1.65,"bg":[1,2,3,4,5]}', '{"rate":1.70,"bg":[0,1,2,3,4,5]}'))
    project.record("2.json", BERLIN, "meal", **outputs('{"rate":null}', "{}"))
    project.record("3.json", B="sys.exit(1)")
    project.record("4.json", **outputs("1", "1.0"))
    run = project.compare(project.use_puppet(), "--orefval-examples=3").different(
        1,
        3,
        "masks in force: none\n",
        "spelled another way (1 and 1.0): 1 record\n",
        "mismatches by function: iob: 2   meal: 1\n",
        "status pairs (A, B): (ok, ok): 2   (ok, crash): 1\n",
        "        2  output.rate\n        1  output.bg[]\n",
        "    output.rate\n      A: 1.65\n      B: 1.70\n    and 3 more differences",
        "note: output.bg in B is A's list with 1 value inserted",
        "  2.json\n    output.rate\n      A: null\n      B: (absent)\n",
    )
    assert run.text.index("\n  3.json\n") < run.text.index("\n  1.json\n")
    assert "\n  1.json\n" not in project.compare(project.use_puppet(), "--orefval-examples=1").text


def test_a_long_text_is_shown_where_it_differs(project):
    project.record("x.json", **outputs(f'"{"x" * 900} rate 1"', f'"{"x" * 900} rate 2"'))
    project.compare(project.use_puppet()).different(0, 1, 'x rate 1"\n', 'x rate 2"\n')


def test_keys_that_both_sides_declare_are_masked_and_named(project):
    project.record("x.json", function="determineBasal")
    project.compare().equivalent(1, "masks in force: determineBasal: id\n")


def test_a_revision_cannot_hide_its_change_by_declaring_it(project):
    project.record("x.json", function="determineBasal", rate=1)
    project.commit("sly", {"oref.py": ALGORITHM.replace("= 1", "= 2").replace('["id"]', '["id", "rate"]')})
    project.compare(b="sly").different(
        0, 1, "by B only, so compared: determineBasal: rate\n", "1  output.rate"
    )


def test_the_mismatch_file_has_both_sides_in_full_and_a_clean_run_removes_it(project):
    file = project.record("x.json", **outputs(f'{{"cob":{DIGITS},"same":[1]}}', '{"cob":1.0,"same":[1]}'))
    write_files(project.output, {"notes.txt": "the user's"})
    puppet = project.use_puppet()
    project.compare(puppet).different(0, 1, ": output/mismatches-dev-vs-same.json")

    saved = json.loads((project.output / "mismatches-dev-vs-same.json").read_text(), parse_float=str)
    assert (saved["version"], saved["b"]["commit"]) == (2, git(project.repo, "rev-parse", "same"))
    assert saved["mismatches"] == [
        {
            "path": "x.json",
            "function": "iob",
            "timezone": "America/Chicago",
            "keys": ["output.cob"],
            "a": {"status": "ok", "output": {"cob": DIGITS, "same": [1]}},
            "b": {"status": "ok", "output": {"cob": "1.0", "same": [1]}},
        }
    ]

    project.record(file.name)
    project.compare(puppet).equivalent(1)
    assert sorted(path.name for path in project.output.iterdir()) == ["notes.txt", "result-dev-vs-same.json"]


def test_a_link_in_the_mismatch_files_place_is_not_written_through(project):
    project.record("x.json", rate=1)
    precious = write_files(project.scratch, {"precious": "mine"}) / "precious"
    project.output.mkdir()
    (project.output / "mismatches-dev-vs-doubled.json").symlink_to(precious)
    project.compare(b="doubled").different(0, 1)
    assert precious.read_text() == "mine"


def test_many_failures_are_all_counted_but_few_are_listed(project):
    project.records(30, rate=1)
    run = project.compare("--junitxml=report.xml", b="doubled").different(
        0, 30, "30 failed", "25 more failed"
    )
    assert run.text.count("FAILED orefval") == 5
    assert (len(project.mismatches()), project.junit().get("failures")) == (30, "30")


def test_junit_has_a_case_for_each_record_short_messages_and_both_commits(project):
    project.record("same.json")
    project.record("sub/other.json", BERLIN, "meal", rate=1, secret="private input")
    run = project.compare_in_workers("--junitxml=report.xml", b="doubled").different(1, 1)
    suite = project.junit()
    assert {
        (case.get("classname"), case.get("name")): [failure.get("message") for failure in case]
        for case in suite.iter("testcase")
    } == {
        ("orefval.America/Chicago", "iob[same.json]"): [],
        ("orefval.Europe/Berlin", "meal[sub/other.json]"): ["A and B differ in output.rate"],
    }
    properties = {entry.get("name"): entry.get("value") for entry in suite.iter("property")}
    assert properties["orefval_a_commit"] == git(project.repo, "rev-parse", "dev")
    assert properties["orefval_b_commit"] == git(project.repo, "rev-parse", "doubled")
    for report in (project.root / "report.xml", *project.output.iterdir()):
        assert "private input" not in report.read_text() + run.text


def test_other_peoples_text_stays_text(project):
    forged = "\x1b[2J\nEQUIVALENT: <b>&"
    error = json.dumps({"seq": 2, "status": "error", "error": {"errorType": forged, "message": forged}})
    project.record(f"1{forged}.json", **outputs(json.dumps({forged: forged}), "{}"))
    project.record("2 a::b[c].json", B=f"say({error!r})")
    project.record("3.json", B=f"log({forged!r}); sys.exit(1)")
    project.record("4.json", function=forged)
    if sys.platform != "darwin":  # whose disks refuse such a name
        project.record(os.fsdecode(b"5\xff.json"))
    run = project.compare_in_workers(project.use_puppet(), "-n1", "--junitxml=report.xml").expect(
        1, "DIFFERENT"
    )
    assert "\x1b" not in run.text
    assert (project.junit().get("failures"), project.junit().get("errors")) == ("3", "0")


def test_the_verdict_can_be_had_again_from_the_saved_result(project):
    project.record("1.json")
    project.record("2.json", rate=1)
    run = project.compare(b="doubled").different(1, 1)
    result = load_result(project.output / "result-dev-vs-doubled.json")
    assert verdict_line(Review(result)) == run.verdict


def outcome(path, *keys):
    return Outcome(path, "iob", "UTC", ("ok", "ok"), keys)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, Verdict.EQUIVALENT),
        ({"planned": [], "outcomes": []}, Verdict.INCOMPLETE),
        ({"outcomes": [outcome("1"), outcome("1")]}, Verdict.INCOMPLETE),
        ({"outcomes": [outcome("1"), outcome("3")]}, Verdict.INCOMPLETE),
        ({"error": "a rail broke"}, Verdict.INCOMPLETE),
        ({"outcomes": [outcome("1", "output.rate")]}, Verdict.DIFFERENT),
        ({"outcomes": [outcome("1", "output.rate"), outcome("1"), outcome("2")]}, Verdict.DIFFERENT),
    ],
)
def test_equivalent_takes_a_match_for_every_planned_record(changes, verdict):
    clean = Result(sides=[], corpus=CorpusSize(2), planned=["1", "2"], outcomes=[outcome("1"), outcome("2")])
    assert decide(msgspec.structs.replace(clean, **changes)).verdict is verdict


def test_a_run_that_looks_at_nothing_keeps_the_last_mismatches_but_not_the_last_verdict(project):
    project.record("x.json", rate=1)
    project.compare(b="doubled").different(0, 1)
    project.compare_in_workers("--setup-plan", b="doubled").expect(0, None)
    project.pytester.makepyfile("def test_red(): assert False")
    project.compare("-x", b="doubled").expect(2, "INCOMPLETE")
    git(project.repo, "branch", "-D", "doubled")
    project.compare(b="doubled").refused()
    assert [path.name for path in project.output.glob("*.json")] == ["mismatches-dev-vs-doubled.json"]
