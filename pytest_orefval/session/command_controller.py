"""A run for the `orefval` command: the same items and scheduler, in a pytest that says nothing itself."""

import os
import sys
import tempfile
from typing import Literal
from unittest.mock import patch

import pytest

from pytest_orefval.base.text import printable
from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.report.progress import Progress
from pytest_orefval.report.terminal import side_lines
from pytest_orefval.session.arguments import Arguments
from pytest_orefval.session.controller import Controller
from pytest_orefval.verdict.run import Job

Verbosity = Literal["quiet", "normal", "verbose"]

_UNUSED_PLUGINS = ("cacheprovider", "capture", "faulthandler", "logging", "terminal", "tmpdir")
# The user's plugins and options are meant for their tests, and could thin out the plan.
_ONLY_OUR_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}


class CommandController(Controller):
    def __init__(self, job: Job, verbosity: Verbosity) -> None:
        super().__init__()
        self.job, self._verbosity = job, verbosity
        self._progress: Progress | None = None

    def run(self, *, jobs: int | None, fail_fast: bool) -> int:
        """Returns pytest's exit code. `jobs` is None for all cores."""
        arguments = [
            *("-p", "orefval", "-p", "xdist", "--noconftest", "--assert=plain", "-c", os.devnull),
            *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
            # One job needs no process of its own.
            f"--numprocesses={'logical' if jobs is None else jobs if jobs > 1 else 0}",
            *(["--exitfirst"] if fail_fast else []),
        ]
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, _ONLY_OUR_PYTEST):
            return pytest.main([*arguments, f"--rootdir={empty}", empty], plugins=[self])

    def _open(self) -> None:
        self._arguments = Arguments(whole_corpus=True)

    def _announce(self, message: str) -> None:
        if self._verbosity != "quiet":
            print(printable(message), file=sys.stderr, flush=True)

    def _replay_begins(self, total: int) -> None:
        assert self.job is not None
        if self._verbosity != "quiet":
            print(*side_lines(self.job.result.sides), sep="\n", file=sys.stderr)
            self._progress = Progress(total, sys.stderr)

    def _judged(self, judgement: Judgement) -> None:
        outcome = judgement.outcome
        if self._progress is not None:
            if self._verbosity == "verbose":
                self._progress.write(outcome.describe())
            self._progress.advance(failed=not outcome.passed)

    def _conclude(self) -> None:
        if self._progress is not None:
            self._progress.close()
