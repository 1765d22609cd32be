"""The guard knows the jet-lag files by these marks."""

import os
import re
from pathlib import Path

from pytest_orefval.base.guard import FileKind, our_format
from pytest_orefval.base.options import Options
from pytest_orefval.base.resources import FIXTURES

PLANS = FileKind("file of plans", our_format("orefval-jetlag-plans"))
EVALUATION = FileKind("evaluation", our_format("orefval-jetlag-evaluation"))
FAULTS = FileKind("report of faults", our_format("orefval-jetlag-faults"))
STABILITY = FileKind("stability report", our_format("orefval-jetlag-stability"))
# To the space, since the user's own journeys are in the same format.
RESOLVED_JOURNEYS = FileKind(
    "file of resolved journeys", rb'\A\{\n "version": 1,\n "journeys": \[\n  \{(?s:.*)"utc": '
)


def jetlag_inputs(options: Options) -> list[Path | None]:
    """The inputs include the files that a planner's name or command may stand for."""
    options = options.naming_files()
    words = re.split(r"[\s:'\"]+", options.text("planner") or "")
    forms = (form for word in words for form in (word, f"{word.replace('.', '/')}.py"))
    planner = filter(os.path.isfile, (options.current / form for form in forms))
    return [
        FIXTURES / "journeys.json",
        options.path("journeys"),
        options.path("baseline"),
        *options.paths("plans"),
        *planner,
    ]
