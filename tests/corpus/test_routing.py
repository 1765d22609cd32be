import json
import os

import pytest

from pytest_orefval.corpus.records import MAX_BYTES
from support.project import BERLIN, CHICAGO, KOLKATA, envelope, write_files


def collected(project, *arguments):
    run = project.compare("--collect-only", "-q", *arguments)
    return [line for line in run.text.splitlines() if line.startswith("orefval::")]


def test_a_record_is_routed_by_its_own_fields_wherever_it_lies(project):
    project.record("mealInput/Europe/Berlin/x.json", CHICAGO, "iob", timezone=KOLKATA)
    project.record(".hidden/a/b/c/LOUD.JSON", BERLIN, "meal")
    project.record("folder.json/y.json", BERLIN, "iob")
    (project.corpus / "notes.txt").write_text("not looked at")
    assert collected(project) == [
        "orefval::America/Chicago::iob[mealInput/Europe/Berlin/x.json]",
        "orefval::Europe/Berlin::meal[.hidden/a/b/c/LOUD.JSON]",
        "orefval::Europe/Berlin::iob[folder.json/y.json]",
    ]


def test_linked_folders_are_followed_once_and_keep_their_real_name(project):
    project.record("real/x.json")
    write_files(project.scratch, {"far/y.json": json.dumps(envelope())})
    (project.corpus / "alias").symlink_to("real")
    (project.corpus / "real/up").symlink_to("..")
    for name in ("far1", "far2"):
        (project.corpus / name).symlink_to(project.scratch / "far")
    assert [nodeid.split("[")[1] for nodeid in collected(project)] == ["far1/y.json]", "real/x.json]"]


def test_files_that_are_no_record_are_named_by_cause_everywhere(project):
    project.records(2)
    project.record("other.json", function="bolus")
    causes = {
        "cut.json": ('{"timezone": "UTC", "func', "not JSON"),
        "batch.json": (json.dumps([envelope()]), "an array, not one record"),
        "number.json": ("7", "not a JSON object"),
        "manifest.json": ('{"tool": {}}', '"timezone" is missing'),
        "half.json": ('{"timezone": "UTC"}', '"function" is missing'),
        "offset.json": ('{"timezone": -6, "function": "iob"}', '"timezone" is not a string'),
    }
    write_files(project.corpus, {name: content for name, (content, _) in causes.items()})
    causes["other.json"] = (None, "unknown function 'bolus'")

    run = project.compare("--junitxml=report.xml").equivalent(2)

    assert "7 files skipped" in run.verdict
    skipped = [case.get("message") for case in project.junit().iter("skipped")]
    assert project.junit().get("skipped") == "7"
    for name, (_, cause) in causes.items():
        assert f"1  {cause}: {name}" in run.text
        assert any(each.startswith(f"1 file skipped, {cause}: {name}") for each in skipped)


def test_a_corpus_without_records_is_an_error_that_says_what_it_holds(project):
    write_files(project.corpus, {"batch.json": json.dumps([envelope()])})
    project.compare().refused("holds no records", "an array, not one record: batch.json")


def test_a_missing_corpus_is_an_error(project):
    project.compare("--orefval-input=nowhere").refused(project.root / "nowhere", "does not exist")


@pytest.mark.parametrize(
    ("name", "make", "phrase"),
    [
        ("gone.json", lambda path: path.symlink_to("nothing"), "dangling link"),
        ("gone-folder", lambda path: path.symlink_to("/no/such/mount"), "dangling link"),
        ("loop", lambda path: path.symlink_to("loop"), "dangling link"),
        ("pipe.json", os.mkfifo, "not a regular file"),
        ("huge.json", lambda path: (path.touch(), os.truncate(path, MAX_BYTES + 1)), "limit of 16 MiB"),
        ("deep.json", lambda path: path.write_text('{"x":' + "[" * 10**6), "limit of 100 levels"),
    ],
)
def test_what_cannot_be_read_stops_the_run_by_name(project, name, make, phrase):
    project.record("good.json")
    make(project.corpus / name)
    project.compare().refused(project.corpus / name, phrase)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
@pytest.mark.parametrize("name", ["locked", "locked/x.json"])
def test_a_folder_or_file_without_permission_stops_the_run_by_name(project, name):
    project.record("locked/x.json")
    (project.corpus / name).chmod(0)
    run = project.compare()
    (project.corpus / name).chmod(0o700)
    run.refused(project.corpus / name, "Permission denied")


def test_a_record_with_a_byte_order_mark_and_crlf_replays_like_a_clean_one(project):
    project.record("clean.json", rate=1.5)
    windows = json.dumps(envelope(rate=1.5), indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    write_files(project.corpus, {"windows.json": windows})
    project.compare(b="doubled").different(0, 2)
    assert [entry["b"]["output"] for entry in project.mismatches().values()] == [{"hour": 6, "rate": 3}] * 2


def test_filters_are_exact_and_the_limit_is_for_each_function_and_zone(project):
    for zone in ("Etc/GMT+1", "Etc/GMT+10"):
        for function in ("iob", "meal", "autosens"):
            project.records(3, zone, function)
    assert collected(
        project,
        *("--orefval-timezone=Etc/GMT+1", "--orefval-limit=2"),
        *("--orefval-function=mealInput", "--orefval-function=iob"),
    ) == [
        f"orefval::Etc/GMT+1::{function}[{function}-gmt+1-{number:02}.json]"
        for function in ("iob", "meal")
        for number in (0, 1)
    ]
    project.compare("--orefval-limit=1").equivalent(6, "subset: 6 of the corpus's 18 records")


def test_a_filter_that_matches_nothing_exits_5_even_beside_passing_tests(project):
    project.record("x.json")
    project.pytester.makepyfile("def test_fine(): pass")
    project.compare("--orefval-timezone=Europe/Berlin").expect(5, None, "The corpus has America/Chicago")


def test_a_function_of_the_users_own_is_replayed_once_it_is_declared(project):
    project.record("x.json", function="bolus")
    project.compare(project.use_puppet(), "--orefval-known-function=bolus").equivalent(1)
