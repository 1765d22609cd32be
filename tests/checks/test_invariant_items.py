import pytest

from support.harness import lay_out_harness
from support.insulin import EXACT, FAULTS, bolus, mark, planted, profile, temp
from support.project import CHICAGO, CLOCK, counts
from support.screen import last_screen, rerun

ON = "--orefval-invariants"
NO_THERAPY = "say nothing of anybody's therapy"
REPORTS = ("--junitxml=report.xml", "--orefval-markdown=comment.md", "--orefval-html=page.html")


@pytest.fixture(autouse=True)
def corpus(project):
    project.commit("dev", {"oref.py": EXACT})
    project.commit("faulty", {"oref.py": FAULTS["more-bolus"]})
    project.record("a.json", history=bolus(3.7, 36) + temp(3, 60, 90), profile=profile())
    project.record("b.json", history=[], profile=profile())


def states(project):
    return {case.get("name"): [child.tag for child in case] for case in project.junit().iter("testcase")}


def test_a_breach_of_b_alone_fails_a_run_whose_records_all_match(project):
    assert "invariants broken" not in project.compare(b="faulty").equivalent(2).text
    run = project.compare_in_workers("-n2", ON, *REPORTS, b="faulty").different(
        2,
        0,
        f"FAILED orefval::{CHICAGO}::more-bolus[a.json] - only B breaks the invariant more-bolus",
        "invariants broken: A 0   B 1\n",
        "a.json  B: iob is 1.754 U with 0.1 U more 36 min ago, expected at least 4.994 U",
        "temp-split not judged, since there is no temp basal to split: 1",
        "1 failed, 8 passed, 1 skipped",
    )
    assert run.verdict.startswith(
        "DIFFERENT: nothing failed in 2 records, but an invariant did. Only B breaks"
    )
    assert {name: tags for name, tags in states(project).items() if tags} == {
        "more-bolus[a.json]": ["failure"],
        "temp-split[b.json]": ["skipped"],
    }
    comment, page, junit = (
        (project.root / option.split("=")[1]).read_text() for option in REPORTS[1:] + REPORTS[:1]
    )
    assert "`invariants broken: A 0   B 1`" in comment
    assert ["4.994" in text for text in (page, comment, junit)] == [True, False, False]
    assert [text.replace("&#39;", "'").count(NO_THERAPY) for text in (run.text, comment, page)] == [1, 1, 1]
    assert not list(project.output.glob("mismatches-*"))
    assert "\ninvariants broken: A 0   B 1\n  more-bolus: A 0   B 1" in last_screen(run)
    rerun(project, run).expect(1, "DIFFERENT", "more-bolus[a.json]", "1 failed in")


def test_a_shared_breach_is_an_expected_failure_and_a_mended_one_passes(project):
    project.compare(ON, a="faulty", b="faulty").equivalent(
        2, "invariants broken: A 1   B 1\n", "1 xfailed", "Both sides break an invariant in 1 item."
    )
    project.compare(ON, a="faulty", b="dev").equivalent(2, "invariants broken: A 1   B 0\n", "9 passed")


def test_a_side_that_cannot_be_judged_neither_keeps_an_invariant_nor_excuses_the_other(project):
    fussy = planted("    events =", '    assert len(payload["history"]) in (0, 3)\n    events =')
    project.commit("fussy", {"oref.py": fussy})
    project.compare(ON, b="fussy").equivalent(
        2, "more-bolus not judged for B, since a side gave no answer: 2", "B was not judged in 4 of 8"
    )
    project.compare(ON, a="fussy", b="faulty").different(2, 0, "A was not judged")


def test_invariants_alone_never_say_equivalent(project):
    project.compare(ON, "-k", "insulin-sum", b="faulty").expect(0, None, "NOTHING FOUND: ", counts(0, 0))
    project.compare(ON, f"orefval::{CHICAGO}::more-bolus[a.json]", b="faulty").expect(1, "DIFFERENT")
    project.compare(ON, "-k", "temp-split and b.json", b="faulty").expect(2, "INCOMPLETE", "could be judged")


def test_a_planned_item_with_no_result_is_no_pass(project):
    project.pytester.makeconftest("""
        import pytest
        def pytest_runtest_setup(item):
            if item.name == "more-bolus[a.json]": pytest.skip()
    """)
    project.compare(ON, b="faulty").expect(
        2, "INCOMPLETE", "no result for 1 planned record: more-bolus[a.json]"
    )


def test_shards_merge_into_the_whole_runs_verdict(project):
    project.record("c.json", history=mark("Resume", 4), profile=profile())
    whole = project.compare(ON, b="faulty")
    for part in "12":
        project.compare(ON, f"--orefval-shard={part}/2", f"--orefval-output=s{part}", b="faulty")
    merged = project.orefval("merge", "s1", "s2", "--junitxml=report.xml")
    merged.different(3, 0, "invariants broken: A 0   B 1\n", "doubtful records: 1\n")
    assert merged.verdict == whole.verdict
    found = states(project)
    assert [found[f"more-bolus[{name}]"] for name in ("a.json", "2 records")] == [["failure"], []]
    project.orefval("merge", "s1").expect(2, "INCOMPLETE")


def test_the_command_keeps_them_out_of_trees_and_coverage_and_reuses_their_answers(project):
    project.keeps_answers = True
    only_when_varied = '    if len(profile["basalprofile"]) > 1:\n        ratio += 0\n    events ='
    project.commit("topic", {"oref.py": planted("    events =", only_when_varied)})
    project.orefval("compare", "dev", "topic", "--invariants").equivalent(
        2, "run: 1   not run: 1", "reused: 0"
    )
    project.orefval("diff", "output/dev", "output/topic").equivalent(2)
    project.compare(ON, b="topic").equivalent(2, "of 24 answers", "judged on both sides: 7 of 8")


def test_oref_validator_gets_the_varied_records_in_batches(project):
    lay_out_harness(project.root)
    project.compare(ON, b="faulty").different(2, 0, "B: oref-validator", "invariants broken: A 0   B 1\n")
    assert len([call for call in project.log("validator-calls") if call.startswith("run ")]) == 2 + 2 * 2


def test_doubtful_records_of_any_function_are_named_and_are_no_grounds_for_a_pass(project):
    project.commit("dev", {"oref.py": EXACT + "meal = lambda payload: {}"})
    project.record("m.json", function="meal", carbs=[{"created_at": CLOCK, "carbs": 41.25}] * 2)
    project.compare(ON, "--orefval-function=meal", REPORTS[1], b="dev").expect(
        2, "INCOMPLETE", "  same carbs twice: 1\n      m.json  41.25 g", "No invariant could be judged"
    )
    project.compare(ON, b="dev").equivalent(3, "doubtful records: 1\n")
    comment = (project.root / "comment.md").read_text()
    assert "- same carbs twice: 1\n" in comment
    assert "41.25" not in comment
    assert "m.json" not in comment
