"""What looking at the records' inputs costs, and how often it finds a pattern in records drawn by lot."""

import random
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from bench import report, scratch

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.corpus.records import load
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.walk import walk
from pytest_orefval.explain.inputs.constants import ConstantsWatch
from pytest_orefval.explain.inputs.contrasts import Inputs, study_run
from pytest_orefval.explain.inputs.payload import settings_in
from pytest_orefval.explain.inputs.separation import separate
from pytest_orefval.explain.inputs.situations import situations_in
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Record
from pytest_orefval.synth import write_corpus

RECORDS, FULL_SIZE, LOTS = 300, 239_064, 300


def cpu(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def in_lanes(corpus: Path, records: list[Record]) -> None:
    entries, watch = [load(corpus, record) for record in records], ConstantsWatch()
    rounds = [
        (cpu(lambda: [*map(watch.news, entries)]), cpu(lambda: [load(corpus, each) for each in records]))
        for _ in range(10)
    ]
    watching, loading = map(min, zip(*rounds, strict=True))
    detail = f"{watching / len(records) * 1e3:.2f} ms for a record, CPU time, best of 10"
    report("watching settings / reading the record", watching / loading, "at most 1.5", detail)


def at_full_size(corpus: Path, records: list[Record]) -> None:
    """Links to the real-sized records make up the number, and 8% of each function differ."""
    draw, plan, outcomes = random.Random(1), [], []
    for number in range(FULL_SIZE // len(records)):
        (corpus.parent / f"{number}").symlink_to(corpus)
        plan += (Record(b"%d/%b" % (number, each.file), each.timezone, each.function) for each in records)
    for record in plan:
        keys = ("output.x",) if draw.random() < 0.08 else ()
        outcomes.append(Outcome(record.path, record.function, record.timezone, ("ok", "ok"), keys))

    def study() -> None:
        study_run(Inputs(), outcomes, corpus.parent, plan, began=time.time(), shards=None)

    print(
        f"setting apart {len(plan)} records, with mismatches in all five functions: {cpu(study):.1f} s of CPU"
    )
    tracemalloc.start()
    study()
    print(f"its peak memory: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB", flush=True)
    tracemalloc.stop()


def by_lot(corpus: Path, records: list[Record]) -> None:
    draw, claims = random.Random(1), 0
    payloads = ((payload_of(load(corpus, record)), record.timezone) for record in records[:100])
    rows = [settings_in(payload) | situations_in(payload, zone) for payload, zone in payloads]
    for _ in range(LOTS):
        draw.shuffle(rows)
        marked = draw.choice((2, 4, 6, 12, 30, 50, 90))
        claims += bool(separate(rows[:marked], rows[marked:]).patterns)
    report("groups drawn by lot that get a pattern", claims / LOTS, "at most 0.01", f"{claims} of {LOTS}")


def main() -> None:
    with scratch() as folder:
        corpus = folder / "corpus"
        write_corpus(corpus, RECORDS, seed=1)
        records = list(route(corpus, walk(corpus).paths, OREF_FUNCTIONS, index=None).records)
        for measure in (in_lanes, at_full_size, by_lot):
            measure(corpus, records)


if __name__ == "__main__":
    main()
