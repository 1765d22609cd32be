"""The ways in: a fresh clone, a wheel, a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_orefval.cli import main
from support.project import REAL_HOME, finish, git, read_files, start, write_files

ROOT = Path(__file__).parent.parent
HEADLINE = (
    "--orefval-a",
    "dev",
    "--orefval-b",
    "perf/oref-swift",
    "-k",
    "America/Chicago",
    "--junitxml=report.xml",
)
SAMPLE = "This is the sample algorithm, not Trio."


@pytest.fixture
def clone(project):
    """This project's files as they stand, in a repository of their own."""
    folder = project.scratch / "clone"
    for name in ("pytest_orefval", "fixtures", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("conftest.py", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Everything")
    return folder


def run_pytest(folder, *arguments, python=sys.executable):
    return finish(start([python, "-P", "-m", "pytest", *arguments], folder))


def test_the_headline_command_works_in_a_fresh_clone_and_leaves_it_clean(clone):
    assert SAMPLE in run_pytest(clone, *HEADLINE).equivalent(12, "12 passed, 144 deselected").verdict
    rounding = (
        "--orefval-a=dev",
        "--orefval-b=fix/rate-rounding",
        "-n0",
        "--orefval-timezone=America/Chicago",
    )
    run_pytest(clone, *rounding).different(11, 1, "output.rate", SAMPLE)
    own_test = "tests/compare/test_exact.py::test_keys_roll_up_list_positions"
    run_pytest(clone, *HEADLINE[:4], "-n0", "orefval::Europe/Berlin", own_test).equivalent(12, "13 passed")
    assert git(clone, "status", "--short") == ""


def test_plain_pytest_in_a_clone_has_no_records_and_makes_no_sample(clone):
    run = run_pytest(clone, "--collect-only", "-q").expect(0, None, "tests/test_newcomer.py")
    assert "\norefval::" not in run.text
    assert not (clone / ".sample").exists()


def test_a_users_own_corpus_never_meets_the_sample_unasked(clone, project):
    project.record("x.json")
    run_pytest(clone, *HEADLINE, f"--orefval-input={project.corpus}").refused(
        "no branch, tag or commit 'dev'"
    )
    (clone / "fixed_bug_inputs").symlink_to(project.corpus)
    run_pytest(clone, *HEADLINE).refused("no branch, tag or commit 'dev'")


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_for_an_installed_user(clone, project, source):
    def pip(*arguments):
        home = {**os.environ, "HOME": str(REAL_HOME)}
        subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True, env=home)

    venv = project.scratch / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    python, package = venv / "bin/python", f"git+{clone.as_uri()}"
    if source == "wheel":
        pip("wheel", "--no-deps", f"--wheel-dir={project.scratch}", clone)
        (package,) = project.scratch.glob("*.whl")
    pip(f"--python={python}", "install", "--no-compile", package)
    shutil.rmtree(clone)

    demo = project.scratch / "demo"
    subprocess.run([venv / "bin/orefval", "demo", demo], check=True)
    run_pytest(demo, *HEADLINE, python=python).equivalent(12, SAMPLE)
    (installed,) = venv.glob("lib/*/site-packages/pytest_orefval")
    planner = ("--orefval-planner=reference", "--orefval-variations=0", "--orefval-html=page.html")
    run_pytest(demo, *planner, "-n0", "-kH01", python=python).expect(0, None, "10 passed")
    assert (installed / "py.typed").exists()
    assert (installed / "workers/node/serve.js").exists()


@pytest.mark.parametrize("command", [["demo"], ["synth", "--output"]])
def test_demo_and_synth_refuse_a_folder_that_is_not_empty(tmp_path, command):
    write_files(tmp_path, {"mine.txt": "precious"})
    result = CliRunner().invoke(main, [*command, str(tmp_path)])
    assert (result.exit_code, read_files(tmp_path)) == (2, {"mine.txt": b"precious"})
    assert "not an empty folder" in result.output


def test_synth_writes_as_many_records_as_asked(tmp_path):
    result = CliRunner().invoke(main, ["synth", f"--output={tmp_path}", "--count=7", "--seed=3"])
    assert (result.exit_code, len(read_files(tmp_path))) == (0, 7)
