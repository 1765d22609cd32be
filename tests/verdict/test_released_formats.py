"""What each release wrote must always open, whole.

The files are of stand-in algorithms on a few synthetic records. The pages are cut down to their marks.
"""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from support.project import read_files

SUMMARY = ("accepted: 1   not accepted: 1", "more insulin (1 accepted), largest: +2 U/h", "1 file skipped")


@pytest.fixture(autouse=True)
def released_files(request, project):
    if request.cls:
        shutil.copytree(Path(__file__).with_name(request.cls.FOLDER), project.root, dirs_exist_ok=True)


def mismatches(file):
    saved = json.loads(re.sub(r'"id":"[^"]*"', '"id":null', file.read_text()))  # Trees have it stripped.
    return saved["mismatches"], saved["accepted"]


class EveryRelease:
    @pytest.mark.parametrize("tree", ["output/dev", "stopped/dev"])
    def test_a_finished_or_stopped_tree_is_known_as_ours_and_not_resumed_for_other_content(
        self, project, tree
    ):
        project.record("x.json")
        project.orefval("run", f"--output={tree}", "--resume").refused("made from other content")
        project.orefval("run", f"--output={tree}").expect(0, None)
        assert sorted(read_files(project.root / tree)) == ["manifest.json", "x.json"]


class TestRelease6acee7b(EveryRelease):
    FOLDER = "release-6acee7b"

    def test_trees_and_an_accept_file_give_the_mismatch_file_that_it_gave(self, project):
        run = project.orefval(
            "diff", "output/dev", "output/topic", "--accept=accept.toml", "--output=new.json"
        )
        run.different(2, 2, *SUMMARY)
        assert mismatches(project.root / "new.json") == mismatches(
            project.output / "mismatches-dev-vs-topic.json"
        )

    def test_shards_merge_and_say_what_they_could_not_check(self, project):
        expected = mismatches(project.output / "mismatches-dev-vs-topic.json")
        run = project.orefval("merge", "shard-1", "shard-2", "--accept=accept.toml", "--junitxml=report.xml")
        run.different(2, 2, *SUMMARY, "did not check their records' content")
        assert mismatches(project.output / "mismatches-dev-vs-topic.json") == expected
        assert project.junit().get("failures") == "1"

    def test_journeys_and_plans_are_judged(self, project):
        project.orefval(
            "jetlag", "evaluate", "plans.json", "--journeys=journeys.json", "--output=e.json"
        ).expect(0, None)
        (result,) = json.loads((project.root / "e.json").read_text())["results"]
        assert (result["scenario"], result["measures"]["sleep"]["status"]) == ("T1", "pass")


