"""Reading many files for their zone and function, on several cores if there are enough of them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec

from pytest_orefval.base.files import short_hash
from pytest_orefval.base.processes import ProcessGroup, environment
from pytest_orefval.corpus.records import NoRecordError, read_record

Found = tuple[str, str, str, bool, str]
"""The fields of a file's index entry, after its stamp."""

# Fewer would not repay starting a process.
FILES_FOR_A_PROCESS = 2000

_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as reading; reading.serve()"


def read_files(files: Sequence[bytes], jobs: int, *, with_digests: bool) -> list[Found]:
    read = partial(_read, with_digests)
    parts = max(1, min(jobs, len(files) // FILES_FOR_A_PROCESS))
    found: list[Found] = [("", "", "", False, "")] * len(files)
    with ExitStack() as stack:
        helpers = []
        # In strides, so that each process gets the same mix of sizes.
        for part in range(1, parts):
            request, reply = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            request.write(msgspec.msgpack.encode((with_digests, files[part::parts])))
            request.seek(0)
            argv = [sys.executable, "-c", _START, *sys.path]
            group = ProcessGroup(
                argv,
                cwd=Path.cwd(),
                env=environment(),
                stdin=request,
                stdout=reply,
                stderr=subprocess.DEVNULL,
            )
            helpers.append((stack.enter_context(group).process, reply))
        found[::parts] = map(read, files[::parts])
        for part, (process, reply) in enumerate(helpers, 1):
            if process.wait():
                # Whatever stopped it, we meet it here, where it can be named.
                found[part::parts] = map(read, files[part::parts])
            else:
                reply.seek(0)
                found[part::parts] = msgspec.msgpack.decode(reply.read(), type=list[Found])
    return found


def serve() -> None:
    with_digests, files = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[bool, list[bytes]])
    sys.stdout.buffer.write(msgspec.msgpack.encode([_read(with_digests, file) for file in files]))


def _read(with_digest: bool, file: bytes) -> Found:
    try:
        content, timezone, function = read_record(os.fsdecode(file), exact_depth=False)
    except NoRecordError as cause:
        return "", "", str(cause), cause.is_broken, ""
    return timezone, function, "", False, short_hash(content) if with_digest else ""
