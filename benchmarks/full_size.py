"""Our own cost for a corpus of the real size and mix: small records, and a worker that does nothing."""

import argparse
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from bench import BIN, Cost, make_repository, report, report_pairs, scratch, timed

from pytest_orefval.synth import ZONES

REAL_MIX = {"meal": 133_825, "iob": 82_268, "determineBasal": 20_767, "autosens": 2_204}
FULL_SIZE, MISMATCHES, BASELINE_ITEMS = sum(REAL_MIX.values()), 20_000, 24_000

WORKER = """
import json, os, sys, time
probe = json.loads(input())["probe"]
print(json.dumps({"protocol": 1, "offsets": [time.localtime(t).tm_gmtoff for t in probe]}), flush=True)
differs = os.path.exists("differs")
for seq, line in enumerate(sys.stdin.buffer, 1):
    os.write(1, b'{"seq":%d,"status":"ok","output":{"rate":%d}}\\n' % (seq, differs and b"marked" in line))
"""
EMPTY_TEST = (
    f"import pytest\n@pytest.mark.parametrize('n', range({BASELINE_ITEMS}))\ndef test_empty(n): pass\n"
)


def write_small_records(corpus: Path, count: int) -> None:
    draw = random.Random(1)
    functions = draw.choices(list(REAL_MIX), list(REAL_MIX.values()), k=count)
    zones = draw.choices(ZONES, [12 if zone == "America/Los_Angeles" else 1 for zone in ZONES], k=count)
    marked = set(draw.sample(range(count), count * MISMATCHES // FULL_SIZE))
    for number, (function, zone) in enumerate(zip(functions, zones, strict=True)):
        file = corpus / f"{function}Input" / zone / f"{draw.getrandbits(144):036x}.0.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        payload = {"n": number, "note": "marked" if number in marked else ""}
        file.write_text(json.dumps({"timezone": zone, "function": function, f"{function}Input": payload}))


def with_peak_memory(command: list[object], folder: Path, code: int) -> tuple[Cost, dict[str, float]]:
    """In MB, for the controller and for the largest of the processes under it."""
    peaks: dict[str, float] = defaultdict(float)
    done = threading.Event()

    def watch() -> None:
        while not done.is_set():
            for controller in psutil.Process().children():
                with suppress(psutil.Error):
                    for role, processes in (
                        ("controller", [controller]),
                        ("worker", controller.children(recursive=True)),
                    ):
                        peaks[role] = max([peaks[role], *(p.memory_info().rss / 1e6 for p in processes)])
            time.sleep(0.5)

    threading.Thread(target=watch).start()
    try:
        return timed(command, folder, code), peaks
    finally:
        done.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=FULL_SIZE)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    count = asked.records
    with scratch() as folder:
        make_repository(
            folder / "repo", {"a": {"worker.py": WORKER}, "same": {"README": ""}, "other": {"differs": ""}}
        )
        (folder / "test_empty.py").write_text(EMPTY_TEST)

        def stock() -> float:
            command = [BIN / "pytest", "test_empty.py", "-nlogical", "--junitxml=stock.xml"]
            return timed(command, folder).cpu / BASELINE_ITEMS * 1e3

        def compare(corpus: str, b: str) -> tuple[Cost, dict[str, float]]:
            places = (
                f"--orefval-input={corpus}",
                "--orefval-repo=repo",
                f"--orefval-cache={tempfile.mkdtemp(dir=folder)}",
            )
            sides = (
                "--orefval-a=a",
                f"--orefval-b={b}",
                f'--orefval-worker=exec "{sys.executable}" -S worker.py',
            )
            command = [BIN / "pytest", "orefval", *places, *sides, "--junitxml=report.xml", "--cache-clear"]
            return with_peak_memory(command, folder, int(b == "other"))

        for corpus, size in (("tenth", count // 10), ("whole", count)):
            write_small_records(folder / corpus, size)

        # A tenth is short enough to take turns with its floor. The whole runs once, between those rounds.
        tenth, items, mismatches = count // 10, [], []
        for turn in range(asked.rounds):
            if turn == asked.rounds // 2:
                whole, peaks = compare("whole", "same")
            halves = [
                stock,
                lambda: compare("tenth", "same")[0].cpu,
                lambda: compare("tenth", "other")[0].cpu,
            ]
            order = -1 if turn % 2 else 1
            floor, same, other = [each() for each in halves[::order]][::order]
            items.append((same / tenth * 1e3, floor))
            mismatches.append((other, same))
        report_pairs("CPU for an item of a tenth / stock pytest and xdist, in ms", "at most 1.15", items)
        of_whole = [(whole.cpu / count * 1e3, floor) for _, floor in items]
        report_pairs("CPU for an item of the whole / the same", "at most 1.15", of_whole)
        report_pairs("CPU with 8% mismatches / with none", "at most 1.10", mismatches)
        growth = whole.cpu / statistics.median(same for _, same in mismatches)
        report("CPU for 10 times the records", growth, "at most 12", f"{count} records in {whole.wall:.0f} s")
        for role, most in (("controller", 1000), ("worker", 200)):
            print(f"peak memory of a {role}: {peaks[role]:.0f} MB (target: under {most})", flush=True)


if __name__ == "__main__":
    main()