class TestReleaseA9bea83(EveryRelease):
    FOLDER = "release-a9bea83"
    ACCEPT_RULES = (
        "rule 1: determineBasal output.rate, up by at most 0.05",
        "rule 2: makeProfile output.sens, output.made, by at most 0.01 of A's number or the same instant",
        "rule 3: makeProfile under output.isf, by at most 0.1",
        "rule 4: makeProfile output.old, only in A",
        "rule 5: makeProfile statuses error/ok",
    )
    EVERY_CHECK = (
        "loop cycles compared: 1   identical: 0   differing: 1",
        "accepted: 3   not accepted: 5",
        "invariants broken: A 0   B 1",
        "bolusinsulin is 0 U, expected 6 U",
        "judged on both sides: 8 of 12 items",
        "doubtful records: 1",
        "no pump gives -1 U",
        "4 U/h, where max_basal allows 3.5",
        "not checked by the release that made this result: duration",
        "changed lines: 13   run: 11   not run: 2",
        "not run: oref.py:23",
        "makeProfile output.serial: undeclared nondeterminism",
        "1 file skipped",
        "worst record: far/up.json",
    )

    @pytest.mark.parametrize(
        ("folders", "findings", "tries", "totals"),
        [
            (["output"], 4, 245, ["limits broken: A 1   B 3", "5 of 7 determinations (2 found by search)"]),
            (["shard-1", "shard-2"], 7, 513, ["broken: A 2   B 5", "7 of 9 determinations (4 found by"]),
        ],
    )
    def test_a_whole_run_and_its_shards_keep_the_figures_of_every_check(
        self, project, folders, findings, tries, totals
    ):
        run = project.orefval("merge", *folders, "--output=new", "--accept=accept.toml", "-v")
        run.different(4, 7, *self.EVERY_CHECK, *totals, *self.ACCEPT_RULES)
        run.different(4, 7, f"{findings} findings in {tries} tries", "from same.json, with `max_iob` at 0")
        assert len(list((project.root / "new/found").glob("finding-*.json"))) == findings
        new, old = (project.root / each / "mismatches-dev-vs-topic.json" for each in ("new", "output"))
        for now, then in zip(mismatches(new), mismatches(old), strict=True):
            assert {entry["path"] for entry in now} >= {entry["path"] for entry in then}

    def test_one_shard_is_no_whole_run(self, project):
        project.orefval("merge", "shard-2", "--output=new").expect(2, "INCOMPLETE")

    def test_the_latest_result_in_a_folder_is_the_one_that_counts(self, project):
        run = project.orefval("merge", "reused", "--output=new")
        run.equivalent(3, "dose limits broken: A 1   B 1", "3 of the corpus's 11 records")

    def test_trees_are_compared_under_an_accept_file_with_every_key(self, project):
        run = project.orefval("diff", "output/dev", "output/topic", "--accept=accept.toml", "-v")
        run.different(4, 7, "accepted: 3   not accepted: 4", "1 file skipped", *self.ACCEPT_RULES)
        run.different(4, 7, "The dose changed in 2 of 4 determinations", "worst record: far/up.json")

    def test_rules_are_drafted_from_the_mismatch_file(self, project):
        run = project.orefval("accept", "suggest", "output/mismatches-dev-vs-topic.json").expect(0, None)
        drafts = tomllib.loads(run.stdout.decode())["accept"]
        assert [draft["function"] for draft in drafts] == ["iob"] * 2 + ["makeProfile"] * 6 + ["meal"]
        assert (drafts[-2]["statuses"], drafts[-1]["max_change"]) == (["error", "ok"], 20)

    def test_a_later_run_replaces_the_reports_and_the_output_folder(self, project):
        # Without its extension, a report is known by its content alone.
        for name in ("comment.md", "page.html", "report.xml"):
            (project.root / name).rename(project.root / Path(name).stem)
        reports = ("--markdown=comment", "--html=page", "--junitxml=report")
        project.orefval("merge", "reused", *reports).equivalent(3)
        for name in ("comment", "page", "report"):
            assert "all 3 records match" in (project.root / name).read_text()
        project.record("x.json")
        project.commit("topic", {"README": "other files, same answers"})
        project.orefval("compare", "dev", "topic").equivalent(1)
        assert sorted(read_files(project.output / "topic")) == ["manifest.json", "x.json"]

    def test_plans_have_the_findings_of_their_evaluation_which_serves_as_a_baseline(self, project):
        evaluate = ("jetlag", "evaluate", "jetlag/plans.json", "--journeys=jetlag/journeys.json")
        run = project.orefval(*evaluate, "--baseline=jetlag/evaluation.json", "--fail-on=new")
        run.expect(0, None, "findings: new 0   fixed 0   unchanged 2")
        evaluation = project.root / "jetlag/evaluation.json"
        released = json.loads(evaluation.read_text())["results"]
        run = project.orefval(*evaluate, f"--output={evaluation}", "--html=jetlag/page.html")
        run.expect(1, None, "2 hard findings, 3 accepted events affected")
        results = json.loads(evaluation.read_text())["results"]
        for result in results:
            del result["advice"], result["extraChecks"]["nights"]
        assert results == released


def test_the_imports_that_its_docs_show_work():
    from pytest_orefval.jetlag.journeys import frozen_journeys, journeys_file, read_journeys
    from pytest_orefval.jetlag.strategies import journeys, variations

    assert all(map(callable, (frozen_journeys, journeys_file, read_journeys, journeys, variations)))
