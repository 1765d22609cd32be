"""What every run of ours does in the process that the user started: collect once, then hand out lanes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import counted, printable, printable_lines
from pytest_orefval.session.arguments import Arguments

if TYPE_CHECKING:
    from pytest_orefval.session.distribution import Distribution


class BaseController(ABC):
    def __init__(self) -> None:
        self.error: str | None = None
        self._arguments = Arguments()
        self._distribution: Distribution | None = None
        self._terminal: Any = None
        self._is_running = False

    @abstractmethod
    def _open(self) -> None:
        """Read the options, and set `_arguments`."""

    @abstractmethod
    def _collect(self) -> None:
        """Call `perform_collect`, as xdist would not: what -k, --lf and other plugins leave is the plan."""

    @abstractmethod
    def _get_ready(self) -> None:
        """Do what the selected items need, and give the workers their lanes."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session, self._config = session, session.config
        self._terminal = self._config.pluginmanager.getplugin("terminalreporter")
        self._is_dry_run = self._config.getoption("collectonly") or self._config.getoption("setuponly", False)
        if self._config.pluginmanager.hasplugin("dsession"):
            from pytest_orefval.session.distribution import Distribution  # xdist may be switched off.

            self._distribution = Distribution(session, self._fail)
            self._config.pluginmanager.register(self._distribution, "orefval-distribution")
        with self._failing_cleanly():
            self._open()
        self._config.args = self._arguments.for_pytest

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        if not self.error:
            with self._failing_cleanly():
                self._collect()
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Get ready for pytest's or xdist's loop, or return True to skip it."""
        if self.error:
            return True
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            raise session.Interrupted(f"{counted(session.testsfailed, 'error')} during collection")
        if self._config.option.collectonly or not session.items:
            return True
        with self._failing_cleanly():
            if self._distribution:
                self._distribution.open()
            self._get_ready()
            self._is_running = True
        return True if self.error else None

    def _announce(self, message: str) -> None:
        if self._terminal and self._config.get_verbosity() >= 0:
            self._terminal.write_line(f"orefval: {printable(message)}")
            self._terminal.flush()

    def _fail(self, message: str) -> None:
        """Stop the run with exit code 2. The first error is the cause, and the one to show."""
        self.error = self.error or printable_lines(message)
        if self._distribution:
            self._distribution.stop("orefval stopped the run")
        elif self._is_running:
            self._session.shouldstop = "orefval stopped the run"

    @contextmanager
    def _failing_cleanly(self) -> Iterator[None]:
        try:
            with explaining_os_errors("go on"):
                yield
        except OrefvalError as error:
            self._fail(str(error))
