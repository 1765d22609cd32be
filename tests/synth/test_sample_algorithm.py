"""The embedded sample: its repository, its corpus, and how its branches differ."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.synth import ZONES, sample

BRANCHES = ["dev", "feature/eating-soon", "fix/rate-rounding", "perf/oref-swift"]

REPLAY = """
import json, pathlib, sys, oref
for path in sys.argv[1:]:
    record = json.loads(pathlib.Path(path).read_bytes())
    function = record["function"]
    output = getattr(oref, function)(record[function + "Input"])
    for key in oref.NONDETERMINISTIC_KEYS.get(function, []):
        del output[key]
    print(json.dumps(output, allow_nan=False))
"""


def git(repo: Path, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.check_output(["git", *arguments], cwd=repo, env=env, text=True)


def python(tree: Path, zone: str, code: str, *paths: Path) -> list[str]:
    # -S: the sample needs only the standard library.
    command = [sys.executable, "-S", "-c", code, *map(str, paths)]
    return subprocess.check_output(command, cwd=tree, env={**os.environ, "TZ": zone}, text=True).splitlines()


def replay(tree: Path, zone: str, paths: list[Path]) -> dict[Path, str]:
    return dict(zip(paths, python(tree, zone, REPLAY, *paths), strict=True))


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("demo")
    sample.lay_out(folder)
    return folder


@pytest.fixture(scope="module")
def trees(demo: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    found = {branch: tmp_path_factory.mktemp("tree") for branch in BRANCHES}
    for branch, tree in found.items():
        git(demo, "clone", "--quiet", "--branch", branch, "Trio", str(tree))
    return found


@pytest.fixture(scope="module")
def outputs(demo: Path, trees: dict[str, Path]) -> dict[str, dict[Path, str]]:
    """By branch. Outside two zones only the determinations, which are quick."""
    found: dict[str, dict[Path, str]] = {branch: {} for branch in BRANCHES}
    for zone in ZONES:
        function = "*" if zone in ("America/Chicago", "Pacific/Chatham") else "determineBasal"
        paths = sorted(demo.glob(f"fixed_bug_inputs/{function}Input/{zone}/*.json"))
        for branch, tree in trees.items():
            found[branch] |= replay(tree, zone, paths)
    return found


@pytest.fixture
def own_fixtures(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A copy of the sample's files to change, with no corpus to wait for."""
    copy = tmp_path / "fixtures"
    shutil.copytree(sample._SAMPLE, copy)
    monkeypatch.setattr(sample, "_SAMPLE", copy)
    monkeypatch.setattr(sample, "_RECORDS_A_ZONE", {})
    return copy


def test_the_repository_has_its_branches_and_dev_checked_out(demo: Path) -> None:
    assert git(demo / "Trio", "branch", "--format=%(refname:short)").split() == BRANCHES
    assert git(demo / "Trio", "status", "--porcelain", "--branch") == "## dev\n"
    assert set(git(demo / "Trio", "log", "--all", "--format=%an").splitlines()) == {"pytest-orefval sample"}


def test_every_branch_says_that_it_is_a_sample(trees: dict[str, Path]) -> None:
    for tree in trees.values():
        assert (tree / ".orefval-sample").is_file()
        assert "Not for dosing" in (tree / "README.md").read_text()


def test_every_zone_has_every_function(demo: Path) -> None:
    records = [json.loads(path.read_bytes()) for path in (demo / "fixed_bug_inputs").rglob("*.json")]
    found = {(record["timezone"], record["function"]) for record in records}
    assert found == {(zone, function) for zone in ZONES for function in OREF_FUNCTIONS}


def test_the_refactor_is_other_code_with_the_same_results(
    demo: Path, outputs: dict[str, dict[Path, str]]
) -> None:
    changed = git(demo / "Trio", "diff", "--name-only", "dev", "perf/oref-swift").split()
    assert changed == ["oref/curve.py", "oref/schedule.py"]
    assert outputs["perf/oref-swift"] == outputs["dev"]


def test_the_fix_lowers_a_few_rates_by_one_step(outputs: dict[str, dict[Path, str]]) -> None:
    before, after = outputs["dev"], outputs["fix/rate-rounding"]
    changed = [path for path in before if before[path] != after[path]]
    assert 3 <= len(changed) <= 12
    assert any(path.parent.name == "Chicago" for path in changed)
    for path in changed:
        assert "determineBasalInput" in path.parts
        assert json.loads(before[path])["rate"] - json.loads(after[path])["rate"] == pytest.approx(0.05)


