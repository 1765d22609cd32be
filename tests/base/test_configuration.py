import pytest

from pytest_orefval.base.configuration import configured
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import read_settings
from support.project import git, write_files

INI = "orefval_build = make all\norefval_env = A B\n"
TOML = 'orefval_build = "make all"\norefval_env = ["A", "B"]\n'


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": f"[pytest]\n{INI}", "tox.ini": "[pytest]\norefval_build = other\n"},
        {"pyproject.toml": f"[tool.pytest.ini_options]\n{TOML}"},
        {"setup.cfg": f"[tool:pytest]\n{INI}", "below/pyproject.toml": "[project]\n"},
        {"tox.ini": f"[pytest]\n{INI}"},
    ],
)
def test_the_command_reads_what_pytest_reads(pytester, monkeypatch, files):
    write_files(pytester.path, {"below/.keep": "", **files})
    monkeypatch.chdir(pytester.path / "below")
    ours, theirs = configured(pytester.path / "below", ["build", "env"]), pytester.parseconfig()
    assert ours.text("build") == theirs.getini("orefval_build") == "make all"
    assert list(ours.names("env")) == theirs.getini("orefval_env")


def test_a_broken_file_is_named(tmp_path):
    write_files(tmp_path, {"pytest.ini": "no section"})
    with pytest.raises(OrefvalError, match=r"cannot read the configuration in .*pytest\.ini"):
        configured(tmp_path, ["build"]).require_values()


def test_the_repository_around_the_current_folder_is_found_though_rootdir_lies_above(tmp_path):
    (repo := tmp_path / "oref0").mkdir()
    git(repo, "init", "--quiet")
    assert read_settings(Options({}, repo, tmp_path), None).project == repo
