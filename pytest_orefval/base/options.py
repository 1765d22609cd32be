"""The options, once, for the command line and the configuration file. Light enough to load in every run."""

from typing import NamedTuple

WORKER_INPUT_KEY = "orefval"
"""What switches the plugin on in an xdist worker, whose options count for nothing."""


class Option(NamedTuple):
    name: str
    metavar: str | None
    """None for a switch."""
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


OPTIONS = (
    Option(
        "a", "REV", "the revision to compare against: a branch, tag, commit, dir:PATH or npm:NAME@VERSION"
    ),
    Option("b", "REV", "the revision under test"),
    Option("repo", "DIR", "the git repository that holds them (default: Trio, else the one around rootdir)"),
    Option("input", "DIR", "the corpus of records (default: fixed_bug_inputs)"),
    Option("output", "DIR", "where reports go (default: output)"),
    Option("build", "COMMAND", "a shell command, run once in each revision's private checkout"),
    Option("worker", "COMMAND", "a shell command that speaks the worker protocol (default: by revision)"),
    Option("harness", "DIR", "a folder around the repository whose files the build needs"),
    Option("function", "NAME", "replay only this function, such as meal or mealInput", repeatable=True),
    Option("timezone", "ZONE", "replay only records of exactly this zone", repeatable=True),
    Option("known-function", "NAME", "a function beyond oref's five that the worker serves", repeatable=True),
    Option("limit", "N", "records for each function and zone, the same ones every time"),
    Option("examples", "N", "mismatches to print, the worst first (default: 3)"),
    Option("timeout", "SECONDS", "time for one side to answer one record (default: 120)"),
    Option("trees", None, "also write an output tree for each side"),
    Option("cache", "DIR", "where builds and answers are kept (default: your cache folder)"),
    Option("no-cache", None, "replay everything, and keep no answers"),
    Option("cache-limit", "MIB", "the most that kept answers may take (default: 8192)"),
    Option("shard", "I/N", "replay only the I-th of N even parts of the plan, counted from 1"),
    Option("junit", "full|compact", "whether --junitxml has a case for each passed record (default: full)"),
    Option("accept", "FILE", "a TOML file of rules for the differences that are meant"),
    Option("markdown", "FILE", "write a comment for a pull request to this file"),
    Option("html", "FILE", "write a report as one page, or draw the jet-lag plans there"),
    Option("planner", "P", "judge a jet-lag planner: reference, dawnward:PATH, MODULE:FUNCTION or a command"),
    Option("plans", "FILE", "judge the jet-lag plans in this file", repeatable=True),
    Option("journeys", "FILE", "your own journeys, in place of the frozen ones"),
    Option("variations", "N", "examples for each journey's property; 0 for none (default: 25)"),
)
