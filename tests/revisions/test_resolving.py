import pytest

from pytest_orefval.base.settings import file_safe_names
from support.project import ALGORITHM, DOUBLED, git, read_files, write_files


@pytest.fixture(autouse=True)
def a_record_that_tells_the_branches_apart(request):
    if "project" in request.fixturenames:
        request.getfixturevalue("project").record("x.json", rate=1)


def test_a_branch_a_tag_and_a_commit_are_revisions_and_the_header_names_them(project):
    dev, doubled = (git(project.repo, "rev-parse", branch) for branch in ("dev", "doubled"))
    git(project.repo, "tag", "--annotate", "--message=v2", "v2", "doubled")
    for spec in ("doubled", "v2", doubled[:8], ":/on doubled"):
        run = project.compare(b=spec).different(0, 1)
        header = run.text.partition("collected")[0]
        assert f"A  dev  {dev[:12]}" in header
        assert f"B  {spec}  {doubled[:12]}" in header
        assert "warning" not in run.text


def test_the_same_commit_on_both_sides_gets_a_warning(project):
    run = project.compare(b="doubled~1").equivalent(1)
    assert "warning: A and B are the same commit" in run.text.partition("collected")[0]


@pytest.mark.parametrize("options", [(), ("--depth=1", "--no-single-branch"), ("--filter=blob:none",)])
def test_a_branch_that_only_the_remote_has_is_found_in_a_fresh_clone(project, options, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    git(project.repo, "config", "uploadpack.allowFilter", "true")
    git(project.root, "clone", *options, project.repo.as_uri(), "clone")
    project.compare("--orefval-repo=clone", b="doubled").different(0, 1)


def test_a_name_with_two_meanings_is_refused(project):
    git(project.repo, "tag", "doubled", "dev")
    project.compare(b="doubled").refused("ambiguous", "refs/heads/doubled", "refs/tags/doubled")
    for remote, commit in (("origin", "dev"), ("fork", "same")):
        git(project.repo, "update-ref", f"refs/remotes/{remote}/topic", commit)
    project.compare(b="topic").refused("ambiguous", "refs/remotes/fork/topic")


@pytest.mark.parametrize("spec", ["nope", "--all", "^dev", "dev..same", "dev:oref.py"])
def test_what_is_no_commit_is_refused_with_the_branches_there_are(project, spec):
    project.compare(b=spec).refused(f"no branch, tag or commit {spec!r}", "dev, doubled, same")


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [("dir:nowhere", "names no folder"), ("dir:", "names no folder"), ("npm:x", "NAME@VERSION")],
)
def test_a_bad_folder_or_package_is_refused(project, spec, phrase):
    project.compare(b=spec).refused(phrase)


def test_a_plain_folder_inside_a_repository_is_not_taken_for_it(project):
    (project.repo / "inner").mkdir()
    project.compare("--orefval-repo=Trio/inner").refused("is not a git repository")


def test_without_a_trio_folder_the_repository_is_the_one_around_rootdir(project):
    for path in list(project.repo.iterdir()):
        path.rename(project.root / path.name)
    project.repo.rmdir()
    project.compare(b="doubled").different(0, 1)
    assert "output" not in git(project.root, "status", "--short")


def test_a_dirty_checkout_is_neither_used_nor_touched_even_from_a_git_hook(project, monkeypatch):
    write_files(project.repo, {"oref.py": DOUBLED, "staged": "1", "untracked": "2"})
    git(project.repo, "add", "staged")
    before = read_files(project.repo)
    monkeypatch.setenv("GIT_DIR", str(project.repo / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.repo / ".git/index"))
    project.compare("--orefval-build=touch product && git add product", b="doubled").different(0, 1)
    assert read_files(project.repo) == before


def test_neither_a_sparse_checkout_nor_export_ignore_thins_out_a_revision(project):
    files = {
        "oref.py": "from deep.code import *",
        "deep/code.py": DOUBLED,
        ".gitattributes": "deep export-ignore",
    }
    project.commit("deep", files)
    git(project.repo, "sparse-checkout", "set", "elsewhere")
    project.compare(b="deep").different(0, 1, "output.rate")


def test_a_repository_that_lacks_a_file_is_refused(project):
    blob = git(project.repo, "rev-parse", "same:README")
    (project.repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    project.compare().refused("cannot check out", "README")


def test_a_change_inside_a_submodule_is_compared(project):
    library = write_files(project.scratch / "library", {"code.py": ALGORITHM})
    git(library, "init", "--quiet")
    git(library, "add", ".")
    git(library, "commit", "--message=first")
    git(project.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    before = project.commit("dev", {"oref.py": "from library.code import *"})
    write_files(project.repo / "library", {"code.py": DOUBLED})
    git(project.repo / "library", "commit", "--all", "--message=second")
    project.commit("dev", {})
    project.compare(a=before, b="dev").different(0, 1, "output.rate")

    git(project.repo, "submodule", "deinit", "--force", "library")
    project.compare(a=before, b="dev").refused("submodules left empty", "library")


def test_a_folder_is_taken_as_it_stands_each_time(project):
    project.compare(b="dir:Trio").equivalent(1)
    write_files(project.repo, {"oref.py": DOUBLED})
    project.compare(b="dir:Trio").different(0, 1)


def test_an_edit_behind_a_link_out_of_the_folder_is_noticed(project):
    elsewhere = write_files(project.scratch / "elsewhere", {"__init__.py": ALGORITHM})
    (project.root / "work").mkdir()
    (project.root / "work/oref").symlink_to(elsewhere)
    project.compare(b="dir:work").equivalent(1)
    write_files(elsewhere, {"__init__.py": DOUBLED})
    project.compare(b="dir:work").different(0, 1)


def test_a_build_cannot_write_to_the_users_folder_through_a_link_within_it(project):
    (project.repo / "link").symlink_to(project.repo / "oref.py")
    project.compare("--orefval-build=echo '#' >> link", b="dir:Trio").equivalent(1)
    assert (project.repo / "oref.py").read_text() == ALGORITHM


@pytest.mark.parametrize(
    ("specs", "names"),
    [
        (["dev", "perf/oref-swift"], ["dev", "perf-oref-swift"]),
        (["a/b", "a-b"], ["a-b-a", "a-b-b"]),
        (["Dev", "dev"], ["Dev-a", "dev-b"]),
        (["dir:../..", ".."], ["dir", "revision"]),
    ],
)
def test_file_safe_names_never_collide(specs, names):
    assert file_safe_names(specs) == names


def test_long_revisions_get_short_and_distinct_names():
    names = file_safe_names([f"dir:{letter}{'/x' * 300}" for letter in "ab"])
    assert len(set(names)) == 2
    assert max(map(len, names)) < 100


def test_a_committed_absolute_link_into_the_checkout_leads_to_each_revision(project):
    (project.repo / "linked.py").symlink_to(project.repo / "core.py")
    project.commit("dev", {"core.py": ALGORITHM, "oref.py": "exec(open('linked.py').read())"})
    project.commit("changed", {"core.py": DOUBLED})
    project.compare(b="changed").different(0, 1, "output.rate")
