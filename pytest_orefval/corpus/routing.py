"""Routing sorts a corpus into records, by their own zone and function. Filters then select among them."""

import os
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.files import explaining_os_errors, is_litter, stamp_of
from pytest_orefval.base.text import counted, display_path, first_of, shorten
from pytest_orefval.corpus.index import Entry, Index, load_index, save_index
from pytest_orefval.corpus.reading import read_files
from pytest_orefval.corpus.records import SEE_IMPORT
from pytest_orefval.oref.record import Record

_MOST_CAUSES = 20


@dataclass
class Corpus:
    records: list[Record]
    skipped: dict[str, list[str]]
    """The paths of the files that are no record, by cause."""
    broken_files: int = 0
    """So many of them may once have been records."""


def route(
    root: Path,
    paths: Iterable[str],
    known_functions: Collection[str],
    *,
    jobs: int = 1,
    index: Path | None = None,
    with_digests: bool = False,
    exports: Sequence[str] = (),
) -> Corpus:
    corpus = Corpus(
        [], {f"an archive or an export{SEE_IMPORT}": list(map(display_path, exports))} if exports else {}
    )
    for file, entry in _entries(root, list(map(os.fsencode, paths)), jobs, index, with_digests):
        if not entry.cause and entry.function in known_functions:
            digest = entry.digest if with_digests else ""
            zone, function = sys.intern(entry.timezone), sys.intern(entry.function)
            corpus.records.append(Record(file, zone, function, digest, moment=entry.moment))
        else:
            cause = entry.cause or f"unknown function {shorten(entry.function, 60)!r}"
            corpus.skipped.setdefault(cause, []).append(display_path(path := os.fsdecode(file)))
            corpus.broken_files += entry.is_broken and not is_litter(Path(path).name)
    return corpus


def select(
    records: Iterable[Record],
    *,
    functions: Collection[str] = (),
    timezones: Collection[str] = (),
    limit: int | None = None,
) -> list[Record]:
    """An empty filter takes everything. The limit keeps the first records of each function and zone."""
    taken: Counter[tuple[str, str]] = Counter()
    selected = []
    for record in records:
        if (functions and record.function not in functions) or (
            timezones and record.timezone not in timezones
        ):
            continue
        taken[record.function, record.timezone] += 1
        if limit is None or taken[record.function, record.timezone] <= limit:
            selected.append(record)
    return selected


def _entries(
    root: Path, files: list[bytes], jobs: int, index_file: Path | None, with_digests: bool
) -> Iterable[tuple[bytes, Entry]]:
    index: Index = load_index(index_file) if index_file else {}
    prefix, started = os.fsencode(root) + b"/", time.time_ns()
    changed = {}
    with explaining_os_errors("read the corpus"):
        for file in files:
            stamp = stamp_of(os.stat(prefix + file))  # noqa: PTH116
            known = index.get(file)
            if not known or known.stamp != stamp or (with_digests and not (known.digest or known.cause)):
                changed[file] = stamp
    found = read_files([prefix + file for file in changed], jobs, with_digests=with_digests)
    index.update(
        (file, Entry(stamp, *read)) for (file, stamp), read in zip(changed.items(), found, strict=True)
    )
    if index_file and (changed or len(index) > len(files)):
        save_index(index_file, {file: index[file] for file in files}, started)
    return zip(files, map(index.__getitem__, files), strict=True)


def cause_with_files(cause: str, paths: Sequence[str], most: int) -> str:
    what, way_out, _ = cause.partition(SEE_IMPORT)
    return f"{what}: {first_of(paths, most)}{way_out}"


def skipped_lines(skipped: Mapping[str, Sequence[str]]) -> Iterator[str]:
    if skipped:
        yield f"skipped {counted(sum(map(len, skipped.values())), 'file')} with no record to replay:"
    causes = sorted(skipped, key=lambda cause: (-len(skipped[cause]), cause))
    for cause in causes[:_MOST_CAUSES]:
        yield f"{len(skipped[cause]):9}  {cause_with_files(cause, skipped[cause], 10)}"
    if others := causes[_MOST_CAUSES:]:
        yield f"{sum(len(skipped[cause]) for cause in others):9}  {counted(len(others), 'other cause')}"
