"""Lets `pytest --orefval-a dev --orefval-b perf/oref-swift` work in a fresh clone, on the sample."""

from pathlib import Path

import pytest

from pytest_orefval.plugin import is_jetlag_run, is_switched_on

pytest_plugins = ["pytester"]

SAMPLES = Path(__file__).parent / ".sample"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if not is_switched_on(config):
        return
    from pytest_orefval.base.settings import DEFAULT_CORPUS, DEFAULT_REPO

    if config.args_source != config.ArgsSource.ARGS:
        # A comparison is not about this project's own tests.
        config.args = []
    if not is_jetlag_run(config) and _names_nothing_else(config):
        sample = _laid_out_sample()
        config.option.orefval_repo = str(sample / DEFAULT_REPO)
        config.option.orefval_input = str(sample / DEFAULT_CORPUS)


def _names_nothing_else(config: pytest.Config) -> bool:
    """Someone with a corpus or a repository of their own must never get a verdict on the sample."""
    from pytest_orefval.base.settings import RevisionSpec, holds_defaults

    def value(name: str) -> str:
        return str(config.getoption(f"orefval_{name}") or config.getini(f"orefval_{name}"))

    current = config.invocation_params.dir
    return (
        not any(value(name) for name in ("repo", "input", "harness"))
        and not any(holds_defaults(folder) for folder in (current, config.rootpath))
        and all(RevisionSpec(value(side), current).is_git for side in "ab")
    )


def _laid_out_sample() -> Path:
    from filelock import FileLock

    from pytest_orefval.base.errors import OrefvalError
    from pytest_orefval.base.files import explaining_os_errors, remove_tree
    from pytest_orefval.synth import sample

    folder, partial = SAMPLES / sample.fingerprint()[:12], SAMPLES / "partial"
    try:
        with explaining_os_errors("lay out the sample"), FileLock(SAMPLES / "lock"):
            if not folder.exists():
                remove_tree(partial)
                sample.lay_out(partial)
                partial.rename(folder)
    except OrefvalError as error:
        pytest.exit(str(error), returncode=2)
    return folder
