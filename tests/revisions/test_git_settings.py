"""Whatever git is set to do, a revision is what was committed, or the run says why it is not."""

import os
import shutil
import subprocess

import pytest

from support.project import ALGORITHM, git, write_files

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 1\n"


@pytest.fixture(autouse=True)
def a_record(project):
    project.record("x.json", rate=1)


@pytest.fixture
def configure(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file := project.scratch / "gitconfig"))
    return lambda *words: git(project.repo, "config", "--file", file, *words)


def pin(project, branch, commit, **files):
    git(project.repo, "checkout", "--quiet", "-B", branch, "dev")
    git(write_files(project.repo, files), "add", "--all")
    git(project.repo, "update-index", "--add", "--cacheinfo", f"160000,{commit * 40},library")
    git(project.repo, "commit", "--quiet", "--message=Pin the library")
    git(project.repo, "checkout", "--quiet", "dev")


def test_revisions_whose_code_differs_only_in_a_missing_submodule_are_refused(project):
    pin(project, "old", "1")
    pin(project, "new", "2", README="The library is newer.")
    project.compare(a="old", b="new").refused("differs only in submodules", "library", "git submodule update")
    project.compare("--orefval-build=touch library/fetched", a="old", b="new").equivalent(1)
    pin(project, "more", "2", **{"oref.py": ALGORITHM + "# tidied"})
    assert "not fetched: 1 submodule" in project.compare(a="old", b="more").equivalent(1).verdict
    project.compare("--orefval-strict", a="old", b="more").expect(2, "INCOMPLETE")


def test_revisions_that_differ_only_in_a_pointer_to_lfs_are_refused(project):
    for branch, digit in (("old", "1"), ("new", "2")):
        project.commit(branch, {"weights.bin": POINTER.format(digit * 64)})
    project.compare(a="old", b="new").refused("LFS files that were not fetched: weights.bin")


@pytest.mark.lfs
def test_lfs_files_are_filled_in_although_the_user_skips_them(project, monkeypatch):
    git(project.repo, "lfs", "install", "--local", "--skip-repo", "--skip-smudge")
    project.commit("dev", {".gitattributes": "*.bin filter=lfs -text", "weights.bin": "1"})
    git(project.repo, "config", "lfs.fetchexclude", "*.bin")
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    project.compare("--orefval-build=test `cat weights.bin` = 1", b="dev").equivalent(1)


def test_line_endings_links_and_attributes_are_as_committed(project, configure):
    (project.repo / "link").symlink_to("data")
    project.commit("dev", {".gitattributes": "data text", "data": "1\n", "id": "$Id$"})
    git(project.repo, "config", "core.symlinks", "false")
    configure("core.eol", "crlf")
    configure("core.attributesFile", write_files(project.scratch, {"attributes": "* ident"}) / "attributes")
    build = "--orefval-build=test -L link && test `cat data id | wc -c` -eq 6"
    project.compare(build, b="dev").equivalent(1)


def test_the_copy_has_a_head_where_new_repositories_get_a_reftable(project, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    git(project.scratch, "init", "--quiet", "probe")
    if not (project.scratch / "probe/.git/reftable").exists():
        # Before 2.45, git knows none. It is then enough that ours is not asked for one.
        wrapper = (
            f'#!/bin/sh\n[ "$1$GIT_DEFAULT_REF_FORMAT" != initreftable ] && exec {shutil.which("git")} "$@"'
        )
        write_files(project.scratch, {"bin/git": wrapper})
        monkeypatch.setenv("PATH", f"{project.scratch / 'bin'}{os.pathsep}{os.environ['PATH']}")
    project.compare("--orefval-build=git rev-parse --verify HEAD").equivalent(1)


def test_inside_trios_own_checkout_the_tracked_folder_is_not_the_repository(project, monkeypatch):
    project.commit("dev", {"Trio/Sources/App.swift": ""})
    monkeypatch.chdir(project.repo)
    project.orefval("compare", "dev", "doubled", f"--input={project.corpus}").different(0, 1)


def test_an_empty_trio_folder_does_not_make_the_repository_around_it_stand_in(project):
    project.repo.joinpath(".git").rename(project.root / ".git")
    project.compare().refused("is not a git repository")


def test_a_repository_that_git_does_not_trust_is_refused_in_gits_own_words(project, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert subprocess.run(["git", "status"], cwd=project.repo, capture_output=True).returncode
    monkeypatch.chdir(project.repo)
    project.orefval("compare", "dev", "same", f"--input={project.corpus}").refused("safe.directory")
