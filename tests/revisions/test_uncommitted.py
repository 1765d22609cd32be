"""A branch that is checked out with uncommitted edits to the algorithm is no ground for a pass."""

import pytest

from support.harness import lay_out_harness
from support.project import ALGORITHM, git, write_files

OVERDOSE = ALGORITHM.replace("* FACTOR", "* FACTOR + 30")
FURTHER = """
def meal(payload):
    import importlib, rare
    return importlib.import_module("curves." + payload["curve"]), open("tables/isf.txt"), open("local.cfg")
"""
NO_MATTER = {
    "README": "edited",
    "NOTES.md": "",
    "notes.txt": "",
    "run.txt": "",
    "record.json": "{}",
    "pytest.ini": "",
    ".github/ci.yml": "",
    "tests/test_dose.py": "",
    "conftest.py": "",
}


@pytest.fixture(autouse=True)
def a_record(project):
    project.record("x.json", rate=1)


def incomplete(run, *phrases):
    """The terminal may wrap the sentence."""
    text = " ".join(run.expect(2, "INCOMPLETE").text.split())
    assert all(phrase in text for phrase in ("uncommitted changes that were not run", *phrases)), run


@pytest.mark.parametrize(
    ("a", "b"), [("same", "dev"), ("dev", "same"), ("same", "HEAD"), ("same", "refs/heads/dev")]
)
def test_an_uncommitted_overdose_is_no_pass(project, a, b):
    write_files(project.repo, {"oref.py": OVERDOSE})
    incomplete(project.compare(a=a, b=b), "oref.py", "dir:PATH", git(project.repo, "rev-parse", "dev"))


def test_both_ways_out_work(project):
    write_files(project.repo, {"oref.py": OVERDOSE})
    project.compare(a="same", b=git(project.repo, "rev-parse", "dev")).equivalent(1)
    project.compare(a="dev", b="dir:Trio").different(0, 1)
    write_files(project.repo, {"oref.py": ALGORITHM + "# harmless"})
    project.compare(a="dev", b="dir:Trio").equivalent(1)


@pytest.mark.parametrize("coverage", ["report", "off"])
def test_other_files_and_our_own_outputs_are_no_matter(project, coverage):
    project.commit("dev", {"README": "", "notes.txt": "", "tests/test_dose.py": "old"})
    write_files(project.repo, NO_MATTER)
    corpus = project.corpus.rename(project.repo / "records")
    for name in ("one", "two"):
        outputs = (
            f"--orefval-output=Trio/{name}",
            f"--orefval-html=Trio/{name}.html",
            f"--junitxml=Trio/{name}.xml",
        )
        project.compare(f"--orefval-input={corpus}", f"--orefval-coverage={coverage}", *outputs).equivalent(1)


@pytest.mark.parametrize("coverage", ["report", "off"])
def test_what_is_loaded_late_or_is_new_or_is_data_counts(project, coverage):
    project.commit("dev", {"oref.py": ALGORITHM + FURTHER, "rare.py": "", "tables/isf.txt": "50"})
    write_files(project.repo, {"rare.py": "#", "curves/new.py": "", "tables/isf.txt": "5"})
    incomplete(
        project.compare(f"--orefval-coverage={coverage}"), "rare.py", "curves/new.py", "tables/isf.txt"
    )
    git(project.repo, "stash", "--include-untracked")
    write_files(project.repo, {"local.cfg": ""})
    incomplete(project.compare(f"--orefval-coverage={coverage}"), "not run: a new data file.")


def test_other_source_counts_only_where_we_cannot_tell(project):
    write_files(project.repo, {"plot.py": "", "tools/Chart.swift": ""})
    project.compare().equivalent(1)
    for option in ("--orefval-coverage=off", "--orefval-build=true"):
        incomplete(project.compare(option), "plot.py, tools/Chart.swift")


def test_a_staged_edit_and_a_deletion_count(project):
    write_files(project.repo, {"oref.py": OVERDOSE})
    git(project.repo, "add", "oref.py")
    write_files(project.repo, {"oref.py": ALGORITHM})
    incomplete(project.compare(), "oref.py")
    git(project.repo, "rm", "--force", "oref.py")
    incomplete(project.compare(), "oref.py")


def test_a_branch_in_another_worktree_counts_until_that_is_deleted(project):
    git(project.repo, "worktree", "add", other := project.scratch / "other", "same")
    write_files(other, {"oref.py": OVERDOSE})
    run = project.compare("--orefval-markdown=comment.md")
    incomplete(run, "B (same) is checked out in another worktree")
    assert str(other) not in (project.root / "comment.md").read_text()
    other.rename(project.scratch / "gone")
    project.compare().equivalent(1)


def test_an_edit_inside_a_submodule_counts_but_its_readme_does_not(project):
    library = write_files(project.repo / "library", {"code.py": ALGORITHM})
    git(library, "init", "--quiet")
    git(library, "add", ".")
    git(library, "commit", "--quiet", "--message=Start")
    project.commit("dev", {"oref.py": "from library.code import *"})
    write_files(library, {"README.md": ""})
    project.compare().equivalent(1)
    write_files(library, {"code.py": OVERDOSE})
    incomplete(project.compare(), "library/code.py")
    git(library, "commit", "--quiet", "--all", "--message=Overdose")
    incomplete(project.compare(), "not run: library.")


def test_with_the_validator_source_counts(project):
    lay_out_harness(project.root)
    write_files(project.repo, NO_MATTER)
    project.compare().equivalent(1)
    write_files(project.repo, {"Sources/New.swift": ""})
    incomplete(project.compare(), "Sources/New.swift")


def test_a_script_that_the_build_runs_counts_wherever_it_lies(project):
    project.commit("dev", {".ci/make": ""})
    write_files(project.repo, {".ci/make": "# edited"})
    incomplete(project.compare("--orefval-build=test ! -e .ci/make || sh .ci/make"), ".ci/make")
