"""The plugin's entry point. It declares the options, and loads the rest only for a run that uses them."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_orefval.base.options import OPTIONS, WORKER_INPUT_KEY

if TYPE_CHECKING:
    from pytest_orefval import Pair

_OPTIONS_WERE_READ = pytest.StashKey[bool]()
_SWITCHES = ("a", "b", "planner", "plans")


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    if isinstance(config := pluginmanager.get_plugin("pytestconfig"), pytest.Config):
        config.add_cleanup(lambda: _void_after_usage_error(config))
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
    """Say whether this process is the one that the user started, with something for us to do."""
    return not hasattr(config, "workerinput") and _is_given(config, *_SWITCHES)


def _void_after_usage_error(config: pytest.Config) -> None:
    if _OPTIONS_WERE_READ not in config.stash:
        from pytest_orefval.session.startup import void_after_usage_error

        void_after_usage_error(config)


# A wrapper, to be ahead of pytest-cov, which decides in this hook whether the run has workers.
@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    early = early_config.known_args_namespace
    keys = [f"orefval_{name}" for name in _SWITCHES]
    if getattr(early, "numprocesses", 0) is None and any(
        getattr(early, k) or early_config.getini(k) for k in keys
    ):
        early.numprocesses = 0 if early.usepdb else "logical"
    return (yield)


# A wrapper, to be ahead of xdist, which reads -n in this hook.
@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    config.stash[_OPTIONS_WERE_READ] = True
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
        from pytest_orefval.session.comparison import Comparison

        config.pluginmanager.register(Comparison(), "orefval-controller")


def pytest_sessionstart(session: pytest.Session) -> None:
    if not (hasattr(config := session.config, "workerinput") or is_switched_on(config)):
        for word in map(str, config.invocation_params.args):
            # Ordinary tests alone would pass for a gate.
            if (flag := word.partition("=")[0]) in ("--orefval-baseline", "--orefval-fail-on"):
                pytest.exit(f"{flag} does not apply without --orefval-planner or --orefval-plans.", 2)


@pytest.fixture(scope="session")
def orefval_pair(pytestconfig: pytest.Config) -> "Iterator[Pair]":
    """The run's two revisions, built and ready: `orefval_pair.replay(record).same`."""
    of_run: Any = pytestconfig.pluginmanager.getplugin("orefval-pair")
    if of_run is None:
        pytest.skip("orefval_pair needs --orefval-a and --orefval-b")
    with of_run.pair as pair:
        yield pair
