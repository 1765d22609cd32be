"""This is the worker for a revision that holds a Python module `oref`.

    python python_worker.py [REVISION_ROOT]

It uses the standard library only, so that it runs under a revision's own interpreter too.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import random
import signal
import site
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

TYPE_CHECKING = False  # Importing typing would add a tenth to the time that each worker takes to start.
if TYPE_CHECKING:
    from typing import Any, BinaryIO, NoReturn

    from .python_coverage import Coverage


class OnlyFromRevision:
    """Imports come from the revision, Python itself or site-packages, and never the user's checkout."""

    def __init__(self, root: Path, package: str, coverage: Coverage | None = None) -> None:
        self.root, self.package, self.coverage = root, package, coverage
        # With a harness, the current folder is the private copy around the revision.
        self.boundary = Path.cwd() if Path.cwd() in root.parents else root
        self.libraries = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
        self.standard = Path(os.__file__).parent

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.has_location and spec.origin and not self.allows(name, Path(spec.origin)):
            raise ImportError(
                f"the revision itself has no module named {name!r}, and {spec.origin} will not do"
            )
        if spec and self.coverage:
            self.coverage.instrument(spec)
        return spec

    def allows(self, name: str, file: Path) -> bool:
        if self.boundary in file.resolve().parents:
            return True
        package = name.partition(".")[0]
        if any(folder in file.parents for folder in self.libraries):
            patterns = (f"{package}.py", f"{package}/*.py", f"src/{package}.py", f"src/{package}/*.py")
            return package != self.package and not any(any(self.root.glob(pattern)) for pattern in patterns)
        return self.standard in file.parents or "lib-dynload" in file.parts


def encode(value: object) -> str:
    """Return JSON that keeps a Decimal's digits, and refuse nan and infinity."""
    try:
        return json.dumps(value, allow_nan=False, separators=(",", ":"))
    except TypeError:
        if isinstance(value, Decimal) and value.is_finite():
            return str(value)
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return "{" + ",".join(f"{encode(key)}:{encode(member)}" for key, member in value.items()) + "}"
        if isinstance(value, (list, tuple)):
            return "[" + ",".join(encode(element) for element in value) + "]"
        raise


def answer(oref: ModuleType, coverage: Coverage | None, line: bytes) -> str:
    request = json.loads(line)
    seq, record = request["seq"], request["record"]
    key = f"{record['function']}Input"
    if record.get(key) is None:
        return failure(seq, "decodeError", "MissingInput", f"the record has no {key}")
    try:
        output = encode(getattr(oref, record["function"])(record[key]))
    except Exception as error:
        traceback.print_exc()
        return failure(seq, "error", type(error).__name__, str(error))
    ran = f',"coverage":{encode(coverage.take())}' if coverage else ""
    return f'{{"seq":{seq},"status":"ok","output":{output}{ran}}}'


def failure(seq: int, status: str, kind: str, message: str) -> str:
    return encode({"seq": seq, "status": status, "error": {"errorType": kind, "message": message}})


def answer_in_fork(work: Callable[[], str]) -> bytes:
    """Each request gets a copy of the freshly imported module, so none can leave state for the next."""
    reading, writing = os.pipe()
    seeded = random.getstate()
    fork = os.fork()
    if fork == 0:
        code = 1
        try:
            random.setstate(seeded)  # A fork reseeds it, which would undo a seed set on import.
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(work().encode() + b"\n")
            code = 0
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(code)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        reply = pipe.readline()
    code = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    if code or not reply:
        die_alike(code)
    return reply


def die_alike(code: int) -> NoReturn:
    if code < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code)


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep the protocol's pipes to ourselves: what the algorithm prints goes to the log."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def handshake(oref: ModuleType, coverage: Coverage | None, greeting: dict[str, Any]) -> bytes:
    declared = getattr(oref, "NONDETERMINISTIC_KEYS", {})
    reply = {
        "protocol": 1,
        "offsets": [time.localtime(instant).tm_gmtoff for instant in greeting["probe"]],
        "runtime": f"python {sys.version.split()[0]}",
        "nondeterministicKeys": declared,
        **({"coverage": coverage.take()} if coverage else {}),
    }
    return json.dumps(reply, default=sorted).encode() + b"\n"


def coverage_if_wanted(root: Path) -> Coverage | None:
    # By its path, since this folder is not on sys.path. A copy of this file alone does without.
    file = Path(__file__).with_name("python_coverage.py")
    spec = importlib.util.spec_from_file_location("orefval_coverage", file)
    if os.environ.get("OREFVAL_COVERAGE") != "1" or not (file.exists() and spec and spec.loader):
        return None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    coverage: Coverage = module.Coverage(root)
    return coverage


def main() -> None:
    requests, replies = take_standard_streams()
    root = Path(sys.argv[1] if sys.argv[1:] else ".").resolve()
    sys.dont_write_bytecode = True
    coverage = coverage_if_wanted(root)
    sys.path.insert(0, str(root))
    sys.meta_path.insert(0, OnlyFromRevision(root, "oref", coverage))
    oref = importlib.import_module("oref")
    for number, line in enumerate(requests):
        sys.stderr.flush()
        replies.write(
            answer_in_fork(partial(answer, oref, coverage, line))
            if number
            else handshake(oref, coverage, json.loads(line))
        )
        replies.flush()


if __name__ == "__main__":
    main()
