"""What counting changed lines and checking dose limits add to a run, each against `off`, taking turns."""

import argparse
from functools import partial

from bench import BIN, compare_in_turns, scratch, timed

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

        def compare(sides: tuple[str, str], corpus: str, *more: str) -> float:
            for answers in folder.glob("cache/results/*"):
                answers.unlink()
            options = {"a": sides[0], "b": sides[1], "input": corpus, "cache": "cache"}
            command = [BIN / "pytest", *(f"--orefval-{name}={value}" for name, value in options.items())]
            return timed([*command, *more], folder, expected_code=1).wall

        # Installing is not replaying, so it is done first.
        compare(OREF0, "determinations", "-x", "-n0")
        for option, most, case, sides, corpus in CASES:
            on, off = (
                partial(compare, sides, corpus, f"--orefval-{option}={mode}") for mode in ("report", "off")
            )
            compare_in_turns(f"{option}: {case}", f"at most {most}", on, off, given.rounds)


if __name__ == "__main__":
    main()
