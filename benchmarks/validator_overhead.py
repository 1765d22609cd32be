"""What we add to the time that oref-validator takes by itself, measured on our stand-in for it."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from bench import BIN, JOBS, compare_in_turns, make_repository, scratch, timed

from pytest_orefval.synth import write_corpus

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.harness import lay_out_harness

ALGORITHM = """
import time

def iob(payload):
    until = time.process_time() + 0.025
    while time.process_time() < until:
        pass
    return {"clock": payload["clock"], "forecast": [step / 7 for step in range(48)]}

meal = autosens = determineBasal = makeProfile = iob
NONDETERMINISTIC_KEYS = {}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with scratch() as folder:
        home = folder / "validator"
        write_corpus(home / "fixed_bug_inputs", asked.records, seed=1, mix="typical")
        lay_out_harness(home)
        make_repository(home / "Trio", {"a": {"oref.py": ALGORITHM}, "b": {"README": "the same answers"}})
        timed(["./build.sh"], home)
        theirs = [".build/release/oref-validator", "run", "--jobs", JOBS, "--strip-nondeterministic"]
        ours = [BIN / "orefval", "compare", "a", "b", "--jobs", JOBS, "--cache", folder / "cache"]
        timed([*ours, "--limit=1"], home)  # Building is not replaying.

        def compare() -> float:
            shutil.rmtree(folder / "cache/results")
            return timed(ours, home).wall

        def alone() -> float:
            return sum(timed([*theirs, "--output", tempfile.mkdtemp(dir=folder)], home).wall for _ in "ab")

        compare_in_turns("orefval compare / oref-validator", "at most 1.15", compare, alone, asked.rounds)


if __name__ == "__main__":
    main()
