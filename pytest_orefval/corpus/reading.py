"""Files are read for their zone and function, on several cores if there are enough of them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.base.helpers import Helpers, read_setup, serve
from pytest_orefval.corpus.records import NoRecordError, moment_of, read_record

EntryFields = tuple[str, str, str, bool, str, str]
"""These are the fields of a file's index entry, after its stamp."""

# Fewer would not repay starting a process.
FILES_FOR_A_PROCESS = 2000


def read_files(files: Sequence[bytes], jobs: int, *, with_digests: bool) -> list[EntryFields]:
    batches = [files[n : n + FILES_FOR_A_PROCESS] for n in range(0, len(files), FILES_FOR_A_PROCESS)]
    processes = max(1, min(jobs, len(files) // FILES_FOR_A_PROCESS))
    helpers = Helpers(serve_reading, with_digests, list[EntryFields], max(1, processes - 1))
    try:
        shared = {n: helpers.submit(batch) for n, batch in enumerate(batches) if n % processes}
        read = {n: _read_all(with_digests, batch) for n, batch in enumerate(batches) if n not in shared}
        for n, future in shared.items():
            with suppress(OrefvalError):
                read[n] = future.result()
    finally:
        helpers.stop()
    # Whatever stopped a helper, we meet it here, where it can be named.
    return [each for n, batch in enumerate(batches) for each in read.get(n) or _read_all(with_digests, batch)]


def serve_reading() -> None:
    serve(list[bytes], partial(_read_all, read_setup(bool)))


def _read_all(with_digests: bool, files: Sequence[bytes]) -> list[EntryFields]:
    return [_read(with_digests, file) for file in files]


def _read(with_digest: bool, file: bytes) -> EntryFields:
    try:
        content, timezone, function = read_record(os.fsdecode(file), exact_depth=False)
    except NoRecordError as cause:
        return "", "", str(cause), cause.is_broken, "", ""
    moment = moment_of(content) if function in ("autosens", "meal") else ""
    return timezone, function, "", False, short_hash(content) if with_digest else "", moment
