"""The flags that several commands share. Most are the plugin's options without their prefix."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pytest_orefval.base.options import OPTIONS

if TYPE_CHECKING:
    from pytest_orefval.base.given import Given
    from pytest_orefval.session.command_controller import Verbosity

Command = TypeVar("Command", bound=Callable[..., Any])

REVISION_OPTIONS = ("repo", "build", "worker", "harness", "known-function", "timeout", "cache")
CORPUS_OPTIONS = ("input", "function", "timezone", "limit", "no-cache", "cache-limit")
_REPORT_FILES = ("markdown", "html")
REPORT_OPTIONS = ("accept", "examples", *_REPORT_FILES)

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
                is_eager=option.name in _REPORT_FILES,
                callback=_withdraw_report if option.name in _REPORT_FILES else None,
            )
            for option in map(by_name.__getitem__, names)
        )
    )


def _withdraw_report(context: click.Context, flag: click.Parameter, value: str | None) -> str | None:
    """Before the other flags are checked, so that no error leaves an earlier run's verdict in it."""
    if value and not context.resilient_parsing:
        from pytest_orefval.base.given import report_paths
        from pytest_orefval.report.report_files import ReportFiles

        ReportFiles(*report_paths(given_options({str(flag.name): value}))).withdraw()
    return value


def talk_options() -> Callable[[Command], Command]:
    return stacked(
        click.option("--quiet", "-q", is_flag=True, help="no progress on standard error"),
        click.option("--verbose", "-v", is_flag=True, help="a line for each record on standard error"),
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
    return click.option("--rev", metavar="REV", help="the revision (default: the checkout as it stands)")


def record_option() -> Callable[[Command], Command]:
    path = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option("--input", "file", required=True, type=path, help="the record")


def given_options(flags: Mapping[str, Any], **more: str | None) -> "dict[str, Given]":
    from pytest_orefval.base.given import Given

    values = {option.name: flags.get(option.key) for option in OPTIONS} | more
    return {
        name: Given([value] if isinstance(value, str) else list(value), Path.cwd())
        for name, value in values.items()
        if value is not None and value != ()
    }


def verbosity(flags: Mapping[str, Any]) -> "Verbosity":
    return "quiet" if flags["quiet"] else "verbose" if flags["verbose"] else "normal"


def announcer(flags: Mapping[str, Any]) -> Callable[[str], None]:
    from pytest_orefval.base.text import printable

    return lambda message: None if flags["quiet"] else print(printable(message), file=sys.stderr)
