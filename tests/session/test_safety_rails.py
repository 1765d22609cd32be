import json
import sys

import pytest

from support.project import BERLIN, CHICAGO, envelope, finish, read_files, start


def test_a_worker_whose_zone_did_not_take_effect_stops_the_run(project):
    project.record("x.json")
    worker = project.use_puppet().replace("=", "=TZ=UTC ", 1)
    project.compare(worker).refused("America/Chicago did not take effect", "[0, 0]", "[-21600, -18000]")


@pytest.mark.parametrize("jobs", ["-n0", "-n1"])
def test_a_zone_that_fails_later_in_the_run_stops_it_too(project, jobs):
    project.records(2, CHICAGO)
    project.records(3, BERLIN, A="note('replayed', 1); ok(1)")
    worker = project.use_puppet().replace("=", "=TZ=America/Chicago ", 1)
    run = project.compare_in_workers(worker, jobs, "--junitxml=report.xml")
    run.expect(2, "INCOMPLETE", "identical: 2")
    assert run.text.count("Europe/Berlin did not take effect") == 1
    assert project.log("replayed") == []
    assert project.junit().get("errors") != "0"


@pytest.mark.parametrize(
    "zone", ["Mars/Phobos", "america/chicago", "GMT-0500", "", "../UTC", "localtime", "a::[\n"]
)
def test_an_unknown_zone_stops_the_run_before_any_work(project, zone):
    project.record("good.json")
    project.record("stray.json", zone)
    project.compare('--orefval-build=echo >> "$SCRATCH/builds"').refused(
        "stray.json has the unknown timezone"
    )
    assert project.log("builds") == []


def test_a_misspelt_zone_gets_a_suggestion(project):
    project.record("stray.json", "america/chicago")
    project.compare().refused("did it mean America/Chicago?")


@pytest.mark.parametrize(
    "narrowing", ["--orefval-timezone=America/Chicago", "--orefval-function=iob", "-kChicago"]
)
def test_an_unknown_zone_that_is_not_selected_holds_nothing_up(project, narrowing):
    project.record("good.json")
    project.record("stray.json", "Mars/Phobos", "meal")
    project.compare(narrowing).equivalent(1)


@pytest.mark.parametrize(
    ("jobs", "change", "phrase"),
    [
        ("-n1", f"write_text({json.dumps(envelope(BERLIN))!r})", "is now iob in Europe/Berlin"),
        ("-n0", f"write_text({json.dumps(envelope(function='meal'))!r})", "is now meal in America/Chicago"),
        ("-n0", "write_text('{')", "is now no record"),
        ("-n0", "unlink()", "No such file"),
    ],
)
def test_a_record_that_changes_after_routing_stops_the_run_even_after_a_mismatch(
    project, jobs, change, phrase
):
    victim = project.record("2.json")
    project.record("1.json", A=f"Path({str(victim)!r}).{change}; ok(2)")
    project.record("3.json")
    project.compare_in_workers(project.use_puppet(), jobs).expect(
        2, "DIFFERENT", victim, phrase, "compared: 1 "
    )


def test_a_worker_cannot_change_its_masks_in_another_zone(project):
    project.record("1.json", CHICAGO, A="""Path('declare.json').write_text('{"iob":["rate"]}'); ok(1)""")
    project.record("2.json", BERLIN)
    project.compare(project.use_puppet()).expect(2, "INCOMPLETE", "must declare the same ones")


def mark_all(project, marker):
    project.pytester.makeconftest(
        f"import pytest\ndef pytest_collection_modifyitems(items): items[0].add_marker(pytest.mark.{marker})"
    )


def test_a_record_that_a_plugin_skips_makes_the_run_incomplete(project):
    project.records(2)
    mark_all(project, "skip")
    project.compare("--junitxml=report.xml").expect(2, "INCOMPLETE", "No result for 1 of 2")
    assert "INCOMPLETE" in project.junit().find("testcase/error").get("message")


def test_xfail_cannot_hide_a_mismatch(project):
    project.record("x.json", rate=1)
    mark_all(project, "xfail")
    project.compare("--junitxml=report.xml", b="doubled").different(0, 1)
    assert project.junit().get("errors") == "1"


@pytest.mark.parametrize(
    "option",
    [
        "--junitxml=fixed_bug_inputs/report.xml",
        "--orefval-output=fixed_bug_inputs/out",
        "--orefval-output=linked/out",
        "--orefval-cache=fixed_bug_inputs/cache",
    ],
)
def test_nothing_is_written_into_the_corpus(project, option):
    project.record("x.json")
    (project.corpus / "more").symlink_to(project.pytester.mkdir("linked"))
    before = read_files(project.corpus)
    project.compare(option).refused("lies in the corpus")
    assert read_files(project.corpus) == before
    assert not any((project.root / "linked").iterdir())


def test_a_junit_file_never_overwrites_a_record_when_something_else_is_wrong_too(project):
    before = project.record("x.json").read_text()
    project.compare("--junitxml=fixed_bug_inputs/x.json", "--orefval-limit=0").refused()
    assert (project.corpus / "x.json").read_text() == before


def test_a_basetemp_that_holds_the_corpus_is_refused_before_it_is_emptied(project):
    project.record("x.json")
    corpus = project.corpus.rename(project.pytester.mkdir("temp") / "corpus")
    arguments = project.arguments(f"--orefval-input={corpus}", "--basetemp=temp", "-n1")
    finish(start([sys.executable, "-m", "pytest", *arguments], project.root)).refused("--basetemp")
    assert (corpus / "x.json").exists()
