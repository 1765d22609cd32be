"""The plugin's entry point. It declares the options, and loads the rest only for a run that uses them."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_orefval.base.options import OPTIONS, WORKER_INPUT_KEY


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("orefval", "compare two revisions of oref over recorded inputs")
    for option in OPTIONS:
        takes: dict[str, Any] = (
            {"metavar": option.metavar, "action": "append" if option.repeatable else "store"}
            if option.metavar
            else {"action": "store_const", "const": "true"}
        )
        group.addoption(option.flag, dest=option.key, help=option.full_help, **takes)
        parser.addini(option.key, f"default for {option.flag}", "args" if option.repeatable else "string")  # type: ignore[maybe-unrecognized-str-typeform]


def _is_given(config: pytest.Config, *names: str) -> bool:
    keys = (f"orefval_{name}" for name in names)
    return any(config.getoption(key) is not None or config.getini(key) for key in keys)


def is_jetlag_run(config: pytest.Config) -> bool:
    return _is_given(config, "planner", "plans")


def is_switched_on(config: pytest.Config) -> bool:
    """Whether this process is the one that the user started, with something for us to do."""
    return not hasattr(config, "workerinput") and (_is_given(config, "a", "b") or is_jetlag_run(config))


# A wrapper, to be ahead of xdist, which reads -n in this hook.
@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if is_switched_on(config):
        from pytest_orefval.session.startup import default_to_all_cores

        default_to_all_cores(config)
    return (yield)


@pytest.hookimpl(specname="pytest_cmdline_main", tryfirst=True)
def pytest_cmdline_main_in_the_right_rootdir(config: pytest.Config) -> int | None:
    if not is_switched_on(config):
        return None
    from pytest_orefval.session.startup import restart_if_rootdir_was_misled

    return restart_if_rootdir_was_misled(config)


def pytest_configure(config: pytest.Config) -> None:
    if WORKER_INPUT_KEY in getattr(config, "workerinput", ()):
        from pytest_orefval.session.lane_worker import LaneWorker

        config.pluginmanager.register(LaneWorker(config), "orefval-worker")
    elif is_switched_on(config) and is_jetlag_run(config):
        from pytest_orefval.session.jetlag.controller import JetlagController

        config.pluginmanager.register(JetlagController(), "orefval-controller")
    elif is_switched_on(config):
        from pytest_orefval.session.plugin_controller import PluginController

        config.pluginmanager.register(PluginController(), "orefval-controller")
