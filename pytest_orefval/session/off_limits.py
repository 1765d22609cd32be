"""Folders that pytest must not search for tests."""

import os
from collections.abc import Iterable
from pathlib import Path

import pytest

from pytest_orefval.base.settings import Settings


def folders_off_limits(settings: Settings) -> list[bytes]:
    """The corpus is huge, and a revision's own tests are not ours to run."""
    return [os.fsencode(os.path.realpath(folder)) for folder in settings.folders]


class OffLimits:
    def __init__(self, config: pytest.Config, folders: Iterable[bytes]) -> None:
        self._folders = set(folders)
        config.pluginmanager.register(self, "orefval-off-limits")

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return os.fsencode(os.path.realpath(collection_path)) in self._folders or None