def test_determinations_vary(outputs: dict[str, dict[Path, str]]) -> None:
    made: list[Any] = [json.loads(o) for p, o in outputs["dev"].items() if "determineBasalInput" in p.parts]
    rates = {determination.get("rate") for determination in made}
    assert {None, 0} < rates
    assert any("units" in determination for determination in made)


def test_each_determination_has_a_fresh_id(demo: Path, trees: dict[str, Path]) -> None:
    code = """
import json, sys, oref
payload = json.load(open(sys.argv[1]))["determineBasalInput"]
for _ in range(2):
    print(oref.determineBasal(payload)["id"])
"""
    path = min(demo.glob("fixed_bug_inputs/determineBasalInput/Europe/Berlin/*.json"))
    assert len(set(python(trees["dev"], "Europe/Berlin", code, path))) == 2


def test_the_wrong_zone_changes_the_results_of_every_function(
    demo: Path, trees: dict[str, Path], outputs: dict[str, dict[Path, str]]
) -> None:
    paths = sorted(demo.glob("fixed_bug_inputs/*/America/Chicago/*.json"))
    wrong = replay(trees["dev"], "Asia/Kolkata", paths)
    changed = {path.parents[2].name for path in paths if wrong[path] != outputs["dev"][path]}
    assert changed == {f"{function}Input" for function in OREF_FUNCTIONS}


def test_the_commits_are_the_same_whatever_the_users_git_set_up(
    demo: Path, own_fixtures: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    home = tmp_path / "home"
    (home / "git").mkdir(parents=True)
    (home / "git/ignore").write_text("*.py\n.orefval-sample\n")
    (home / "git/attributes").write_text("* text eol=crlf\n")
    for hook in ("pre-commit", "reference-transaction"):
        (home / hook).write_text("#!/bin/sh\nexit 1\n")
        (home / hook).chmod(0o755)
    (home / ".gitconfig").write_text(
        "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n[init]\ndefaultBranch = trunk\n"
        f'[core]\nautocrlf = true\nhooksPath = "{home}"\n'
    )
    theirs = tmp_path / "theirs"
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("XDG_CONFIG_HOME", str(home))
        patch.setenv("GIT_DIR", str(theirs))
        patch.setenv("GIT_INDEX_FILE", str(theirs))
        sample.lay_out(tmp_path / "demo")
    repo = tmp_path / "demo/Trio"
    assert git(repo, "show-ref", "--head") == git(demo / "Trio", "show-ref", "--head")
    assert (repo / "oref/pump.py").read_bytes() == (own_fixtures / "dev/oref/pump.py").read_bytes()
    assert not theirs.exists()


def test_bytecode_is_neither_committed_nor_fingerprinted(own_fixtures: Path, tmp_path: Path) -> None:
    before = sample.fingerprint()
    (own_fixtures / "dev/oref/__pycache__").mkdir(exist_ok=True)
    (own_fixtures / "dev/oref/__pycache__/stale.pyc").write_bytes(b"\0")
    sample.lay_out(tmp_path / "demo")
    assert "__pycache__" not in git(tmp_path / "demo/Trio", "ls-files")
    assert sample.fingerprint() == before


def test_the_fingerprint_follows_the_sample_and_the_generator(
    own_fixtures: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    generator = tmp_path / "synth/__init__.py"
    simulator = tmp_path / "simulation/day.py"
    generator.parent.mkdir()
    simulator.parent.mkdir()
    monkeypatch.setattr("pytest_orefval.synth.__file__", str(generator))
    seen = {sample.fingerprint()}
    for path in (own_fixtures / "fix/rate-rounding/oref/pump.py", generator, simulator):
        path.write_text("# changed\n")
        seen.add(sample.fingerprint())
    assert len(seen) == 4


def test_a_missing_git_is_named_before_anything_is_written(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OrefvalError, match="Install git"):
        sample.lay_out(tmp_path / "demo")
    assert not (tmp_path / "demo").exists()


def test_a_folder_with_files_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "mine").touch()
    with pytest.raises(OrefvalError, match="not an empty folder"):
        sample.lay_out(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
