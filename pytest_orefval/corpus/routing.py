"""Sorting a corpus into records, by their own zone and function, and files that are none."""

import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.corpus.records import NoRecordError, Record, read_record
from pytest_orefval.text import display_path, shorten


@dataclass(frozen=True)
class Corpus:
    records: list[Record]
    skipped: dict[str, list[str]]
    """The paths of the files that are no record, by cause."""


def route(root: Path, paths: Iterable[str], known_functions: Collection[str]) -> Corpus:
    corpus = Corpus([], {})
    for path in paths:
        try:
            _, timezone, function = read_record(root / path)
            if function not in known_functions:
                raise NoRecordError(f"unknown function {shorten(function, 60)!r}")
        except NoRecordError as cause:
            corpus.skipped.setdefault(str(cause), []).append(display_path(path))
        else:
            corpus.records.append(Record(os.fsencode(path), sys.intern(timezone), sys.intern(function)))
    return corpus
