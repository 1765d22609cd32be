"""A first run and reruns on real oref0, against a bare script that feeds the same workers."""

import argparse
import shutil

from bench import BIN, bare_pipes, report_pairs, scratch, timed

from pytest_orefval.base.resources import WORKERS
from pytest_orefval.synth import write_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with scratch() as folder:
        write_corpus(corpus := folder / "fixed_bug_inputs", asked.records, seed=1, mix="typical")

        def compare(b: str, *more: str) -> float:
            options = ("--orefval-a=npm:oref0@0.7.0", f"--orefval-b={b}", f"--orefval-cache={folder}/cache")
            return timed([BIN / "pytest", *options, "--junitxml=report.xml", *more], folder, 1).wall

        # Installing is not replaying, so it is done first.
        few = ("--orefval-function=makeProfile", "--orefval-limit=1", "-n0")
        compare(released := "npm:oref0@0.7.1", *few)
        roots = sorted(folder.glob("cache/builds/*/root"))
        newer = next(root for root in roots if '"0.7.1"' in (root / "package.json").read_text())
        compare(copied := f"dir:{newer}", *few)

        def first_run() -> float:
            shutil.rmtree(folder / "cache/results")
            return compare(released)

        def floor() -> float:
            return bare_pipes(corpus, ["node", WORKERS / "node_worker.js"], roots)

        first, one_kept, both_kept = [], [], []
        for turn in range(asked.rounds):
            seconds = {each: each() for each in ((first_run, floor) if turn % 2 else (floor, first_run))}
            first.append((seconds[first_run], seconds[floor]))
            both_kept.append((compare(released), seconds[floor]))
            one_kept.append((compare(copied), seconds[floor]))
        report_pairs("first run", "at most 1.10", first)
        report_pairs("A is kept, B is new", "at most 0.60", one_kept)
        report_pairs("both kept", "at most 0.10", both_kept)


if __name__ == "__main__":
    main()
