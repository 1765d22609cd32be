"""The ways in: a fresh clone, a wheel, a git URL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_orefval.cli import main
from support.nightscout import as_arrays, export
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
def clone(project, monkeypatch):
    """This project's files as they stand, in a repository of their own."""
    monkeypatch.delenv("PYTEST_ADDOPTS")
    folder = project.scratch / "clone"
    for name in ("pytest_orefval", "fixtures", "tests"):
        shutil.copytree(ROOT / name, folder / name)  # With its bytecode, which git ignores.
    for name in ("conftest.py", "pyproject.toml", "README.md", ".gitignore", "action.yml"):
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
    run = run_pytest(clone, "--collect-only", "-q", "--ignore-glob=tests/*/*").expect(
        0, None, "tests/test_newcomer.py"
    )
    assert "\norefval::" not in run.text
    assert not (clone / ".sample").exists()


def test_a_users_own_corpus_never_meets_the_sample_unasked(clone, project):
    project.record("x.json")
    run_pytest(clone, *HEADLINE, f"--orefval-input={project.corpus}").refused(
        "no branch, tag or commit 'dev'"
    )
    (clone / "fixed_bug_inputs").symlink_to(project.corpus)
    run_pytest(clone, *HEADLINE).refused("no branch, tag or commit 'dev'")


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines()]


@pytest.mark.install
@pytest.mark.oref0
@pytest.mark.xdist_group("oref0")
def test_the_readmes_commands_work_as_typed_and_so_do_a_wheel_and_a_git_url(
    clone, project, monkeypatch, tmp_path_factory
):
    monkeypatch.setenv("HOME", str(REAL_HOME))
    monkeypatch.setenv("PIP_NO_COMPILE", "0")  # That is how pip spells --no-compile.
    monkeypatch.setenv("PYTEST_ADDOPTS", f"--orefval-cache={tmp_path_factory.getbasetemp() / 'oref0-cache'}")
    write_files(clone / "export", as_arrays(export()))
    lines = readme_commands()
    run = finish(start(["bash", "-c", "".join(f'{line}\necho "exit $?"\n' for line in lines)], clone))
    codes = [int("--orefval-a npm:" in line) for line in lines]
    assert list(map(int, re.findall(r"^exit (\d+)$", run.text, re.MULTILINE))) == codes, run
    assert (run.text.count("\nDIFFERENT: "), sum(codes), "11 passed" in run.text) == (1, 1, True)
    assert "loop cycles compared: 1 " in run.text
    assert git(clone, "status", "--short") == ""

    python = clone / ".venv/bin/python"
    subprocess.run(
        [python, "-m", "pip", "-q", "wheel", "--no-deps", "-w", project.scratch, clone], check=True
    )
    for number, package in enumerate((*project.scratch.glob("*.whl"), f"git+{clone.as_uri()}")):
        subprocess.run([python, "-m", "pip", "-q", "install", "--no-deps", "--force", package], check=True)
        check_the_installed_package(python, project.scratch / f"demo{number}")
    assert number == 1


def check_the_installed_package(python, demo):
    subprocess.run([python.with_name("orefval"), "demo", demo], check=True)
    run_pytest(demo, *HEADLINE, "-n0", python=python).equivalent(12, SAMPLE)
    (installed,) = python.parent.parent.glob("lib/*/site-packages/pytest_orefval")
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


def test_the_guide_shows_what_search_finds_in_the_sample(project, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    section = (ROOT / "docs/guides/searching.md").read_text().partition("\n## ")[0]
    lines = "".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL)).splitlines()
    commands = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    run = finish(start(["bash", "-ec", f"orefval demo demo; cd demo; {commands}"], project.scratch))
    shown = [line for line in lines if line not in ("", "...") and not line.startswith("$ ")]
    assert [line for line in shown if line not in run.text] == [], run
    assert (run.code, len(shown)) == (1, 4)
