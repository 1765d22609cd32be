"""The options, and typed readings of their values. Light enough to load in every pytest run."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError

WORKER_INPUT_KEY = "orefval"
"""This switches the plugin on in an xdist worker, whose options count for nothing."""


class Option(NamedTuple):
    name: str
    metavar: str | None
    """A switch has none."""
    help: str
    repeatable: bool = False

    @property
    def flag(self) -> str:
        return f"--orefval-{self.name}"

    @property
    def full_help(self) -> str:
        return self.help + ("; repeatable" if self.repeatable else "")

    @property
    def key(self) -> str:
        return f"orefval_{self.name.replace('-', '_')}"


CHECKS = (
    Option("review", None, "do all that is known to test the change, and pass only if all of it was tested"),
    Option(
        "dose-limits",
        "report|require|off",
        "whether to check doses against their settings; with require, B must keep them (default: report)",
    ),
    Option("loop", None, "also run whole loop cycles, which follow the other functions to their dose"),
    Option("invariants", None, "also check on each iob record what must be true of any revision"),
    Option(
        "search", "SECONDS", "also vary records for this long, to find differences that the corpus misses"
    ),
    Option(
        "trial", None, "also let both sides dose virtual people in closed loop, and compare how they fare"
    ),
    Option(
        "coverage",
        "report|require|off",
        "whether to count the changed lines that ran; with require, all must (default: report)",
    ),
)
"""Each lists the module of its name in checks/. Reports show them in this order."""

OPTIONS = (
    Option(
        "a", "REV", "the revision to compare against: a commit, BASE...BRANCH, dir:PATH or npm:NAME@VERSION"
    ),
    Option("b", "REV", "the revision under test"),
    Option("repo", "DIR", "the git repository that holds them (default: Trio, else the one around rootdir)"),
    Option("input", "DIR", "the corpus of records (default: fixed_bug_inputs)"),
    Option("output", "DIR", "where reports go (default: output)"),
    Option("build", "COMMAND", "a shell command, run once in each revision's private checkout"),
    Option("worker", "COMMAND", "a shell command that speaks the worker protocol (default: by revision)"),
    *(
        Option(
            f"{name}-{side}", "COMMAND", f"the {name} for {side.upper()} alone, in place of --orefval-{name}"
        )
        for name in ("build", "worker")
        for side in "ab"
    ),
    Option("harness", "DIR", "a folder around the repository whose files the build needs"),
    Option("function", "NAME", "replay only this function, such as meal or mealInput", repeatable=True),
    Option("timezone", "ZONE", "replay only records of exactly this zone", repeatable=True),
    Option("known-function", "NAME", "a function beyond oref's five that the worker serves", repeatable=True),
    Option("limit", "N", "records for each function and zone, the same ones every time"),
    Option("examples", "N", "mismatches to print, the worst first (default: 3)"),
    Option("timeout", "SECONDS", "time for one side to answer one record (default: 120)"),
    Option("trees", None, "also write an output tree for each side"),
    Option("cache", "DIR", "where builds and answers are kept (default: your cache folder)"),
    Option("no-cache", None, "build and replay everything again, and keep no answers"),
    Option("env", "NAME", "an environment variable that the build or the algorithm reads", repeatable=True),
    Option("strict", None, "a skipped or unfetched file makes the verdict INCOMPLETE; an advisory fails"),
    Option("cache-limit", "MIB", "the most that kept answers may take (default: 8192)"),
    Option("shard", "I/N", "replay only the I-th of N even parts of the plan, counted from 1"),
    Option("junit", "full|compact", "whether --junitxml has a case for each passed record (default: full)"),
    *CHECKS,
    Option("scenario", "NAME", "a trial's scenario, or a TOML file with your own", repeatable=True),
    Option("people", "N", "virtual people in each of a trial's scenarios (default: 16)"),
    Option("settings-from", "RECORD", "also run a trial under this record's settings", repeatable=True),
    Option("seed", "N", "another seed gives other synthetic records, tries and people (default: 0)"),
    Option(
        "algorithm", "PATH", "the algorithm's code (default: the tree that a worker loads)", repeatable=True
    ),
    Option(
        "callers", "PATH", "code that prepares the algorithm's inputs, which a review names", repeatable=True
    ),
    Option("accept", "FILE", "a TOML file of rules for the differences that are meant"),
    Option("markdown", "FILE", "write a comment for a pull request to this file"),
    Option("html", "FILE", "write a report as one page, or draw the jet-lag plans there"),
    Option("planner", "P", "judge a jet-lag planner: reference, dawnward:PATH, MODULE:FUNCTION or a command"),
    Option("plans", "FILE", "judge the jet-lag plans in this file", repeatable=True),
    Option("journeys", "FILE", "your own journeys, in place of the frozen ones"),
    Option("variations", "N", "examples for each journey's property; 0 for none (default: 25)"),
    Option("baseline", "FILE", "an earlier jet-lag evaluation, to tell new findings from known ones"),
    Option("fail-on", "any|new", "which jet-lag findings fail the run (default: any)"),
)

_NAMING_FILES = (
    *("a", "b", "repo", "input", "output", "harness", "cache", "accept", "markdown", "html"),
    *("build", "build-a", "build-b", "worker", "worker-a", "worker-b", "planner", "plans", "journeys"),
    *("baseline", "scenario", "settings-from"),
)
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


class OptionValue(NamedTuple):
    texts: Sequence[str]
    base: Path
    """The folder that relative paths in it start from."""
    is_configured: bool = False


class Options:
    """These are as the user wrote them. Default folders are looked for in `current`, then in `project`."""

    def __init__(
        self, values: Mapping[str, OptionValue], current: Path, project: Path, problem: str | None = None
    ) -> None:
        self._values, self.current, self.project, self._problem = values, current, project, problem

    @classmethod
    def of(cls, values: Mapping[str, object], problem: str | None = None) -> "Options":
        """Take flags or keyword arguments, in the current folder. None and False stand for no value."""
        here = Path.cwd()
        listed = {name: each if isinstance(each, list | tuple) else [each] for name, each in values.items()}
        texts = {
            name: [str(v) for v in vs if v is not None and v is not False] for name, vs in listed.items()
        }
        return cls(
            {name: OptionValue(each, here) for name, each in texts.items() if each}, here, here, problem
        )

    def over(self, defaults: "Options") -> "Options":
        values = {**defaults._values, **self._values}
        return Options(values, self.current, defaults.project, self._problem or defaults._problem)

    def typed(self, *names: str) -> list[str]:
        """Return these as flags, if they were given for this very run."""
        given = ((name, self._values[name]) for name in names if name in self)
        return [
            f"--{name}={text}" for name, value in given if not value.is_configured for text in value.texts
        ]

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def require_values(self) -> None:
        if self._problem:
            raise OrefvalError(self._problem)
        for name, value in self._values.items():
            if _is_empty(value):
                raise OrefvalError(f"--orefval-{name} is empty. Is a shell variable not set?")

    def naming_files(self) -> "Options":
        """Keep those that the guard needs. Reading them cannot fail, however wrong the rest are."""
        kept = {n: value for n, value in self._values.items() if n in _NAMING_FILES and not _is_empty(value)}
        return Options(kept, self.current, self.project)

    def without(self, *names: str) -> "Options":
        kept = {name: value for name, value in self._values.items() if name not in names}
        return Options(kept, self.current, self.project, self._problem)

    def text(self, name: str) -> str | None:
        return self._values[name].texts[-1] if name in self else None

    def base(self, name: str) -> Path:
        return self._values[name].base

    def switch(self, name: str) -> bool:
        text = self.text(name) or "false"
        if text.strip().lower() not in (*_TRUE, *_FALSE):
            raise OrefvalError(f"orefval_{name.replace('-', '_')} takes true or false, not {text!r}.")
        return text.strip().lower() in _TRUE

    def choice(self, name: str, *allowed: str) -> str:
        """The first is the default."""
        text = (self.text(name) or allowed[0]).strip().lower()
        if text not in allowed:
            raise OrefvalError(f"--orefval-{name} takes {' or '.join(allowed)}, not {text!r}.")
        return text

    def fraction(self, name: str) -> tuple[int, int] | None:
        text = self.text(name)
        if text is None:
            return None
        parts = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
            raise OrefvalError(f"--orefval-{name} takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
        return int(parts[1]), int(parts[2])

    def names(self, name: str) -> tuple[str, ...]:
        values = self._values[name].texts if name in self else ()
        return tuple(word for value in values for word in value.replace(",", " ").split())

    def texts(self, name: str) -> list[str]:
        """Only commas part these, since a path may have a space."""
        values = self._values[name].texts if name in self else ()
        return [each.strip() for value in values for each in value.split(",") if each.strip()]

    def path(self, name: str) -> Path | None:
        return self.paths(name)[-1] if name in self else None

    def paths(self, name: str) -> list[Path]:
        values, base, _ = self._values.get(name, OptionValue((), Path()))
        # The shell leaves the ~ in --option=~/corpus alone.
        return [base / os.path.expanduser(value) for value in values]  # noqa: PTH111

    def whole_number(self, name: str, least: int) -> int | None:
        text = self.text(name)
        if text is None:
            return None
        if not text.strip().isdecimal() or int(text) < least:
            raise OrefvalError(f"--orefval-{name} takes a whole number from {least} up, not {text!r}.")
        return int(text)

    def seconds(self, name: str) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not 0 < seconds < math.inf:
            raise OrefvalError(f"--orefval-{name} takes a number of seconds above 0, not {text!r}.")
        return seconds


def _is_empty(value: OptionValue) -> bool:
    return not all(text.strip(" \t,") for text in value.texts)
