"""Routing real-sized records on one core, and again with the index."""

import json
import os
import time
from collections.abc import Callable

from bench import report, scratch

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.walk import walk
from pytest_orefval.synth import write_corpus

RECORDS = 1500


def best(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(5))


def main() -> None:
    with scratch() as folder:
        corpus = folder / "corpus"
        write_corpus(corpus, RECORDS, seed=1)

        def ours(index: bool) -> None:
            route(corpus, walk(corpus).paths, OREF_FUNCTIONS, index=folder / "index" if index else None)

        def parse_all() -> None:
            for file in corpus.rglob("*.json"):
                json.loads(file.read_bytes())

        def stat_all() -> None:
            for parent, _, names in os.walk(corpus):
                for name in names:
                    os.stat(f"{parent}/{name}")  # noqa: PTH116

        detail = f"{RECORDS} records, CPU time, best of 5"
        report("json.loads / routing", best(parse_all) / best(lambda: ours(False)), "at least 5", detail)
        report(
            "routing again / a walk with stat", best(lambda: ours(True)) / best(stat_all), "at most 3", detail
        )


if __name__ == "__main__":
    main()
