"""Routing real-sized records on one core, and again with the index."""

import json
import os
import time
from collections.abc import Callable

from bench import compare_in_turns, scratch

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.walk import walk
from pytest_orefval.synth import write_corpus

RECORDS, ROUNDS = 1500, 9


def cpu_time_of(work: Callable[[], object]) -> Callable[[], float]:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return once


def main() -> None:
    with scratch() as folder:
        corpus = folder / "corpus"
        write_corpus(corpus, RECORDS, seed=1, mix="typical")

        def ours(index: bool) -> None:
            route(corpus, walk(corpus).paths, OREF_FUNCTIONS, index=folder / "index" if index else None)

        def parse_all() -> None:
            for file in corpus.rglob("*.json"):
                json.loads(file.read_bytes())

        def stat_all() -> None:
            for parent, _, names in os.walk(corpus):
                for name in names:
                    os.stat(f"{parent}/{name}")  # noqa: PTH116

        first, again = cpu_time_of(lambda: ours(False)), cpu_time_of(lambda: ours(True))
        compare_in_turns("json.loads / routing", "at least 5", cpu_time_of(parse_all), first, ROUNDS)
        ours(True)  # It writes the index.
        compare_in_turns(
            "routing again / a walk with stat", "at most 3", again, cpu_time_of(stat_all), ROUNDS
        )


if __name__ == "__main__":
    main()
