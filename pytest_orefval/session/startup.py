"""From pytest's configuration to our settings."""

import os
from pathlib import Path

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in
from pytest_orefval.base.given import Given
from pytest_orefval.base.options import OPTIONS
from pytest_orefval.base.settings import Settings, read_settings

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


def given_options(config: pytest.Config) -> dict[str, Given]:
    given = {}
    for option in OPTIONS:
        value, base = config.getoption(option.key), config.invocation_params.dir
        if value is None:
            base = config.inipath.parent if config.inipath else base
            try:
                value = config.getini(option.key) or None
            except (TypeError, ValueError, pytest.UsageError) as error:
                raise OrefvalError(f"cannot read {option.key}: {error}") from None
        if value is not None:
            given[option.name] = Given(list(map(str, value)) if option.repeatable else [str(value)], base)
    return given


def settings_from(config: pytest.Config, junit_file: Path | None) -> Settings:
    report_files = [junit_file] if junit_file else []
    current = config.invocation_params.dir
    settings = read_settings(given_options(config), current, config.rootpath, report_files)
    require_safe_basetemp(config, settings)
    return settings


def require_safe_basetemp(config: pytest.Config, settings: Settings) -> None:
    # xdist empties it even if no test asks for a temporary folder, and it is we who switched xdist on.
    if basetemp := config.getoption("basetemp"):
        for folder in settings.folders:
            if lies_in(folder, config.invocation_params.dir / basetemp):
                raise OrefvalError(
                    f"pytest would empty --basetemp, which holds {folder}. Name another folder."
                )
