"""Runs that have no grounds for exit code 0, each beside the correct use that must keep it."""

import json

import pytest

from support.project import ALGORITHM, BERLIN, DOUBLED, envelope, write_files

UNIT_TEST = "import pytest\n@pytest.mark.unit\ndef test_own(): pass"


def run_shards(project, *more, **sides):
    return [
        project.compare(f"--orefval-shard={n}/2", f"--orefval-output=s{n}", *more, **sides) for n in (1, 2)
    ]


@pytest.mark.parametrize(
    "fault", ["--orefval-build=test ! -e broken", "--orefval-limit=none", "--no-such-option", "-nmany"]
)
def test_shards_that_failed_to_start_void_the_results_of_other_revisions(project, fault):
    project.records(2, rate=1)
    project.commit("unbuilt", {"broken": ""})
    run_shards(project)
    earlier = (project.root / "s1/result-dev-vs-same.json").read_bytes()
    assert all(run.code for run in run_shards(project, fault, b="unbuilt"))
    project.orefval("merge", "s1", "s2").refused("INCOMPLETE", "none from its latest run")
    assert (project.root / "s1/result-dev-vs-same.json").read_bytes() == earlier


def test_merge_takes_the_latest_run_of_each_folder(project):
    project.records(2, rate=1)
    run_shards(project)
    run_shards(project, b="doubled")
    project.orefval("merge", "s1", "s2").different(0, 2)


def test_shards_must_have_seen_the_same_content_in_each_others_records(project):
    project.records(2)
    project.compare("--orefval-shard=2/2", "--orefval-output=s2", b="doubled").equivalent(1)
    project.record("iob-chicago-01.json", rate=1)
    project.compare("--orefval-shard=1/2", "--orefval-output=s1", b="doubled").equivalent(1)
    project.orefval("merge", "s1", "s2").expect(2, "INCOMPLETE", "records with other content")


@pytest.mark.parametrize("selection", ["-m unit", "-k test_own", "--orefval-shard=2/2"])
def test_a_passing_test_does_not_hide_that_no_record_was_compared(project, selection):
    project.record("x.json", rate=1)
    project.pytester.makepyfile(test_own=UNIT_TEST)
    project.pytester.makeini(f"[pytest]\nmarkers = unit\naddopts = {selection}")
    project.compare("--junitxml=report.xml", b="doubled").expect(5, None, "1 passed", "Nothing was compared")
    assert project.junit().get("errors") == "1"


def test_last_failed_does_not_pass_on_a_mended_ordinary_test_alone(project):
    project.record("x.json", rate=1)
    project.pytester.makepyfile(test_own="import os\ndef test_own(): assert os.path.exists('mended')")
    project.compare().expect(1, "EQUIVALENT")
    (project.root / "mended").touch()
    project.compare("--lf", b="doubled").expect(5, None, "1 passed", "--lf")


@pytest.mark.parametrize(
    "setting", ["orefval_a = dev\norefval_b = same", "addopts = --orefval-a dev --orefval-b=same"]
)
def test_revisions_in_the_configuration_leave_a_run_of_ordinary_tests_green(project, setting):
    project.pytester.makepyfile(test_own="def test_own(): pass")
    project.pytester.makeini(f"[pytest]\n{setting}")
    project.compare("test_own.py", a=None, b=None).expect(0, None, "Nothing was compared")


def test_a_named_planner_that_judged_nothing_is_no_pass_either(project):
    project.pytester.makepyfile(test_own="def test_own(): pass")
    project.compare("--orefval-planner=reference", "test_own.py", a=None, b=None).expect(5, None, "1 passed")


def test_a_listed_variable_is_an_input_of_kept_answers_and_reuse_is_said_in_the_verdict(project, monkeypatch):
    project.keeps_answers = True
    reads = ALGORITHM.replace("FACTOR = 1", "import os; FACTOR = int(os.getenv('NEW_ISF', 1))")
    project.commit("same", {"oref.py": reads})
    for number in range(5):
        project.record(f"{number}.json", n=number, rate=int(number == 4))
    project.pytester.makeini("[pytest]\norefval_env = CFLAGS NEW_*")
    assert "Reused" not in project.compare().equivalent(5).verdict
    assert "Reused from earlier runs: 8 of 10 answers." in project.compare().equivalent(5).verdict
    monkeypatch.setenv("NEW_ISF", "2")
    project.compare().different(4, 1)
    project.compare("--orefval-env=NEW_ISF=2").refused("a variable's name")


