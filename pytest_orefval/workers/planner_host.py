"""This program runs a Python planner. Each line of input is a journey, and each line of output its result.

    python planner_host.py ROOT MODULE:FUNCTION [PACKAGE]

With PACKAGE, that package and all but installed libraries must come from ROOT.
"""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import os
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial, reduce
from itertools import dropwhile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))
from python_worker import OnlyFromRevision, answer_in_fork, take_standard_streams  # type: ignore[import-not-found]

del sys.path[0]

NO_ITINERARY = re.compile(r"(^|_)(offsets?|hours|shift|light|lux|trace)(_|$)")


def load(target: str) -> Any:
    name, _, function = target.rpartition(":")
    if name.endswith(".py"):
        spec = importlib.util.spec_from_file_location(Path(name).stem, name)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(name)
    return reduce(getattr, function.split("."), module)


def why_unsupported(function: Callable[..., Any]) -> str | None:
    signature = inspect.signature(function)
    try:
        (first,) = signature.bind({}).arguments
    except TypeError:
        first = None
    if first is None or NO_ITINERARY.search(first.lower()):
        return f"it takes ({', '.join(signature.parameters)}), and not an itinerary as its one argument"
    return None


def answer(function: Callable[..., Any], root: Path, line: bytes) -> str:
    try:
        return json.dumps({"value": function(json.loads(line))}, allow_nan=False, default=as_iso)
    except Exception as error:
        return json.dumps(described(error, root))


def described(error: Exception, root: Path) -> dict[str, str]:
    """The traceback has only the planner's frames, and is empty if there are none."""
    trace = traceback.TracebackException.from_exception(error)
    machinery = (__file__, "<frozen importlib", importlib.__file__, str(Path(json.__file__).parent) + os.sep)
    trace.stack[:] = dropwhile(lambda frame: frame.filename.startswith(machinery), trace.stack)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith("<frozen importlib")]
    text = "".join(trace.format()) if trace.stack else ""
    # A revision's private checkout is gone by the time that anyone reads this.
    text = text.replace(f'File "{root}{os.sep}', 'File "')
    said = {"error": f"{type(error).__name__}: {error}", "traceback": text}
    return {key: value.encode(errors="backslashreplace").decode() for key, value in said.items()}


def as_iso(value: Any) -> Any:
    if not hasattr(value, "isoformat"):
        raise TypeError(f"the plan holds a {type(value).__name__}, which is not JSON")
    return value.isoformat()


def main() -> None:
    requests, replies = take_standard_streams()
    root, target, *package = Path(sys.argv[1]).resolve(), *sys.argv[2:]
    sys.path.insert(0, str(root))
    if package:
        sys.meta_path.insert(0, OnlyFromRevision(root, package[0]))
    try:
        function = load(str(target))
        greeting = {"unsupported": why_unsupported(function)}
    except Exception as error:
        greeting = {**described(error, root)}
    for number, line in enumerate(requests):
        sys.stderr.flush()
        replies.write(
            answer_in_fork(partial(answer, function, root, line))
            if number
            else json.dumps(greeting).encode() + b"\n"
        )
        replies.flush()


if __name__ == "__main__":
    main()
