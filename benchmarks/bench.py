"""What the benchmarks share: a scratch project, timing a command, and the floor to hold it against."""

import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pytest_orefval.replay.protocol import GREETING, request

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


def compare_in_turns(
    case: str, target: str, ours: Callable[[], float], floor: Callable[[], float], rounds: int
) -> None:
    """Each round times both, and they take turns to go first, so that drift falls on both alike."""
    pairs = []
    for turn in range(rounds):
        seconds = {each: each() for each in ((ours, floor) if turn % 2 else (floor, ours))}
        pairs.append((seconds[ours], seconds[floor]))
    report_pairs(case, target, pairs)


def report_pairs(case: str, target: str, pairs: Sequence[tuple[float, float]]) -> None:
    ratios = [ours / floor for ours, floor in pairs]
    medians = " against ".join(f"{median(half):.3g}" for half in zip(*pairs, strict=True))
    report(
        case,
        median(ratios),
        target,
        f"{min(ratios):.2f} to {max(ratios):.2f} in {len(pairs)} rounds; {medians}",
    )


def bare_pipes(
    corpus: Path, argv: Sequence[object], roots: Sequence[Path], *, is_warm: bool = False
) -> float:
    """The seconds that a bare script takes to feed a synthetic corpus to the same workers.

    All cores take records in order of zone, and start new workers when it changes. With `is_warm`, each
    side has one process for all zones, and the sides run at the same time.
    """

    def zone_of(file: Path) -> str:
        return "UTC" if is_warm else "/".join(file.relative_to(corpus).parts[1:-1])

    def job(files: Iterator[Path], sides: Sequence[Path]) -> None:
        zone, workers, seq = None, [], 0
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with ExitStack() as running:
            for file in files:
                lines = []
                if zone_of(file) != zone:
                    running.close()
                    zone, seq, lines = zone_of(file), 0, [GREETING]
                    env = {**os.environ, "TZ": zone}
                    workers = [
                        running.enter_context(subprocess.Popen(argv, cwd=root, env=env, **streams))
                        for root in sides
                    ]
                lines.append(request(seq := seq + 1, file.read_bytes()))
                for worker, line in product(workers, lines):
                    worker.stdin.write(line)
                    worker.stdin.flush()
                    assert worker.stdout.readline()

    started = time.perf_counter()
    files = sorted(corpus.rglob("*.json"), key=zone_of)
    jobs = [(iter(files), [root]) for root in roots] if is_warm else [(iter(files), roots)] * JOBS
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(job, *zip(*jobs, strict=True)))
    return time.perf_counter() - started
