"""This measures how many mutants of oref0's algorithm a search catches, and how many the wide mix does."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench import BIN, JOBS, report, scratch, timed

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.protocol import GREETING
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.synth import make_record

HERE = Path(__file__).resolve().parent
PACKAGES = (
    *("acorn@8.14.0", "acorn-walk@8.3.4", "istanbul-lib-instrument@6.0.3"),
    *("lodash@4.17.21", "moment@2.30.1", "moment-timezone@0.5.23"),
)
FILE = "lib/determine-basal/determine-basal.js"
ENTRIES = (FILE, "lib/determine-basal/autosens", "lib/iob", "lib/meal", "lib/profile")
HELPERS = ("lib/glucose-get-last", "lib/basal-set-temp")
FUNCTION, ZONE = "determineBasal", "America/Chicago"
RECORDS = {FUNCTION: 400, "iob": 60, "meal": 60, "autosens": 20, "makeProfile": 60}
WORKER = ["node", str(WORKERS / "node_worker.js")]
SECONDS_AT_FIRST = 5


class Mutant(NamedTuple):
    file: str
    start: int
    end: int
    line: int
    column: int
    kind: str
    old: str
    new: str

    def __str__(self) -> str:
        dropped = "-" if self.kind in ("guard", "statement") else ""
        return f"{self.file.removeprefix('lib/').removesuffix('.js')}:{self.line}:{self.column}{dropped}"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.original = folder, folder / "original"
        timed(["npm", "install", "--ignore-scripts", "--prefix=.", *PACKAGES], folder)
        timed(["npm", "pack", "oref0@0.7.1"], folder)
        timed(["tar", "xf", "oref0-0.7.1.tgz"], folder)
        for file in map(
            Path, self.node("needed", *(folder / "package" / each for each in (*ENTRIES, *HELPERS)))
        ):
            copy = self.original / str(file.relative_to(folder.resolve())).removeprefix("package/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        for package in (self.original / "node_modules").iterdir():
            shutil.copy(folder / "node_modules" / package.name / "package.json", package)

    def mutants(self) -> list[Mutant]:
        files = sorted(str(each.relative_to(self.original)) for each in self.original.glob("lib/**/*.js"))
        return [Mutant(file, **each) for file in files for each in self.node("mutants", self.original / file)]

    def node(self, *arguments: object) -> list:
        command = ["node", HERE / "mutants.js", *arguments]
        return json.loads(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def copy(self, mutant: Mutant | None = None) -> Path:
        root = shutil.copytree(self.original, Path(tempfile.mkdtemp(dir=self.folder), "oref0"))
        if mutant:
            source = (root / mutant.file).read_text()
            (root / mutant.file).write_text(source[: mutant.start] + mutant.new + source[mutant.end :])
        return root

    def search(self, root: Path, *more: object) -> subprocess.CompletedProcess[str]:
        sides = (f"dir:{self.original}", f"dir:{root}", f"--cache={root.parent}/cache")
        flags = (f"--output={root.parent}/found", "--timeout=5")
        command = [BIN / "orefval", "search", *sides, *flags, *more]
        done = subprocess.run(command, cwd=root.parent, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise SystemExit(done.stdout + done.stderr)
        return done

    def branches_not_run(self, requests: Iterable[bytes]) -> tuple[list[str], int]:
        """As Istanbul counts them: each as LINE:COLUMN/NUMBER. Then how many there are in all."""
        root = self.copy()
        self.node("instrument", root / FILE)
        command = ["node", "--require", HERE / "mutants.js", *WORKER[1:]]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=root, env={**os.environ, "TZ": ZONE}, **streams) as worker:
            worker.stdin.writelines([GREETING, *requests])
        counted = json.loads((root / "branches.json").read_text())
        runs = [
            ("{line}:{column}".format(**counted["branchMap"][key]["loc"]["start"]) + f"/{number}", times)
            for key, each in counted["b"].items()
            for number, times in enumerate(each)
        ]
        return [name for name, times in runs if not times], len(runs)


def wide_records() -> list[Input]:
    return [
        Input(Record(b"", ZONE, function), json.dumps(make_record(function, ZONE, seed)).encode())
        for function, count in RECORDS.items()
        for seed in range(count)
    ]


def answers(root: Path, records: Sequence[Input]) -> Iterable[tuple[str, bytes]]:
    with Replayer([Side("mutant", "node", WORKER, str(root))], timeout=5) as replayer:
        for record in records:
            ((answer,),) = replayer.replay([record])
            yield answer.status, answer.body


def count_branches(bench: Bench, tries: int, unreachable: dict[str, str]) -> None:
    """The search is of two equal revisions, so no changed line tells it where to go."""
    (logs := bench.folder / "requests").mkdir()
    worker = f'tee "{logs}/$$" | node "$OREFVAL_WORKERS/node_worker.js"'
    bench.search(bench.copy(), f"--tries={tries}", f"--worker={worker}", f"--function={FUNCTION}", "--jobs=1")
    sent = max(logs.iterdir(), key=lambda file: file.stat().st_size).read_bytes().splitlines(keepends=True)
    not_run, total = bench.branches_not_run(sent[1:])
    if wrong := unreachable.keys() - not_run:
        raise SystemExit(f"run, but labelled unreachable: {' '.join(wrong)}")
    run, reachable = total - len(not_run), total - len(unreachable)
    report(f"branches run by {tries} tries", run / reachable, "at least 0.95", f"{run} of {reachable}")
    print("  not run:", *(name for name in not_run if name not in unreachable), flush=True)


def measure_speed(bench: Bench, tries: int) -> None:
    done = bench.search(bench.copy(), f"--tries={tries}", f"--function={FUNCTION}", "--jobs=1")
    seconds = float(re.search(r"seconds: ([\d.]+)", done.stdout)[1])
    report("tries a second in one job", tries / seconds, "at least 150", f"{tries} in {seconds:g} s")


def is_found(bench: Bench, mutant: Mutant, *flags: str) -> bool:
    root = bench.copy(mutant)
    done = bench.search(root, "--fail-fast", *flags)
    shutil.rmtree(root.parent)
    tries = re.search(r"(?m)^tries: (\d+)", done.stdout)[1]
    change = f"{' '.join(mutant.old.split())[:40]} to {mutant.new.strip(';') or 'nothing'}"
    print(
        f"  {'caught' if done.returncode else 'missed'} {mutant!s:42} {tries:>5} tries  {change}", flush=True
    )
    return bool(done.returncode)


def search_for(bench: Bench, mutants: Sequence[Mutant], pool: ThreadPoolExecutor) -> list[Mutant]:
    """Return those that are missed. The tries are the same with any number of jobs, and any time."""
    found = list(
        pool.map(lambda each: is_found(bench, each, "--jobs=1", f"--seconds={SECONDS_AT_FIRST}"), mutants)
    )
    print("again, with all cores and the default time:", flush=True)
    return [
        each
        for each, is_caught in zip(mutants, found, strict=True)
        if not (is_caught or is_found(bench, each))
    ]


def replay_for(bench: Bench, mutants: Sequence[Mutant], pool: ThreadPoolExecutor) -> list[Mutant]:
    """Return those that no wide record shows."""
    records = wide_records()
    expected = list(answers(bench.original, records))

    def differs(mutant: Mutant) -> bool:
        return any(a != b for a, b in zip(expected, answers(bench.copy(mutant), records), strict=True))

    return [
        each for each, is_caught in zip(mutants, pool.map(differs, mutants), strict=True) if not is_caught
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1, help="chooses the mutants. We tune on 0")
    parser.add_argument("--tries", type=int, default=6000, help="for the speed and the branches")
    parser.add_argument("--only", nargs="+", metavar="FILE:LINE:COLUMN", help="these mutants")
    parser.add_argument(
        "--parts", nargs="+", default=["speed", "branches", "search"], help="or wide, or labels"
    )
    asked = parser.parse_args()
    labels = tomllib.loads((HERE / "mutants.toml").read_text())
    with scratch() as folder, ThreadPoolExecutor(JOBS) as pool:
        bench = Bench(folder)
        every = bench.mutants()
        chosen = sorted(Random(asked.seed).sample(every, asked.mutants))
        mutants = [each for each in every if str(each) in asked.only] if asked.only else chosen
        harmful = [each for each in mutants if str(each) not in labels["equivalent"]]
        print(f"{len(mutants)} of {len(every)} mutants, {len(harmful)} of them not equivalent", flush=True)
        if "speed" in asked.parts:
            measure_speed(bench, asked.tries)
        if "branches" in asked.parts:
            count_branches(bench, asked.tries, labels["unreachable"])
        for part, misses, target in (("wide", replay_for, "none"), ("search", search_for, "at least 0.95")):
            if part in asked.parts:
                missed = misses(bench, harmful, pool)
                caught = len(harmful) - len(missed)
                report(
                    f"mutants caught by {part}", caught / len(harmful), target, f"{caught} of {len(harmful)}"
                )
                print("  missed:", *missed, flush=True)
        if "labels" in asked.parts:
            labelled = [each for each in mutants if each not in harmful]
            found = pool.map(
                lambda each: is_found(bench, each, "--jobs=1", f"--seconds={SECONDS_AT_FIRST}"), labelled
            )
            if wrong := [each for each, is_caught in zip(labelled, found, strict=True) if is_caught]:
                raise SystemExit(f"caught, but labelled equivalent: {' '.join(map(str, wrong))}")


if __name__ == "__main__":
    main()
