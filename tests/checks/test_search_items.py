import json

import pytest

from pytest_orefval.synth import make_record
from support.project import CHICAGO, read_files, write_files
from support.screen import rerun
from support.searching import DOSING, branch, changed, findings

SEARCH = ("--orefval-search=0.1", "--junitxml=report.xml")
DOSES = "--orefval-function=determineBasal"
# A change that the first few tries are sure to meet.
AT_NIGHT = changed(
    'if profile["carb_ratio"] != 12.345 and len(payload["pumpHistory"]) < 100:', "    rate = 3"
)


@pytest.fixture(autouse=True)
def corpus(project):
    for seed in (1, 2):
        users = make_record("determineBasal", CHICAGO, seed) | {"id": "a record of the user's"}
        write_files(project.corpus, {f"{seed}.json": json.dumps(users)})


def search_cases(project):
    cases = project.junit().iter("testcase")
    return {
        case.get("name"): [part.tag for part in case]
        for case in cases
        if case.get("classname").endswith("search")
    }


def test_a_finding_makes_a_matching_corpus_different_in_every_report(project):
    branch(project, AT_NIGHT)
    reports = ("--orefval-markdown=comment.md", "--orefval-html=page.html")
    run = project.compare_in_workers("-n2", *SEARCH, *reports, b="topic")
    run.different(2, 0, "::search::determineBasal", "output/found/finding-01.json", "1 failed, 6 passed")
    assert search_cases(project) == {
        "determineBasal": ["failure"],
        **{name: [] for name in ("autosens", "iob", "makeProfile", "meal")},
    }
    markdown = (project.root / "comment.md").read_text()
    assert markdown.startswith("## DIFFERENT")
    assert "with changes to " in markdown
    assert "only the newest" not in markdown, "an edit of a user's record is named, and not worded"
    assert " U over 30 min" not in markdown
    assert "only the newest pump events" in (project.root / "page.html").read_text()
    count = len(findings(project.output / "found"))
    project.compare("--orefval-input=output/found", b="topic").different(0, count)
    rerun(project, run).different(0, 1, "[finding-01.json]")


def test_the_next_search_replaces_findings_but_never_a_file_of_the_users(project):
    branch(project, AT_NIGHT)
    project.compare(*SEARCH, DOSES, b="topic").different(2, 0)
    write_files(project.output, {"found/notes.txt": "mine"})
    before = read_files(project.output / "found")
    project.compare(*SEARCH, DOSES, b="dev").refused("holds notes.txt")
    assert read_files(project.output / "found") == before
    (project.output / "found/notes.txt").unlink()
    project.compare(*SEARCH, DOSES, "--orefval-dose-limits=off", b="dev").equivalent(
        2, "Search: no difference in"
    )
    assert not findings(project.output / "found")


def test_merge_keeps_the_findings_of_each_shard(project):
    branch(project, AT_NIGHT)
    for shard in "12":
        project.compare(*SEARCH, DOSES, f"--orefval-shard={shard}/2", f"--orefval-output={shard}", b="topic")
    project.orefval("merge", "1", "2", "--junitxml=report.xml").different(
        2, 0, "output/found/finding-02.json"
    )
    assert search_cases(project) == {"determineBasal": ["failure"]}
    of_shards = [each for shard in "12" for each in findings(project.root / shard / "found")]
    assert sorted(map(json.dumps, findings(project.output / "found"))) == sorted(map(json.dumps, of_shards))


def test_a_search_item_alone_gives_the_searchs_own_verdict(project):
    branch(project, AT_NIGHT)
    project.compare(*SEARCH, "orefval::search::determineBasal", b="topic").expect(
        1, "DIFFERENT", "1 failed in"
    )
    project.compare(*SEARCH, "orefval::search::makeProfile", b="topic").expect(
        0, None, "NOTHING FOUND", "1 passed in"
    )


def test_a_search_that_compared_nothing_is_no_pass(project):
    project.commit("dev", {"oref.py": DOSING.replace("def meal", "def no_meal")})
    project.compare(*SEARCH, DOSES, "--orefval-function=meal", b="dev").expect(
        2, "INCOMPLETE", "No try of meal"
    )
    assert search_cases(project)["meal"] == ["skipped"]
