import importlib
import os
import pkgutil
import shutil

import hypothesis
import pytest

import pytest_orefval
from support.browser import browser, tab  # noqa: F401
from support.project import Project, make_repository

# pytester forgets the modules that an in-process run imports. Importing them again is slow, and would give
# two copies of a class.
for module in pkgutil.walk_packages(pytest_orefval.__path__, "pytest_orefval."):
    importlib.import_module(module.name)

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")

PROGRAMS = {"node": "node", "oref0": "npm", "swift": "swiftc", "ssh": "/usr/sbin/sshd", "lfs": "git-lfs"}


def pytest_runtest_setup(item):
    for marker, program in PROGRAMS.items():
        if item.get_closest_marker(marker) and shutil.which(program) is None:
            if os.environ.get("OREFVAL_TESTS_SKIP_NOTHING"):
                pytest.fail(f"{program} is not on PATH")
            pytest.skip(f"{program} is not on PATH")


@pytest.fixture(scope="session", autouse=True)
def _same_on_ci():
    """On CI, pytest repeats whole failures in its summary, and a run would write to the page of the job."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CI", "BUILD_NUMBER", "GITHUB_STEP_SUMMARY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture
def project(pytester, tmp_path, monkeypatch, repository):
    return Project(pytester, tmp_path, monkeypatch, repository)
