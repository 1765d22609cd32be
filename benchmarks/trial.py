"""The default trial of oref0 0.7.1 and 0.7.0, against the same calls in bare workers, and a trial's memory.

The calls take some GB of temporary files.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import BIN, JOBS, report, report_pairs, scratch, timed

from pytest_orefval.base.resources import WORKERS

WORKER = ["node", str(WORKERS / "node_worker.js")]


def bare_workers(logs: list[Path]) -> float:
    """Each log holds all that one worker was sent. It reads it from the file, and waits for nobody."""

    def feed(log: Path) -> None:
        root, zone = log.with_suffix(".place").read_text().splitlines()
        with log.open() as calls:
            streams = {"stdin": calls, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(WORKER, cwd=root, env={**os.environ, "TZ": zone}, check=True, **streams)

    started = time.perf_counter()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(feed, sorted(logs, key=lambda log: -log.stat().st_size)))
    return time.perf_counter() - started


def speed(folder: Path, rounds: int) -> None:
    def trial(b: str, *more: str) -> float:
        arguments = ("trial", "npm:oref0@0.7.1", b, f"--cache={folder}/cache", *more)
        return timed([BIN / "orefval", *arguments], folder, 1).wall

    logging = f'printf "%s\\n" "$PWD" "$TZ" > {folder}/$$.place; tee {folder}/$$.calls | {shlex.join(WORKER)}'
    trial(released := "npm:oref0@0.7.0", f"--worker={logging}")
    roots = folder.glob("cache/builds/*/root")
    older = next(root for root in roots if '"0.7.0"' in (root / "package.json").read_text())
    trial(copied := f"dir:{older}")  # Installing is no part of a trial, so it is done first.

    def first_run() -> float:
        shutil.rmtree(folder / "cache/results")
        return trial(released)

    def floor() -> float:
        # The others were started in a copy, to check which code the worker runs.
        places = [place for place in folder.glob("*.place") if "/builds/" in place.read_text()]
        return bare_workers([place.with_suffix(".calls") for place in places])

    first, one_kept = [], []
    for turn in range(rounds):
        seconds = {each: each() for each in ((first_run, floor) if turn % 2 else (floor, first_run))}
        first.append((seconds[first_run], seconds[floor]))
        one_kept.append((trial(copied), seconds[floor]))
    report_pairs("a first trial", "at most 1.25", first)
    report_pairs("A is kept, B is new", "at most 0.60", one_kept)


def memory(folder: Path) -> None:
    """The sample algorithm runs here, since Node's heap would hide ours."""
    timed([BIN / "orefval", "demo", demo := folder / "demo"], folder)
    sizes = []
    for people in (16, 160):
        arguments = (
            "trial",
            "dev",
            "fix/rate-rounding",
            "--scenario=unannounced-meal",
            f"--people={people}",
            "--html=a.html",
        )
        command = [BIN / "orefval", *arguments, "--quiet", f"--cache={folder}/cache"]
        process = subprocess.Popen(command, cwd=demo, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 1)
        sizes.append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
    detail = "{:.0f} MB against {:.0f}".format(*reversed(sizes))
    report("peak memory with ten times the people", sizes[1] / sizes[0], "only the traces more", detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with scratch() as folder:
        speed(folder, asked.rounds)
        memory(folder)


if __name__ == "__main__":
    main()
