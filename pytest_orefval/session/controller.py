"""In the process that the user started, every run collects once, hands out lanes, and concludes."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import RefusedOutputError
from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted, printable, printable_lines
from pytest_orefval.report.junit import JUnit
from pytest_orefval.session.applicable import require_applicable, set_aside
from pytest_orefval.session.arguments import Arguments, OffLimits, folders_off_limits
from pytest_orefval.session.at_scale import listing_few_failures
from pytest_orefval.session.junit import JUnitOfItems
from pytest_orefval.session.startup import (
    claim,
    option_names,
    options_of,
    typed_options,
    was_asked_on_the_command_line,
)

if TYPE_CHECKING:
    from pytest_orefval.session.distribution import Distribution

_DRY_RUNS = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")


class Line(NamedTuple):
    text: str
    colour: Literal["green", "red", "yellow"] | None = None


class Controller(ABC):
    _ITEM = "record"

    def __init__(self) -> None:
        self.error: str | None = None
        self._arguments = Arguments()
        self._off_limits: list[bytes] = []
        self._distribution: Distribution | None = None
        self._terminal: Any = None
        self._held = ExitStack()
        self._is_running = self._is_summarised = False

    @abstractmethod
    def _open(self, options: Options, settings: Settings) -> None:
        """Make the run, and set `_arguments`."""

    @abstractmethod
    def _collect(self) -> None:
        """Call `perform_collect`, as xdist would not: what -k, --lf and other plugins leave is the plan."""

    @abstractmethod
    def _get_ready(self) -> None:
        """Do what the selected items need, and give the workers their lanes."""

    @abstractmethod
    def _conclude(self) -> int | None:
        """The verdict's exit code, or None if nothing was looked at."""

    @abstractmethod
    def _complete(self, junit: JUnit) -> None: ...

    @abstractmethod
    def _summary(self) -> Iterable[Line]: ...

    def _worst_first(self) -> Iterable[str]:
        """Item ids."""
        return ()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session, self._config = session, (config := session.config)
        self._terminal = config.pluginmanager.getplugin("terminalreporter")
        self._is_dry_run = any(config.getoption(name, None) for name in _DRY_RUNS)
        self._junit = JUnitOfItems.of(config, self._write_junit)
        if config.pluginmanager.hasplugin("dsession"):
            from pytest_orefval.session.distribution import Distribution  # xdist may be switched off.

            self._distribution = Distribution(session, self._fail)
            config.pluginmanager.register(self._distribution, "orefval-distribution")
        with self._failing_cleanly():
            self._begin()
        config.args = self._arguments.for_pytest

    def _begin(self) -> None:
        config = self._config
        typed = typed_options(config)
        options = set_aside(options_of(config, config.option), typed)
        try:
            settings = claim(options, config.option, is_dry_run=self._is_dry_run)
        except RefusedOutputError:
            if self._junit:
                self._junit.is_refused = True
            raise
        require_applicable(options, typed, option_names(map(str, config.invocation_params.args)))
        self._off_limits = folders_off_limits(settings) if settings.revisions else []
        OffLimits(config, self._off_limits)
        self._open(options, settings)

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
        if self._distribution and not self.error:
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
            return True if session.shouldfail or not self._distribution.has_work else None
        return True if self.error else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The verdict can make pytest's exit code worse, but never better."""
        codes, ours = pytest.ExitCode, None if self._is_dry_run else self._conclude()
        if session.exitstatus not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
            return
        if self.error:
            session.exitstatus = codes.INTERRUPTED
        elif ours is not None:
            session.exitstatus = codes(ours if ours == codes.INTERRUPTED else session.exitstatus or ours)
        elif not (session.exitstatus or self._is_dry_run) and was_asked_on_the_command_line(self._config):
            session.exitstatus = codes.NO_TESTS_COLLECTED  # Passing ordinary tests must not hide it.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None, object, object]:
        """Around pytest's own summary, so that the verdict comes last."""
        with listing_few_failures(self._terminal, self._worst_first, self._ITEM):
            outcome = yield
        self._write_summary()
        return outcome

    def pytest_unconfigure(self) -> None:
        # pytest skips its summary after an internal error, and before version 9 also for --no-summary.
        with self._held:
            if not self._is_summarised:
                self._write_summary()

    def _write_junit(self, junit: JUnit, file: Path) -> None:
        if self.error:
            junit.add_case("error", "error", self.error)
        self._complete(junit)
        try:
            junit.write(file)
        except OrefvalError as error:
            self.error, self._session.exitstatus = self.error or str(error), pytest.ExitCode.INTERRUPTED

    def _write_summary(self) -> None:
        self._is_summarised = True
        lines = [*([Line(f"ERROR: {self.error}", "red")] if self.error else []), *self._summary()]
        if self._terminal is None:
            sys.stderr.writelines(f"{line.text}\n" for line in lines)
        elif lines:
            self._terminal.write_sep("=", "orefval")
            for text, colour in lines:
                self._terminal.write_line(text, **({colour: True, "bold": True} if colour else {}))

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
