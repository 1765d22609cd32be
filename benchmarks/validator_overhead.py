"""What we add to the time that oref-validator takes by itself, measured on our stand-in for it."""

import argparse
import sys
from pathlib import Path

from bench import BIN, JOBS, make_repository, report, scratch, timed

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
    count = parser.parse_args().records
    with scratch() as folder:
        home = folder / "validator"
        write_corpus(home / "fixed_bug_inputs", count, seed=1)
        lay_out_harness(home)
        make_repository(home / "Trio", {"a": {"oref.py": ALGORITHM}, "b": {"README": "the same answers"}})
        timed(["./build.sh"], home)
        theirs = [".build/release/oref-validator", "run", "--jobs", JOBS, "--strip-nondeterministic"]
        alone = sum(timed([*theirs, "--output", folder / side], home).wall for side in "ab")
        ours = timed(
            [BIN / "orefval", "compare", "a", "b", "--jobs", JOBS, "--cache", folder / "cache"], home
        )
        detail = f"{count} records: {ours.wall:.0f} s against {alone:.0f} s for its two runs"
        report("orefval compare / oref-validator", ours.wall / alone, "at most 1.15", detail)


if __name__ == "__main__":
    main()