def test_broken_files_that_outnumber_the_records_make_every_verdict_incomplete(project):
    whole = project.record("good.json").read_text()
    others = {"batch.json": f"[{whole}]", "notes.json": "{}", "._good.json": b"\0\5"}
    write_files(project.corpus, {"cut.json": whole[:-9], **others})
    project.compare().equivalent(1, "4 files skipped")
    write_files(project.corpus, {"no-zone.json": whole.replace("timezone", "zone")})
    project.orefval("compare", "dev", "same").expect(2, "INCOMPLETE", "2 broken files and only 1 record")
    project.orefval("diff", "output/dev", "output/same").expect(2, "INCOMPLETE", "2 broken files")
    project.orefval("merge", "output", "--output=merged").expect(2, "INCOMPLETE", "2 broken files")
    project.orefval("run", "--output=tree").expect(2, None, "2 broken files")


def test_a_strict_run_skips_nothing(project):
    project.records(2)
    project.compare("--orefval-strict").equivalent(2)
    write_files(project.corpus, {"batch.json": json.dumps([envelope()])})
    project.compare("--orefval-strict", "--junitxml=report.xml").expect(2, "INCOMPLETE", "A strict run")
    assert project.junit().get("errors") == "1"
    project.orefval("merge", "output", "--output=merged").expect(2, "INCOMPLETE")
    project.orefval("compare", "dev", "same").equivalent(2)
    project.orefval("diff", "output/dev", "output/same", "--strict").expect(2, "INCOMPLETE")
    project.orefval("merge", "output", "--output=merged", "--strict").expect(2, "INCOMPLETE")


def test_an_envelope_edited_to_match_is_no_match(project):
    project.record("x.json", rate=1)
    project.orefval("compare", "dev", "doubled").different(0, 1)
    (project.output / "doubled/x.json").write_bytes((project.output / "dev/x.json").read_bytes())
    project.orefval("diff", "output/dev", "output/doubled").expect(2, "INCOMPLETE", "Changed since")


def test_a_dose_that_both_sides_mask_is_not_called_the_same(project):
    for branch, code in (("dev", ALGORITHM), ("doubled", DOUBLED)):
        project.commit(branch, {"oref.py": code.replace('["id"]', '["id", "rate"]')})
    project.record("x.json", function="determineBasal", rate=1)
    project.record("y.json", BERLIN)
    project.orefval("compare", "dev", "doubled").expect(2, "INCOMPLETE", "a mask hides rate")
    project.orefval("diff", "output/dev", "output/doubled").expect(2, "INCOMPLETE", "a mask hides rate")
    project.compare("-kBerlin", b="doubled").equivalent(1)
    project.orefval("run", "--output=tree").expect(0, None)


def test_an_error_under_the_status_ok_is_no_answer(project):
    for name, error in (("hidden.json", '{"message":"no profile"}'), ("null.json", "null")):
        reply = f"""ok('null,"error":{error}')"""
        project.record(name, A=reply, B=reply)
    project.compare(project.use_puppet()).different(1, 1, 'it has an "error" in place of an output')
    assert list(project.mismatches()) == ["hidden.json"]


def test_a_reply_past_the_limit_of_values_fails_its_record_and_a_long_text_does_not(project):
    project.record("numbers.json", A="ok('[' + '1,' * 200_001 + '1]')", B="ok('[' + '1,' * 200_001 + '1]')")
    project.record("text.json", A="ok(json.dumps('1,' * 300_000))", B="ok(json.dumps('1,' * 300_000))")
    run = project.orefval("compare", "dev", "same", project.use_puppet("--worker"))
    run.different(1, 1, "more than the limit of 200,000 values")


def test_revisions_that_are_empty_or_come_by_override_ini_were_named_too(project):
    project.record("x.json")
    project.pytester.makepyfile(test_own="def test_own(): pass")
    project.compare("-o", "orefval_a=dev", "-o", "orefval_b=same", "test_own.py", a=None, b=None).expect(
        5, None
    )
    project.compare().equivalent(1)
    project.compare(a="", b="").refused("is empty")
    project.orefval("merge", "output", "--output=merged").refused("none from its latest run")
