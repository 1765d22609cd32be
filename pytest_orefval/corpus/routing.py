"""Sorting a corpus into records, by their own zone and function, and files that are none."""

import os
import sys
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import display_path, shorten
from pytest_orefval.corpus.index import Entry, Index, load_index, save_index, stamp_of
from pytest_orefval.corpus.reading import read_files
from pytest_orefval.corpus.records import Record


@dataclass(frozen=True)
class Corpus:
    records: list[Record]
    skipped: dict[str, list[str]]
    """The paths of the files that are no record, by cause."""


def route(
    root: Path,
    paths: Iterable[str],
    known_functions: Collection[str],
    *,
    jobs: int = 1,
    index: Path | None = None,
) -> Corpus:
    corpus = Corpus([], {})
    for file, entry in _entries(root, list(map(os.fsencode, paths)), jobs, index):
        if not entry.cause and entry.function in known_functions:
            corpus.records.append(Record(file, sys.intern(entry.timezone), sys.intern(entry.function)))
        else:
            cause = entry.cause or f"unknown function {shorten(entry.function, 60)!r}"
            corpus.skipped.setdefault(cause, []).append(display_path(os.fsdecode(file)))
    return corpus


def _entries(
    root: Path, files: list[bytes], jobs: int, index_file: Path | None
) -> Iterable[tuple[bytes, Entry]]:
    index: Index = load_index(index_file) if index_file else {}
    prefix, started = os.fsencode(root) + b"/", time.time_ns()
    changed = {}
    with explaining_os_errors("read the corpus"):
        for file in files:
            stamp = stamp_of(os.stat(prefix + file))  # noqa: PTH116
            if file not in index or index[file].stamp != stamp:
                changed[file] = stamp
    found = read_files([prefix + file for file in changed], jobs)
    index.update(
        (file, Entry(stamp, *read)) for (file, stamp), read in zip(changed.items(), found, strict=True)
    )
    if index_file and (changed or len(index) > len(files)):
        save_index(index_file, {file: index[file] for file in files}, started)
    return zip(files, map(index.__getitem__, files), strict=True)
