"""What was built or answered in one environment is not reused in another."""

import re
from pathlib import Path

import pytest

from pytest_orefval.base.environment import IGNORED_VARIABLES
from support.project import ALGORITHM, read_files

READS = ALGORITHM.replace("FACTOR = 1", "import os; FACTOR = int(os.getenv('F', 1))")
BUILT = ALGORITHM.replace("FACTOR = 1", "FACTOR = int(open('factor').read())")
BUILD = "test ! -e make.sh || sh make.sh"


@pytest.fixture(autouse=True)
def only_the_record_that_is_never_checked_tells(project):
    project.keeps_answers = True
    project.record("1.json")
    project.record("2.json", rate=1)


def test_a_variable_that_b_reads_costs_the_kept_answers_until_it_is_set_back(project, monkeypatch):
    project.commit("same", {"oref.py": READS})
    project.compare().equivalent(2)
    monkeypatch.setenv("F", "2")
    project.compare().different(1, 1, "answers of B (same) are from another environment (F changed)")
    monkeypatch.delenv("F")
    assert "another environment" not in project.compare().equivalent(2, "reused: 2").text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("F", [f"--orefval-build={BUILD}"]),
        ("GITHUB_F", [f"--orefval-build={BUILD}", "--orefval-env=GITHUB_*"]),
        ("GITHUB_F", ["--orefval-build=echo ${GITHUB_F:-1} > factor"]),
    ],
    ids=["any", "ignored but listed", "ignored but named"],
)
def test_a_variable_that_the_build_reads_costs_the_build(project, monkeypatch, name, options):
    project.commit("same", {"oref.py": BUILT, "make.sh": f"echo ${{{name}:-1}} > factor"})
    project.compare(*options).equivalent(2)
    monkeypatch.setenv(name, "2")
    project.compare(*options).different(
        1, 1, f"build of same was made in another environment ({name} changed)"
    )
    assert len(list(project.cache.glob("builds/*/root"))) == 2


def test_a_new_shell_a_new_job_and_our_other_doors_share_builds_and_answers(project, monkeypatch):
    project.compare_in_workers("-n1", "--orefval-build=true").equivalent(2)
    for name in ("GITHUB_RUN_ID", "RUNNER_TEMP", "SHLVL", "TERM_SESSION_ID", "OLDPWD", "_"):
        monkeypatch.setenv(name, "7")
    run = project.orefval("compare", "dev", "same", "--build=true", "--output=more")
    assert "building" not in run.equivalent(2, "reused: 2").text


def test_resume_refuses_another_environment_and_no_file_holds_a_value(project, monkeypatch):
    project.commit("same", {"oref.py": READS})
    monkeypatch.setenv("A_SECRET", "hunter2")
    compare = ("compare", "dev", "same", "--resume")
    project.orefval(*compare).equivalent(2)
    assert not any(b"A_SECRET" in each for each in read_files(project.output).values())
    assert not any(b"hunter2" in each for each in read_files(project.cache).values())
    monkeypatch.setenv("F", "2")
    project.orefval(*compare).refused("cannot resume", "another environment (F changed)")
    project.orefval("cache", "clear")
    project.orefval(*compare).different(1, 1, "does not know the environment")


def test_two_caches_give_one_environment_different_hashes(project):
    for cache in ("one", "two"):
        project.compare(f"--orefval-cache={project.scratch / cache}").equivalent(2)
    one, two = (read_files(project.scratch / cache / "environments") for cache in ("one", "two"))
    assert one.keys() & two.keys() <= {".gitignore", "salt", "salt.lock"}


def test_shards_from_different_environments_still_merge(project, monkeypatch):
    for number in "12":
        monkeypatch.setenv("MATRIX_JOB", number)
        project.compare(f"--orefval-shard={number}/2", f"--orefval-output=s{number}", "--orefval-build=true")
    project.orefval("merge", "s1", "s2", "--output=merged").equivalent(2)


def test_the_guide_lists_the_ignored_variables():
    guide = (Path(__file__).parents[2] / "docs/guides/revisions.md").read_text()
    table = guide.partition("| set by | ignored variables |")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"`(.+?)`", table)) == sorted(IGNORED_VARIABLES)
