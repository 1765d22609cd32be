"""The flags that several commands share. Most are the plugin's options without their prefix."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from pytest_orefval.base.configuration import configured
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import CHECKS, OPTIONS, Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, printable

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = Mapping[str, Any]

REVISION_OPTIONS = (
    "repo",
    "build",
    "worker",
    "harness",
    "env",
    "known-function",
    "timeout",
    "cache",
    "no-cache",
)
SIDE_OPTIONS = ("build-a", "build-b", "worker-a", "worker-b")
CORPUS_OPTIONS = ("input", "function", "timezone", "limit", "strict", "cache-limit")
TRIAL_OPTIONS = ("scenario", "people", "settings-from")
REPORT_OPTIONS = ("accept", "examples", "markdown", "html")

FILE = click.Path(dir_okay=False, path_type=Path)

FOLDERS = ("input", "output")

_CONFIGURED = (
    *(*REVISION_OPTIONS, *SIDE_OPTIONS, *(check.name for check in CHECKS)),
    *("cache-limit", "accept", "strict", "seed", "algorithm", "callers", *TRIAL_OPTIONS),
)
_OTHER_NAMES = {"repo": ["--trio"]}


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def plugin_options(*names: str) -> Callable[[Command], Command]:
    by_name = {option.name: option for option in OPTIONS}
    return stacked(
        *(
            click.option(
                f"--{option.name}",
                *_OTHER_NAMES.get(option.name, ()),
                option.key,
                **(
                    {"metavar": option.metavar} if option.metavar else {"flag_value": "true", "default": None}
                ),
                multiple=option.repeatable,
                help=option.full_help,
            )
            for option in map(by_name.__getitem__, names)
        )
    )


def command_with_verdict(claim: Callable[[Flags], Settings]) -> Callable[[Callable[..., Any]], click.Command]:
    """One that calls `claim` even after a usage error, so that no earlier verdict outlasts it."""

    class WithVerdict(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            try:
                return super().parse_args(ctx, args[:])
            except click.UsageError:
                lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
                with suppress(OrefvalError, click.UsageError):
                    super().parse_args(lenient, args)
                    claim(
                        {
                            name: value
                            for name, value in lenient.params.items()
                            if isinstance(value, str | tuple | Path)
                        }
                    )
                raise

    return click.command(cls=WithVerdict)


def talk_options() -> Callable[[Command], Command]:
    return stacked(
        click.option("--quiet", "-q", is_flag=True, help="no progress on standard error"),
        click.option("--verbose", "-v", is_flag=True, help="a line for each record, and a longer summary"),
    )


def replay_options() -> Callable[[Command], Command]:
    return stacked(
        plugin_options(*CORPUS_OPTIONS),
        click.option("--jobs", "-n", type=click.IntRange(min=1), help="jobs at once (default: all cores)"),
        click.option("--resume", is_flag=True, help="keep an earlier run's results and fill in the gaps"),
        click.option("--fail-fast", "-x", is_flag=True, help="stop at the first record that fails"),
        plugin_options(*REVISION_OPTIONS),
        talk_options(),
    )


def strip_option(meaning: str = "write null for the keys that never repeat") -> Callable[[Command], Command]:
    return click.option("--strip-nondeterministic", "strip", is_flag=True, help=meaning)


def rev_option() -> Callable[[Command], Command]:
    return click.option("--rev", "a", metavar="REV", help="the revision (default: the checkout as it stands)")


def record_option() -> Callable[[Command], Command]:
    path = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option("--input", "file", required=True, type=path, help="the record")


def options_of(flags: Flags, *also_configured: str, **more: object) -> Options:
    """pytest's configuration gives the defaults, for the command's flags that mean the same there."""
    revisions = {"a": flags.get("a"), "b": flags.get("b")}
    typed = Options.of({option.name: flags.get(option.key) for option in OPTIONS} | revisions | more)
    names = [option.name for option in OPTIONS if option.key in flags and option.name in _CONFIGURED]
    return typed.over(configured(typed.current, (*names, *also_configured)))


def announcer(flags: Flags) -> Announce:
    return lambda message: None if flags["quiet"] else print(printable(message), file=sys.stderr)
