"""What release 6acee7b wrote, for a toy algorithm on four synthetic records. It must always open, whole."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_orefval import synth
from pytest_orefval.corpus import synth as synth_as_released
from support.project import read_files

SUMMARY = ("accepted: 1   not accepted: 1", "more insulin (1 accepted), largest: +2 U/h", "1 file skipped")


@pytest.fixture(autouse=True)
def released(project):
    shutil.copytree(Path(__file__).with_name("release-6acee7b"), project.root, dirs_exist_ok=True)


def mismatches(file):
    saved = json.loads(re.sub(r'"id":"[^"]*"', '"id":null', file.read_text()))  # Trees have it stripped.
    return saved["mismatches"], saved["accepted"]


def test_trees_and_an_accept_file_give_the_mismatch_file_that_it_gave(project):
    run = project.orefval("diff", "output/dev", "output/topic", "--accept=accept.toml", "--output=new.json")
    run.different(2, 2, *SUMMARY)
    assert mismatches(project.root / "new.json") == mismatches(
        project.output / "mismatches-dev-vs-topic.json"
    )


def test_shards_merge_and_say_what_they_could_not_check(project):
    expected = mismatches(project.output / "mismatches-dev-vs-topic.json")
    run = project.orefval("merge", "shard-1", "shard-2", "--accept=accept.toml", "--junitxml=report.xml")
    run.different(2, 2, *SUMMARY, "did not check their records' content")
    assert mismatches(project.output / "mismatches-dev-vs-topic.json") == expected
    assert project.junit().get("failures") == "1"


@pytest.mark.parametrize("tree", ["output/dev", "stopped/dev"])
def test_a_finished_or_stopped_tree_is_known_as_ours_and_not_resumed_for_other_content(project, tree):
    project.record("x.json")
    project.orefval("run", f"--output={tree}", "--resume").refused("made from other content")
    project.orefval("run", f"--output={tree}").expect(0, None)
    assert sorted(read_files(project.root / tree)) == ["manifest.json", "x.json"]


def test_journeys_and_plans_are_judged(project):
    project.orefval("jetlag", "evaluate", "plans.json", "--journeys=journeys.json", "--output=e.json").expect(
        0, None
    )
    (result,) = json.loads((project.root / "e.json").read_text())["results"]
    assert (result["scenario"], result["measures"]["sleep"]["status"]) == ("T1", "pass")


def test_the_imports_that_its_docs_show_work():
    from pytest_orefval.jetlag.journeys import frozen_journeys, journeys_file, read_journeys
    from pytest_orefval.jetlag.strategies import journeys, variations

    assert all(map(callable, (frozen_journeys, journeys_file, read_journeys, journeys, variations)))
    assert (synth_as_released.make_record, synth_as_released.Scenario) == (synth.make_record, synth.Scenario)
