"""A bar on a terminal, or a line now and then in a log, shows how far a run has come."""

import time
from typing import TextIO

from tqdm import tqdm

from pytest_orefval.checks.evidence import CheckedItem
from pytest_orefval.compare.judgement import Outcome

_SECONDS_BETWEEN_LINES = 15.0

# Its thread could redraw the bar while pytest is capturing a test's output.
tqdm.monitor_interval = 0


class Progress:
    def __init__(self, total: int, stream: TextIO, *, noun: str = "record", names_each: bool = False) -> None:
        self._total, self._stream, self._names_each = total, stream, names_each
        self._noun, self._done, self._failed = noun, 0, 0
        self._started = self._shown = time.monotonic()
        self._bar = None
        if stream.isatty():
            self._bar = tqdm(total=total, file=stream, unit=f" {noun}s", smoothing=0.02, dynamic_ncols=True)

    def advance(self, outcome: Outcome | CheckedItem) -> None:
        if self._names_each:
            tqdm.write(outcome.describe(), file=self._stream)
        failed = not outcome.passed
        self._done += 1
        self._failed += failed
        if self._bar is not None:
            if failed:
                self._bar.set_postfix_str(f"{self._failed} failed", refresh=False)
            self._bar.update()
        elif time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES:
            self._show()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        else:
            self._show()

    def _show(self) -> None:
        self._shown = time.monotonic()
        rate = self._done / max(self._shown - self._started, 1e-3)
        waiting = self._total - self._done
        left = f", {tqdm.format_interval(waiting / rate)} left" if waiting and rate else ""
        pace = f"{rate:.{0 if rate >= 10 else 1}f} a second"
        line = f"{self._done}/{self._total} {self._noun}s, {self._failed} failed, {pace}{left}"
        print(line, file=self._stream, flush=True)
