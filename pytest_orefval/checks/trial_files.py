"""A trial writes its traces, and the first cycle of each episode in which the sides differ."""

from collections.abc import Iterator
from pathlib import Path

from pytest_orefval.base.guard import FileKind, Output, our_format
from pytest_orefval.search.found_folder import RecordFolder

FORMAT, TRACES = "orefval-trial", "trial.json"
TRACES_FILE = FileKind("trial's traces", our_format(FORMAT))
FIRST_DIFFERENCES = RecordFolder("first-differences", "[a-z0-9_+-]+", "trial")


def trial_outputs(output: Path) -> Iterator[Output]:
    yield Output("--orefval-output", output / TRACES, TRACES_FILE)
    yield Output("--orefval-output", output / FIRST_DIFFERENCES.name, FIRST_DIFFERENCES.kind)
