"""A run for the `orefval` command: the same items and scheduler, in a pytest that says nothing itself."""

import os
import sys
from typing import Literal

import pytest

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.base.text import printable
from pytest_orefval.report.progress import Progress
from pytest_orefval.report.terminal import side_lines
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.comparison import Comparison
from pytest_orefval.verdict.run import Run

Verbosity = Literal["quiet", "normal", "verbose"]

_UNUSED_PLUGINS = (
    *("cacheprovider", "capture", "doctest", "faulthandler", "junitxml", "logging", "pastebin", "terminal"),
    *("threadexception", "tmpdir", "unittest", "unraisableexception"),
)
# The user's plugins and options are meant for their tests, and could thin out the plan.
_ONLY_OUR_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}


class CommandComparison(Comparison):
    """It shows progress on standard error, and leaves the summary to the command."""

    def __init__(self, run: Run, verbosity: Verbosity) -> None:
        super().__init__()
        self.run, self._verbosity, self._is_summarised = run, verbosity, True

    def replay(self, *, jobs: int | None, fail_fast: bool) -> int:
        """Returns pytest's exit code. `jobs` is None for all cores."""
        arguments = [
            *("-p", "orefval", "-p", "xdist", "--noconftest", "--assert=plain", "-c", os.devnull),
            *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
            # One job needs no process of its own.
            f"--numprocesses={'logical' if jobs is None else jobs if jobs > 1 else 0}",
            *(["--exitfirst"] if fail_fast else []),
            # pytest wants a folder. It collects nothing there, and writes nothing.
            *(f"--rootdir={WORKERS}", str(WORKERS)),
        ]
        with pytest.MonkeyPatch.context() as environment:
            for name, value in _ONLY_OUR_PYTEST.items():
                environment.setenv(name, value)
            code = pytest.main(arguments, plugins=[self])
        if self._progress is not None:
            self._progress.close()
        return code

    def _begin(self) -> None:
        self._arguments = Arguments(whole_corpus=True)

    def _announce(self, message: str) -> None:
        if self._verbosity != "quiet":
            print(printable(message), file=sys.stderr, flush=True)

    def _replay_begins(self, run: Run) -> Progress | None:
        if self._verbosity == "quiet":
            return None
        print(*side_lines(run.result.sides), sep="\n", file=sys.stderr)
        return Progress(
            len(run.records), sys.stderr, noun=run.result.noun, names_each=self._verbosity == "verbose"
        )
