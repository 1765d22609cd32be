import pytest

from support.project import BERLIN, write_files

BERLIN_MEAL = "orefval::Europe/Berlin::meal[b/3.json]"


@pytest.fixture(autouse=True)
def four_records_and_a_test(project):
    project.record("a/1.json")
    project.record("a/2.json", rate=1)
    project.record("b/3.json", BERLIN, "meal", rate=1)
    project.record("b/4.json", BERLIN)
    project.pytester.makepyfile(test_own="def test_own(): pass")


@pytest.mark.parametrize(
    ("arguments", "records", "passed"),
    [
        ((), 4, 5),
        ((".",), 4, 5),
        (("-k", "America/Chicago"), 2, 2),
        (("-k", "Berlin and meal"), 1, 1),
        ((BERLIN_MEAL,), 1, 1),
        ((BERLIN_MEAL, "orefval::Europe/Berlin"), 2, 2),
        (("orefval::Europe/Berlin::iob", "test_own.py"), 1, 2),
        (("orefval",), 4, 4),
        (("fixed_bug_inputs",), 4, 4),
        (("fixed_bug_inputs/a", "fixed_bug_inputs/b/4.json"), 3, 3),
        (("--deselect", "orefval::Europe/Berlin"), 2, 3),
        (("--deselect", BERLIN_MEAL), 3, 4),
    ],
)
def test_pytests_own_ways_to_select_make_the_plan(project, arguments, records, passed):
    run = project.compare(*arguments).equivalent(records, f" {passed} passed")
    assert ("subset" in run.verdict) == (records < 4)


def test_selection_reaches_the_workers(project):
    project.compare_in_workers(BERLIN_MEAL, "test_own.py", b="doubled").different(0, 1, "1 failed, 1 passed")


def test_an_id_printed_in_a_subfolder_selects_its_record_there(project, monkeypatch):
    project.pytester.makeini("[pytest]")
    monkeypatch.chdir(project.pytester.mkdir("sub"))
    project.compare("orefval", b="doubled").different(2, 2, f"FAILED ../{BERLIN_MEAL}")
    project.compare(f"../{BERLIN_MEAL}", b="doubled").different(0, 1)


def test_an_id_that_matches_nothing_is_a_usage_error(project):
    project.compare("orefval::Europe/Berl").expect(4, None, "not found", "orefval::Europe/Berl")
    write_files(project.corpus, {"cut.json": "{"})
    project.compare("fixed_bug_inputs/cut.json").expect(4, None, "cut.json (skipped: not JSON)")


def test_a_selection_that_matches_nothing_exits_5_and_is_red_in_junit(project):
    project.compare_in_workers("-k", "Mars", "--junitxml=report.xml").expect(5, None, "Nothing was compared")
    assert project.junit().get("errors") == "1"


def test_naming_only_ordinary_tests_compares_nothing_and_says_so(project):
    project.compare_in_workers("test_own.py").expect(5, None, "1 passed", "Nothing was compared")


def test_last_failed_reruns_failed_records_and_tests_alike(project):
    project.pytester.makepyfile(test_red="def test_red(): assert False")
    project.compare_in_workers(b="doubled").different(2, 2, "3 failed, 3 passed")
    project.compare_in_workers("--lf", b="doubled").different(0, 2, "3 failed")


@pytest.mark.parametrize("jobs", ["-n0", "-n1"])
def test_stopping_at_the_first_mismatch_exits_1_and_starts_no_other_zone(project, jobs):
    project.compare_in_workers("-x", jobs, b="doubled").different(1, 1, "No result for 2 of 4")


def test_a_failing_ordinary_test_fails_the_run_but_not_the_verdict(project):
    project.pytester.makepyfile(test_red="def test_red(): assert False")
    project.compare().expect(1, "EQUIVALENT")
    project.compare("-x").expect(2, "INCOMPLETE")


def test_a_test_file_that_cannot_be_collected_stops_the_run(project):
    project.pytester.makepyfile(test_broken="import not_there")
    run = project.compare_in_workers()
    assert (run.code, run.verdict.split(":")[0]) == (2, "INCOMPLETE")


def test_collect_only_lists_the_items_and_gives_no_verdict(project):
    project.compare_in_workers("--collect-only", "-q").expect(0, None, BERLIN_MEAL, "5 tests collected")
    assert not project.output.exists()


def test_our_folders_are_not_searched_for_tests(project):
    for folder in (project.corpus, project.repo, project.output, project.root / "work"):
        write_files(folder, {"conftest.py": "raise SystemError", "test_theirs.py": "raise SystemError"})
    write_files(project.root / "work", {"oref.py": (project.repo / "oref.py").read_text()})
    project.compare_in_workers(b="dir:work").equivalent(4, " 5 passed")


def test_a_harness_is_not_searched_for_tests_even_from_within(project):
    project.compare("--orefval-harness=.").equivalent(4, " 4 passed")
