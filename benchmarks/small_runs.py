"""The everyday run, of a few hundred records in 13 zones, each case against its floor."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from bench import BIN, bare_pipes, compare_in_turns, make_repository, scratch, timed

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.synth import ZONES, write_corpus

BUSY_WORKER = """
import json, os, sys, time
probe = json.loads(input())["probe"]
print(json.dumps({"protocol": 1, "offsets": [time.localtime(t).tm_gmtoff for t in probe]}), flush=True)
for seq, line in enumerate(sys.stdin.buffer, 1):
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        pass
    os.write(1, b'{"seq":%d,"status":"ok","output":{"size":%d}}\\n' % (seq, len(line.partition(b",")[2])))
"""
EMPTY_TESTS = "import pytest\n@pytest.mark.parametrize('n', range(1000))\ndef test_empty(n): pass\n"


def stand_in(folder: Path, seconds: float) -> tuple[list[str], list[str]]:
    """A worker that is busy for that long, and the options that compare two revisions with it."""
    argv = [sys.executable, "-S", "worker.py", str(seconds)]
    sides = ["--orefval-a=a", "--orefval-b=b", f"--orefval-repo={folder}/repo"]
    return argv, [*sides, f"--orefval-worker=exec {' '.join(argv)}"]


def run(folder: Path, corpus: str, options: list[str], code: int = 0, *, keeps: bool = False) -> float:
    if not keeps:
        shutil.rmtree(folder / "cache/results", ignore_errors=True)
    places = (f"--orefval-input={corpus}", "--orefval-cache=cache")
    return timed([BIN / "pytest", "orefval", *places, *options], folder, code).wall


def slow_records(folder: Path, rounds: int) -> None:
    write_corpus(folder / "400", 400, seed=1, mix="typical")
    argv, options = stand_in(folder, 0.04)
    compare_in_turns(
        "400 records of 40 ms a side / bare pipes",
        "at most 1.25",
        lambda: run(folder, "400", options),
        lambda: bare_pipes(folder / "400", argv, [folder / "repo"] * 2),
        rounds,
    )


def real_oref0(folder: Path, rounds: int) -> None:
    write_corpus(folder / "240", 240, seed=1, mix="typical")
    options = ["--orefval-a=npm:oref0@0.7.0", "--orefval-b=npm:oref0@0.7.1"]
    run(folder, "240", [*options, "-x", "-n0"], 1)  # Installing is not replaying.
    roots = [each.parent for each in folder.glob("cache/builds/*/root/package.json")]
    compare_in_turns(
        "oref0 on 240 records / one warm process a side",
        "at most 2",
        lambda: run(folder, "240", options, 1),
        lambda: bare_pipes(folder / "240", ["node", WORKERS / "node_worker.js"], roots, is_warm=True),
        rounds,
    )


def rerun(folder: Path, rounds: int) -> None:
    # Of real size, but copies: only the zone and an id differ.
    write_corpus(folder / "seeds", 20, seed=1, mix="typical")
    seeds = [json.loads(file.read_bytes()) for file in sorted((folder / "seeds").rglob("*.json"))]
    (folder / "1000").mkdir()
    for n in range(1000):
        record = seeds[n % len(seeds)] | {"id": n, "timezone": ZONES[n % len(ZONES)]}
        (folder / "1000" / f"{n}.json").write_text(json.dumps(record, separators=(",", ":")))
    (folder / "test_empty.py").write_text(EMPTY_TESTS)
    options = stand_in(folder, 0)[1]
    run(folder, "1000", options)
    compare_in_turns(
        "1,000 kept records / pytest on 1,000 empty tests",
        "at most 2",
        lambda: run(folder, "1000", options, keeps=True),
        lambda: timed([BIN / "pytest", "test_empty.py"], folder).wall,
        3 * rounds,
    )


def main() -> None:
    cases = {each.__name__: each for each in (slow_records, real_oref0, rerun)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with scratch() as folder:
        make_repository(folder / "repo", {"a": {"worker.py": BUSY_WORKER}, "b": {"README": ""}})
        for case in asked.cases:
            cases[case](folder, asked.rounds)


if __name__ == "__main__":
    main()
