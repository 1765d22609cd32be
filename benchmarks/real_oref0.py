"""A first run and reruns on real oref0, against a bare script that feeds the same workers."""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from bench import BIN, JOBS, report, scratch, timed

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.replay.protocol import GREETING, request
from pytest_orefval.synth import write_corpus


def floor(corpus: Path, roots: Sequence[Path]) -> float:
    """Jobs take records from one list, in order of zone, and start new workers only when the zone changes."""

    def zone_of(file: Path) -> str:
        return "/".join(file.relative_to(corpus).parts[1:-1])

    def job(files: Iterator[Path]) -> None:
        zone, workers = None, []
        with ExitStack() as running:
            for file in files:
                lines = [request(1, file.read_bytes())]
                if zone_of(file) != zone:
                    running.close()
                    zone, pipe = zone_of(file), subprocess.PIPE
                    streams = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.DEVNULL}
                    argv, env = ["node", WORKERS / "node_worker.js"], {**os.environ, "TZ": zone}
                    workers = [
                        running.enter_context(subprocess.Popen(argv, cwd=root, env=env, **streams))
                        for root in roots
                    ]
                    lines.insert(0, GREETING)
                for worker in workers:
                    for line in lines:
                        worker.stdin.write(line)
                        worker.stdin.flush()
                        assert worker.stdout.readline()

    started = time.perf_counter()
    waiting = iter(sorted(corpus.rglob("*.json"), key=zone_of))
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(job, [waiting] * JOBS))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    count = parser.parse_args().records
    with scratch() as folder:
        write_corpus(folder / "fixed_bug_inputs", count, seed=1)

        def compare(b: str, *more: str) -> float:
            sides = ("--orefval-a=npm:oref0@0.7.0", f"--orefval-b={b}")
            command = [
                BIN / "pytest",
                *sides,
                f"--orefval-cache={folder}/cache",
                "--junitxml=report.xml",
                *more,
            ]
            return timed(command, folder, expected_code=1).wall

        # Installing is not replaying, so it is done first.
        few = ("--orefval-no-cache", "--orefval-function=makeProfile", "--orefval-limit=1", "-n0")
        compare("npm:oref0@0.7.1", *few)
        roots = sorted(folder.glob("cache/builds/*/root"))
        newer = next(root for root in roots if '"0.7.1"' in (root / "package.json").read_text())
        compare(f"dir:{newer}", *few)

        bare = floor(folder / "fixed_bug_inputs", roots)
        for case, b, target in (
            ("first run", "npm:oref0@0.7.1", 1.10),
            ("A is kept, B is new", f"dir:{newer}", 0.60),
            ("both kept", "npm:oref0@0.7.1", 0.10),
        ):
            wall = compare(b)
            report(
                case,
                wall / bare,
                f"at most {target:.2f}",
                f"{count} records: {wall:.0f} s against {bare:.0f} s",
            )


if __name__ == "__main__":
    main()
