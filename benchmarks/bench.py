"""What the benchmarks share: a scratch project, and timing a command."""

import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
JOBS = os.cpu_count() or 1


class Cost(NamedTuple):
    wall: float
    cpu: float


@contextmanager
def scratch() -> Iterator[Path]:
    print(f"{platform.platform()}, {JOBS} cores, Python {platform.python_version()}", flush=True)
    with tempfile.TemporaryDirectory(prefix="orefval-benchmark-") as folder:
        yield Path(folder)


def timed(command: Sequence[object], folder: Path, expected_code: int = 0) -> Cost:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != expected_code:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def make_repository(repo: Path, branches: Mapping[str, Mapping[str, str]]) -> None:
    """Each branch adds its files to the one before."""
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    repo.mkdir()
    timed([*git, "init"], repo)
    for branch, files in branches.items():
        timed([*git, "checkout", "-b", branch], repo)
        for name, text in files.items():
            (repo / name).write_text(text)
        timed([*git, "add", "--all"], repo)
        timed([*git, "commit", "--no-gpg-sign", "--message", branch], repo)


def report(case: str, ratio: float, target: str, detail: str) -> None:
    print(f"{case}: {ratio:.2f} (target: {target}; {detail})", flush=True)
