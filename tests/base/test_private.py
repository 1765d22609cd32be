"""What is made from records stays out of git, and is the user's alone to read."""

import stat

import pytest

from support.project import git, write_files
from support.searching import DOSES, DOSING, branch, changed, search

MINE = {"out/notes.txt": "mine", ".gitignore": "/Trio\n/fixed_bug_inputs\n.pytest_cache\n"}


@pytest.fixture
def added(project):
    """Makes the project a checkout, and gives what `git add -A` takes there beside the user's own files."""
    git(write_files(project.root, MINE), "init", "--quiet", "--template=")

    def added():
        git(project.root, "add", "--all")
        assert (project.root / ".gitignore").read_text() == MINE[".gitignore"]
        return set(git(project.root, "ls-files").splitlines()) ^ set(MINE)

    return added


def are_private(project, *names):
    return [stat.S_IMODE((project.root / name).stat().st_mode) & 0o077 for name in names] == [0] * len(names)


def test_in_a_folder_of_the_users_only_our_own_files_are_protected(project, added):
    project.record("x.json", rate=1)
    mode = (project.root / "out").stat().st_mode
    reports = ("--orefval-html=a [b]*.html", "--junitxml=report.xml", "--orefval-markdown=comment.md")
    for _ in range(2):
        project.compare("--orefval-output=out", "--orefval-trees", *reports, b="doubled").different(0, 1)
    write_files(project.root, {"a b.html": "mine", "out/later.json": "{}"})
    assert added() == {"comment.md", "a b.html", "out/later.json"}
    saved = (f"out/{kind}-dev-vs-doubled.json" for kind in ("result", "mismatches"))
    assert are_private(project, "a [b]*.html", "report.xml", "out/dev", "out/doubled", *saved)
    assert (project.root / "out").stat().st_mode == mode
    assert (project.root / ".git/info/exclude").read_text().count("report.xml") == 1


def test_every_command_protects_what_it_makes_from_a_record(project, added):
    record = f"--input={project.record('x.json', rate=1)}"
    project.keeps_answers, project.cache = True, project.root / "cache"
    project.orefval("compare", "dev", "doubled").different(0, 1)
    project.orefval("diff", "output/dev", "output/doubled", "--output=diff.json").different(0, 1)
    project.orefval("merge", "output", "--output=out").different(0, 1)
    project.orefval("run", "--rev=dev", "--output=tree").expect(0, None)
    project.orefval("run-one", "--rev=dev", record, "--output=one.json").expect(0, None)
    project.orefval("minimize", "dev", "doubled", record, "--output=small.json").expect(0, None)
    assert {name for name in added() if not name.startswith("cache/") or "/results/" in name} == set()
    assert are_private(project, "output", "diff.json", "tree", "one.json", "small.json", "cache")


@pytest.mark.parametrize("exists", [False, True])
def test_so_does_a_search_which_may_use_its_folder_again_if_it_found_nothing(project, added, exists):
    branch(project, changed("rate += 1"))
    project.commit("same", {"oref.py": DOSING + "# the same"})
    if exists:
        (project.root / "found").mkdir()
    assert search(project, DOSES, "--tries=2", b="same").code == 0
    assert search(project, DOSES, "--tries=2").code == 1
    assert added() == set()
    assert are_private(project, "found/finding-01.json")
