"""The corpus that an import writes. Its records appear together at the end, or not at all."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_orefval.base.files import explaining_os_errors, remove_tree, short_hash
from pytest_orefval.base.json_text import MAX_DEPTH, nests_too_deep
from pytest_orefval.base.private import FILE_MODE, FOLDER_MODE, create_private_folder
from pytest_orefval.corpus.imported import FILE_NAME, Fidelity
from pytest_orefval.corpus.records import MAX_BYTES
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.period import Period
from pytest_orefval.importing.values import LeftOutError, NotNeededError, Row, seconds
from pytest_orefval.oref.payloads import Part, record_for
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.oref.trio_types import why_undecodable

encode = msgspec.json.Encoder(decimal_format="number").encode


class _Written(NamedTuple):
    file: Path
    function: str
    identities: set[str]
    fault: str | None


class NewCorpus:
    def __init__(self, folder: Path, account: Account, period: Period) -> None:
        self._folder, self._account, self._period = folder, account, period
        self._written: list[_Written] = []
        self._identities: set[str] = set()
        self._times_named: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._written)

    def add(self, name: str, record: Row, identity: object = None) -> Input:
        """Raises LeftOutError. A record is a duplicate by its content, or by its `identity`."""
        function, zone = record["function"], record["timezone"]
        if any(self._period):
            clock = seconds(record[f"{function}Input"].get(Part.CLOCK)) or seconds(record.get("createdAt"))
            if not (clock and self._period.holds(clock, zone)):
                raise NotNeededError("outside --from and --to")
        try:
            content = encode(record)
        except (RecursionError, UnicodeError):
            raise LeftOutError("it cannot be written as JSON") from None
        if len(content) > MAX_BYTES or nests_too_deep(content):
            raise LeftOutError(f"it is over the limit of {MAX_BYTES >> 20} MiB or {MAX_DEPTH} levels")
        identities = {short_hash(content), *([f"id {identity}"] if identity else [])}
        if not self._identities.isdisjoint(identities):
            raise LeftOutError("a duplicate")
        file = self._folder / f"{function}Input" / zone / self._free_name(function, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        self._identities |= identities
        self._written.append(_Written(file, function, identities, why_undecodable(function, content)))
        return Input(Record(b"an imported record", zone, function), content)

    def take_back(self, down_to: int) -> None:
        for file, _, identities, _ in self._written[down_to:]:
            file.unlink()
            self._identities -= identities
        del self._written[down_to:]

    def say_how_faithful(self, fidelity: Fidelity) -> None:
        (self._folder / FILE_NAME).write_bytes(encode(fidelity))

    def count(self) -> None:
        self._account.imported.update(each.function for each in self._written)
        self._account.undecodable.update(each.fault for each in self._written if each.fault)

    def _free_name(self, function: str, name: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[-100:] or "record"
        # In lower case, for a Mac's disk. No stem has a `+`.
        self._times_named[key := f"{function} {stem.lower()}"] += 1
        times = self._times_named[key]
        return f"{stem}+{times}.json" if times > 1 else f"{stem}.json"


@contextmanager
def new_corpus(folder: Path, account: Account, period: Period) -> Iterator[NewCorpus]:
    """The folder must be new or empty."""
    was_there, partial = folder.exists(), folder / f".{uuid.uuid4().hex}.partial"
    with explaining_os_errors(f"write to {folder}"):
        try:
            folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
            create_private_folder(partial)
            yield (corpus := NewCorpus(partial, account, period))
            corpus.count()
            if len(corpus):
                for part in list(partial.iterdir()):
                    part.chmod(FOLDER_MODE if part.is_dir() else FILE_MODE)
                    part.rename(folder / part.name)
        finally:
            remove_tree(partial)
            if not was_there:
                with suppress(OSError):
                    folder.rmdir()


def envelope(source: str, function: str, zone: str, payload: Row, moment: float | None = None) -> Row:
    """The records of one moment share a `createdAt`, though their clocks may differ."""
    clock = payload[Part.CLOCK]
    identity = str(uuid.UUID(short_hash(f"{source} {function} {clock}".encode()))).upper()
    return record_for(function, zone, payload, id=identity, createdAt=moment or clock, importedFrom=source)


def stamp(clock: float) -> str:
    return f"{datetime.fromtimestamp(clock, UTC):%Y%m%dT%H%M%SZ}"
