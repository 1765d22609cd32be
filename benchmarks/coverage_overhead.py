"""What counting the changed lines adds to a run: --orefval-coverage=report against off, taking turns."""

import argparse
from statistics import median

from bench import BIN, Cost, report, scratch, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with scratch() as folder:
        timed([BIN / "orefval", "demo", "."], folder)
        for corpus, more in (("usual", ()), ("determinations", ("--function=determineBasal",))):
            timed([BIN / "orefval", "synth", f"--output={corpus}", f"--count={given.records}", *more], folder)
        oref0, sample = ("npm:oref0@0.7.0", "npm:oref0@0.7.1"), ("dev", "fix/rate-rounding")

        def compare(sides: tuple[str, str], corpus: str, mode: str, *more: str) -> Cost:
            for answers in folder.glob("cache/results/*"):
                answers.unlink()
            options = {"a": sides[0], "b": sides[1], "input": corpus, "coverage": mode, "cache": "cache"}
            command = [BIN / "pytest", *(f"--orefval-{name}={value}" for name, value in options.items())]
            return timed([*command, *more], folder, expected_code=1)

        # Installing is not replaying, so it is done first.
        for mode in ("off", "report"):
            compare(oref0, "determinations", mode, "-x", "-n0")
        for case, sides, corpus in (
            ("oref0, the usual mix", oref0, "usual"),
            ("oref0, determinations alone", oref0, "determinations"),
            ("the Python sample, the usual mix", sample, "usual"),
        ):
            ratios = []
            for turn in range(given.rounds):
                modes = ("off", "report") if turn % 2 else ("report", "off")
                seconds = {mode: compare(sides, corpus, mode).wall for mode in modes}
                ratios.append(seconds["report"] / seconds["off"])
            report(case, median(ratios), "at most 1.10", f"{min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
