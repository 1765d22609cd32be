"""A review of a change to oref0, against its search alone and against a review of a change to its README."""

import argparse
import resource
import shutil
import sys

from bench import BIN, compare_in_turns, report, scratch, timed

GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
DOSING = "lib/determine-basal/determine-basal.js"
# No record reaches this, so the search takes all its time.
UNREACHED = "\nif (process.env.NEVER_SET) module.exports.unused = true;\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with scratch() as folder:
        timed(["npm", "pack", "--silent", "oref0@0.7.1"], folder)
        shutil.unpack_archive(folder / "oref0-0.7.1.tgz", folder)
        timed([*GIT, "init", "--initial-branch=dev"], repo := folder / "package")
        timed([*GIT, "add", "--all"], repo)
        timed([*GIT, "commit", "--no-gpg-sign", "--message=dev"], repo)
        for branch, name in (("code", DOSING), ("readme", "README.md")):
            timed([*GIT, "checkout", "-b", branch, "dev"], repo)
            (repo / name).write_text((repo / name).read_text() + UNREACHED)
            timed([*GIT, "commit", "--no-gpg-sign", "--all", f"--message={branch}"], repo)

        def run(*arguments: str, code: int) -> float:
            for made in (folder / "cache/results", repo / "output"):
                shutil.rmtree(made, ignore_errors=True)
            return timed([BIN / "orefval", *arguments, f"--cache={folder}/cache"], repo, code).wall

        reviews: list[float] = []

        def review() -> float:
            reviews.append(run("review", "code", code=2))
            return reviews[-1]

        def search() -> float:
            return run("search", "dev", "code", "--seconds=60", "--output=output", code=0)

        run("review", "readme", code=0)  # Installing is not reviewing, so it is done first.
        compare_in_turns("a review, against its search", "at most 2", review, search, asked.rounds)
        readme = run("review", "readme", code=0)
        report("a change to the README, against code", readme / reviews[-1], "at most 0.1", f"{readme:.1f} s")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
        report("peak MB of any process", megabytes, "under 500", "in all rounds")


if __name__ == "__main__":
    main()
