"""What counting changed lines and checking dose limits add to a run, each against `off`, taking turns."""

import argparse
from statistics import median

from bench import BIN, Cost, report, scratch, timed

OREF0, SAMPLE = ("npm:oref0@0.7.0", "npm:oref0@0.7.1"), ("dev", "fix/rate-rounding")
CASES = (
    ("coverage", "1.10", "oref0, the usual mix", OREF0, "usual"),
    ("coverage", "1.10", "oref0, determinations alone", OREF0, "determinations"),
    ("coverage", "1.10", "the Python sample, the usual mix", SAMPLE, "usual"),
    ("dose-limits", "1.05", "oref0, determinations alone", OREF0, "determinations"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with scratch() as folder:
        timed([BIN / "orefval", "demo", "."], folder)
        for corpus, more in (("usual", ()), ("determinations", ("--function=determineBasal",))):
            timed([BIN / "orefval", "synth", f"--output={corpus}", f"--count={given.records}", *more], folder)

        def compare(sides: tuple[str, str], corpus: str, *more: str) -> Cost:
            for answers in folder.glob("cache/results/*"):
                answers.unlink()
            options = {"a": sides[0], "b": sides[1], "input": corpus, "cache": "cache"}
            command = [BIN / "pytest", *(f"--orefval-{name}={value}" for name, value in options.items())]
            return timed([*command, *more], folder, expected_code=1)

        # Installing is not replaying, so it is done first.
        compare(OREF0, "determinations", "-x", "-n0")
        for option, most, case, sides, corpus in CASES:
            ratios = []
            for turn in range(given.rounds):
                modes = ("off", "report") if turn % 2 else ("report", "off")
                seconds = {mode: compare(sides, corpus, f"--orefval-{option}={mode}").wall for mode in modes}
                ratios.append(seconds["report"] / seconds["off"])
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            report(f"{option}: {case}", median(ratios), f"at most {most}", spread)


if __name__ == "__main__":
    main()
