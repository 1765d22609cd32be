"""pytest's configuration becomes our settings."""

import argparse
import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import BASETEMP, Output
from pytest_orefval.base.options import OPTIONS, Options, OptionValue
from pytest_orefval.base.settings import Settings
from pytest_orefval.jetlag.outputs import jetlag_inputs
from pytest_orefval.verdict.outputs import claim_outputs

JOBS_WERE_DEFAULTED = pytest.StashKey[bool]()


def default_to_all_cores(config: pytest.Config) -> None:
    if getattr(config.option, "tx", None) and config.option.dist == "no":
        config.option.dist = "load"  # Without it, xdist would ignore --tx.
    if (
        config.pluginmanager.hasplugin("xdist")
        and config.option.numprocesses is None
        and not config.option.tx
    ):
        config.option.numprocesses = "logical"
        config.stash[JOBS_WERE_DEFAULTED] = True


def restart_if_rootdir_was_misled(config: pytest.Config) -> int | None:
    """Run again with `--orefval-input=DIR` in place of `--orefval-input DIR`, and return the exit code.

    pytest picks its rootdir before it knows our options, and takes such a DIR for a test path. It would then
    ignore the project's configuration, and write its cache into the corpus.
    """
    invocation = config.invocation_params
    if config.rootpath == invocation.dir:
        return None
    flags = {option.flag for option in OPTIONS if option.metavar}
    joined: list[str] = []
    for word in map(str, invocation.args):
        if joined and joined[-1] in flags and os.path.exists(invocation.dir / word):  # noqa: PTH110
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    if len(joined) == len(invocation.args):
        return None
    return pytest.main(joined, plugins=invocation.plugins)


def options_of(config: pytest.Config, parsed: argparse.Namespace) -> Options:
    values, problem, current = {}, None, config.invocation_params.dir
    for option in OPTIONS:
        value, base = getattr(parsed, option.key, None), current
        if is_configured := value is None:
            try:
                value = config.getini(option.key) or None
                base = config.inipath.parent if config.inipath else base
            except (TypeError, ValueError, pytest.UsageError) as error:
                problem = f"cannot read {option.key}: {error}"
        if value is not None:
            values[option.name] = OptionValue(
                list(map(str, value)) if option.repeatable else [str(value)], base, is_configured
            )
    return Options(values, current, config.rootpath, problem)


def claim(options: Options, parsed: argparse.Namespace, *, is_dry_run: bool = False) -> Settings:
    """See `claim_outputs`."""
    junit, basetemp = (getattr(parsed, name, None) for name in ("xmlpath", "basetemp"))
    # As pytest reads it.
    spelling = os.path.expanduser(os.path.expandvars(junit or ""))  # noqa: PTH111
    file = Path(os.path.normpath(options.current / spelling)) if junit else None
    # xdist empties it even if no test asks for a temporary folder, and it is we who switched xdist on.
    emptied = [Output("--basetemp", options.current / basetemp, BASETEMP)] if basetemp else []
    if "planner" in options or "plans" in options:
        revisions = "a" in options or "b" in options
        inputs = jetlag_inputs(options)
        return claim_outputs(
            options,
            2 if revisions else None,
            *emptied,
            inputs=inputs,
            is_dry_run=is_dry_run,
            junit=file,
            trees=(),
        )
    return claim_outputs(options, 2, *emptied, is_dry_run=is_dry_run, junit=file, saves_result=True)


def void_after_usage_error(config: pytest.Config) -> None:
    """pytest stopped before it had read its options, so we read those that name files."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--junitxml", "--junit-xml", dest="xmlpath", nargs="?")
    for option in OPTIONS:
        parser.add_argument(
            option.flag, dest=option.key, nargs="?", action="append" if option.repeatable else "store"
        )
    with suppress(OrefvalError, OSError, ValueError):
        words = [*config.getini("addopts"), *_command_line(config)]
        parsed = parser.parse_known_args(words)[0]
        options = options_of(config, parsed)
        if any(name in options for name in ("a", "b", "planner", "plans")):
            claim(options, parsed)


def was_asked_on_the_command_line(config: pytest.Config) -> bool:
    """A configuration file's revisions are defaults, which a run of ordinary tests may leave unused."""
    if any(
        re.match(r"orefval_(a|b|planner|plans)=", each) for each in config.getoption("override_ini") or ()
    ):
        return True
    keys = ("orefval_a", "orefval_b", "orefval_planner", "orefval_plans")
    flags = {f"--{key.replace('_', '-')}" for key in keys}
    typed, configured = (
        {word.partition("=")[0] for word in words}
        for words in (_command_line(config), config.getini("addopts"))
    )
    return any(map(config.getoption, keys)) and bool(flags & typed or not flags & configured)


def typed_options(config: pytest.Config) -> list[str]:
    """The names of the options that were given for this run, and not by a configuration file."""
    overridden = {each.partition("=")[0] for each in config.getoption("override_ini") or ()}
    configured = {
        word.removeprefix("-o").removeprefix("--override-ini=").partition("=")[0]
        for word in config.getini("addopts")
    }
    return [
        *option_names(_command_line(config)),
        *(o.name for o in OPTIONS if o.key in overridden - configured),
    ]


def option_names(words: Iterable[str]) -> list[str]:
    names = {option.flag: option.name for option in OPTIONS}
    return [names[flag] for word in words if (flag := word.partition("=")[0]) in names]


def _command_line(config: pytest.Config) -> list[str]:
    return [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
