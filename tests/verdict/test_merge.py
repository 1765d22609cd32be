import json

import pytest

from support.project import BERLIN, CHICAGO


@pytest.fixture
def shard(project):
    project.records(4, CHICAGO)
    project.records(3, BERLIN, "meal", rate=1)

    def run(part, *more, **sides):
        return project.compare(f"--orefval-shard={part}", f"--orefval-output=s{part[0]}", *more, **sides)

    return run


def test_shards_split_the_plan_evenly_and_merge_into_the_whole_runs_reports(project, shard):
    whole = project.compare(b="doubled").different(4, 3)
    expected = project.mismatches()
    for part, identical in (("1/3", 2), ("2/3", 1), ("3/3", 1)):
        shard(part, b="doubled").different(identical, 1, f"only shard {part}")
    project.output.joinpath("mismatches-dev-vs-doubled.json").unlink()
    merged = project.orefval("merge", "s3", "s1", "s2", "--junitxml=report.xml").different(4, 3)
    assert (merged.verdict, project.mismatches()) == (whole.verdict, expected)
    assert [project.junit().get(key) for key in ("tests", "failures", "errors")] == ["4", "3", "0"]


def test_a_selection_is_made_before_it_is_split_and_a_shard_may_be_empty(project, shard):
    for part in ("1/4", "2/4", "3/4"):
        shard(part, "-kBerlin").equivalent(1)
    shard("4/4", "-kBerlin").expect(5, None)
    project.orefval("merge", "s4", "s1", "s2", "s3").equivalent(3, "subset: 3 of the corpus's 7")


@pytest.mark.parametrize(
    ("second", "phrase"),
    [
        (None, "missing shards: 2/2"),
        (lambda shard: shard("1/2", "--orefval-output=s2"), "more than once"),
        (lambda shard: shard("2/3"), "s2 had another plan"),
        (lambda shard: shard("2/2", "-kChicago"), "s2 had another plan"),
        (lambda shard: shard("2/2", b="doubled"), "s2 had other revisions"),
        (lambda shard: shard("2/2", "--orefval-build=true"), "s2 had other revisions"),
    ],
)
def test_shards_that_are_not_one_whole_run_are_incomplete(project, shard, second, phrase):
    shard("1/2").equivalent(4)
    folders = ["s1", "s2"] if second and second(shard) else ["s1"]
    project.orefval("merge", *folders, "--junitxml=report.xml").expect(2, "INCOMPLETE", phrase)
    assert project.junit().get("errors") == "1"


@pytest.mark.parametrize(
    ("edit", "phrase"),
    [
        (lambda result: result["outcomes"].pop(), "did not finish"),
        (lambda result: result["sides"][1].update(nondeterministicKeys={"iob": ["rate"]}), "other masks"),
    ],
)
def test_a_shard_that_stopped_or_had_other_masks_makes_it_incomplete(project, shard, edit, phrase):
    shard("1/2")
    shard("2/2")
    file = project.root / "s2/result-dev-vs-same.json"
    result = json.loads(file.read_text())
    edit(result)
    file.write_text(json.dumps(result))
    project.orefval("merge", "s1", "s2").expect(2, "INCOMPLETE", phrase)


def test_bad_use_is_refused(project, shard):
    shard("0/2").refused("I from 1 to N")
    shard("1/1", b="doubled").different(4, 3)
    project.orefval("merge", "s1", "--junitxml=report.xml").different(4, 3)
    project.orefval("merge", "s1", "nowhere", "--junitxml=report.xml").refused("nowhere must hold the saved")
    assert [*project.output.glob("result-*"), *project.root.glob("*.xml")] == []
    project.orefval("merge", "s1", "--output=s1").refused("is an input")
    (project.root / "s1/mismatches-dev-vs-doubled.json").write_text("{}")
    project.orefval("merge", "s1").refused("lacks meal-berlin-00.json")


def test_merged_junit_has_the_times_and_the_failure_texts_of_the_shards(project):
    project.record("1.json", A="time.sleep(0.01); ok(1)")
    project.record("2.json", B="time.sleep(0.01); log('last words'); sys.exit(1)")
    project.compare(project.use_puppet(), "--orefval-output=s1", "--junitxml=report.xml").different(1, 1)
    text = project.junit().find("testcase/failure").text
    project.orefval("merge", "s1", "--junitxml=report.xml").different(1, 1)
    suite = project.junit()
    assert (suite.find("testcase/failure").text, "| last words" in text) == (text, True)
    assert all(float(each.get("time")) > 0 for each in (suite, *suite.iter("testcase")))
