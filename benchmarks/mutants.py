"""How many mutants of oref0's determine-basal.js the synthetic corpora catch, and how many search does."""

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
from pytest_orefval.replay.protocol import GREETING, request
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.synth import make_record

HERE = Path(__file__).resolve().parent
PACKAGES = ("acorn@8.14.0", "acorn-walk@8.3.4", "istanbul-lib-instrument@6.0.3", "lodash@4.17.21")
FILE = "lib/determine-basal/determine-basal.js"
FUNCTION, ZONE, RECORDS = "determineBasal", "America/Chicago", 860
MIXES = ("typical", "wide")
WORKER = ["node", str(WORKERS / "node_worker.js")]


class Mutant(NamedTuple):
    start: int
    end: int
    line: int
    column: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.line}:{self.column}"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.original = folder, folder / "original"
        timed(["npm", "install", "--ignore-scripts", "--prefix=.", *PACKAGES], folder)
        timed(["npm", "pack", "oref0@0.7.1"], folder)
        timed(["tar", "xf", "oref0-0.7.1.tgz"], folder)
        modules = (folder / "package" / name for name in (FILE, "lib/glucose-get-last", "lib/basal-set-temp"))
        for file in map(Path, self.node("needed", *modules)):
            copy = self.original / str(file.relative_to(folder.resolve())).removeprefix("package/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)

    def node(self, *arguments: object) -> list:
        command = ["node", HERE / "mutants.js", *arguments]
        return json.loads(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def copy(self, mutant: Mutant | None = None) -> Path:
        root = shutil.copytree(self.original, Path(tempfile.mkdtemp(dir=self.folder), "oref0"))
        if mutant:
            source = (root / FILE).read_text()
            (root / FILE).write_text(source[: mutant.start] + mutant.new + source[mutant.end :])
        return root

    def search(self, root: Path, *more: object) -> subprocess.CompletedProcess[str]:
        sides = (f"dir:{self.original}", f"dir:{root}", f"--cache={root.parent}/cache")
        flags = (f"--output={root.parent}/found", f"--function={FUNCTION}", "--jobs=1", "--timeout=5")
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


def corpus(mix: str) -> list[Input]:
    records = [make_record(FUNCTION, ZONE, seed, mix=mix) for seed in range(RECORDS)]
    for record in records:
        record[f"{FUNCTION}Input"][
            "pumpHistory"
        ] = []  # oref0 is never given it, and it is most of the bytes.
    return [Input(Record(b"", ZONE, FUNCTION), json.dumps(record).encode()) for record in records]


def answers(root: Path, records: Sequence[Input]) -> Iterable[tuple[str, bytes]]:
    with Replayer([Side("mutant", "node", WORKER, str(root))], timeout=5) as replayer:
        for record in records:
            ((answer,),) = replayer.replay([record])
            yield answer.status, answer.body


def count_branches(
    bench: Bench, corpora: dict[str, list[Input]], tries: int, unreachable: dict[str, str]
) -> None:
    """The search is of two equal revisions, so no changed line tells it where to go."""
    (logs := bench.folder / "requests").mkdir()
    worker = f'tee "{logs}/$$" | node "$OREFVAL_WORKERS/node_worker.js"'
    bench.search(bench.copy(), f"--tries={tries}", f"--worker={worker}")
    sent = max(logs.iterdir(), key=lambda file: file.stat().st_size).read_bytes().splitlines(keepends=True)
    requests = {
        f"{RECORDS} {mix} records": [request(1, each.content) for each in corpora[mix]] for mix in corpora
    }
    for name, lines in {**requests, f"{tries} tries": sent[1:]}.items():
        not_run, total = bench.branches_not_run(lines)
        if wrong := unreachable.keys() - not_run:
            raise SystemExit(f"run, but labelled unreachable: {' '.join(wrong)}")
        run, reachable = total - len(not_run), total - len(unreachable)
        target = "none" if name in requests else "at least 0.95"
        report(f"branches run by {name}", run / reachable, target, f"{run} of {reachable}; {total} in all")
    print("  not run:", *(name for name in not_run if name not in unreachable), flush=True)


def measure_speed(bench: Bench, tries: int) -> None:
    done = bench.search(bench.copy(), f"--tries={tries}")
    seconds = float(re.search(r"seconds: ([\d.]+)", done.stdout)[1])
    report("tries a second in one job", tries / seconds, "at least 150", f"{tries} in {seconds:g} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="chooses the mutants")
    parser.add_argument("--tries", type=int, default=6000, help="the most for one search")
    parser.add_argument("--only", nargs="+", metavar="LINE:COLUMN", help="these mutants")
    parser.add_argument("--parts", nargs="+", default=["speed", "branches", *MIXES, "search"])
    parser.add_argument("--jobs", type=int, default=JOBS)
    asked = parser.parse_args()
    labels = tomllib.loads((HERE / "mutants.toml").read_text())
    with scratch() as folder, ThreadPoolExecutor(asked.jobs) as pool:
        bench = Bench(folder)
        every = [Mutant(**each) for each in bench.node("mutants", bench.original / FILE)]
        chosen = sorted(Random(asked.seed).sample(every, asked.mutants))
        mutants = [each for each in every if str(each) in asked.only] if asked.only else chosen
        harmful = [each for each in mutants if str(each) not in labels["equivalent"]]
        print(f"{len(mutants)} of {len(every)} mutants, {len(harmful)} of them not equivalent", flush=True)
        corpora = {mix: corpus(mix) for mix in MIXES if mix in asked.parts}

        def tell(name: str, caught: Iterable[bool], target: str) -> None:
            missed = [each for each, is_caught in zip(mutants, caught, strict=True) if not is_caught]
            count = len(mutants) - len(missed)
            if wrong := {*mutants} - {*missed} - {*harmful}:
                raise SystemExit(f"caught, but labelled equivalent: {' '.join(map(str, wrong))}")
            report(f"mutants caught by {name}", count / len(harmful), target, f"{count} of {len(harmful)}")

        if "speed" in asked.parts:
            measure_speed(bench, asked.tries)
        if "branches" in asked.parts:
            count_branches(bench, corpora, asked.tries, labels["unreachable"])
        for mix, records in corpora.items():
            expected = list(answers(bench.original, records))

            def differs(mutant: Mutant, records: list[Input] = records, expected: list = expected) -> bool:
                return any(
                    a != b for a, b in zip(expected, answers(bench.copy(mutant), records), strict=True)
                )

            tell(f"{RECORDS} {mix} records", pool.map(differs, mutants), "none")

        def is_found(mutant: Mutant) -> bool:
            root = bench.copy(mutant)
            done = bench.search(root, f"--tries={asked.tries}", "--fail-fast")
            shutil.rmtree(root.parent)
            tries = re.search(r"(?m)^tries: (\d+)", done.stdout)[1]
            state = "caught" if done.returncode else labels["equivalent"].get(str(mutant), "MISSED")
            print(
                f"  {mutant!s:9} {mutant.old:>5} to {mutant.new or 'nothing':7} {tries:>6} tries  {state}",
                flush=True,
            )
            return bool(done.returncode)

        if "search" in asked.parts:
            tell("search", pool.map(is_found, mutants), "at least 0.90")


if __name__ == "__main__":
    main()
