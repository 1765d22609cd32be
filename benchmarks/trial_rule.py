"""How often the trial's rule says WORSE of harmless changes to oref0 0.7.1, and of planted harms."""

import argparse
import re
import shutil
import subprocess

from bench import BIN, scratch, timed

DOSING = "lib/determine-basal/determine-basal.js"
NEVER_MORE = (
    "module.exports = function () { var answer = determine_basal.apply(this, arguments); "
    "var basal = arguments[3].current_basal; delete answer.units; "
    "if (answer.rate > basal) answer.rate = basal; return answer; };"
)
# Each change is a file, a pattern and what replaces it.
HARMLESS = {
    "rates-rounded-up": ("lib/round-basal.js", r"round\((basal \* (?:20|\w+scale))\)", r"ceil(\1 - 1e-9)"),
    "rates-rounded-down": ("lib/round-basal.js", r"round\((basal \* (?:20|\w+scale))\)", r"floor(\1 + 1e-9)"),
    "temp-sent-again-sooner": ("lib/basal-set-temp.js", r"(rate \* )1\.2", r"\g<1>1.1"),
    "iob-in-steps-of-0.05": ("lib/iob/total.js", r"(\(iob \* )1000\) / 1000", r"\g<1>20) / 20"),
    "trends-in-steps-of-0.25": ("lib/glucose-get-last.js", r"(_avgdelta \* )100 \) / 100", r"\g<1>4) / 4"),
}
HARMS = {
    "microboluses-doubled": (DOSING, r"(var microBolus = )", r"\1 2 * "),
    "never-above-the-schedule": (DOSING, r"module\.exports = \w+;", NEVER_MORE),
    "no-max-iob": (DOSING, r"(var max_iob = )[^;]+", r"\1 1000"),
    "no-low-threshold": (DOSING, r"(var threshold = )[^;]+", r"\1 0"),
}


def main() -> None:
    changes = HARMLESS | HARMS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", nargs="+", choices=changes, default=list(changes))
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--people", type=int, default=16)
    asked = parser.parse_args()
    with scratch() as folder:
        timed(["npm", "pack", "--silent", "oref0@0.7.1"], folder)
        shutil.unpack_archive(folder / "oref0-0.7.1.tgz", folder)
        for name in asked.changes:
            path, pattern, replacement = changes[name]
            file = shutil.copytree(folder / "package", folder / name) / path
            text, count = re.subn(pattern, replacement, file.read_text())
            assert count, name
            file.write_text(text)
            for seed in range(asked.seeds):
                options = (f"--seed={seed}", f"--people={asked.people}", f"--cache={folder}/cache")
                command = [BIN / "orefval", "trial", "dir:package", f"dir:{name}", *options, "--coverage=off"]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
                last = (done.stdout or done.stderr).splitlines()[-1]
                print(f"{name}, seed {seed}: {last.partition('. ')[0]}", flush=True)


if __name__ == "__main__":
    main()
