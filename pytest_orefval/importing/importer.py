"""The course of an import: tell each row's kind from its content, and hand it to the reader of that kind."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import Announce
from pytest_orefval.importing import androidaps, batches
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.files import BAD_LINE, BadFileError, SourceFile, open_source, rows_of
from pytest_orefval.importing.new_corpus import NewCorpus, new_corpus
from pytest_orefval.importing.nightscout.export import Export, collection_of
from pytest_orefval.importing.nightscout.moments import Determine, Moments
from pytest_orefval.importing.oref_files import OrefFiles
from pytest_orefval.importing.rig import Rig, find_rigs
from pytest_orefval.importing.values import Row

_MOST_LEVELS_AROUND_ROWS = 3


@dataclass(frozen=True)
class Choices:
    zone: str | None = None
    settings: Row = field(default_factory=dict)
    every_minutes: float = 60
    determiner: Callable[[str], Determine] | None = None
    """Builds a revision, given the first zone that it will serve."""


class Import:
    def __init__(self, choices: Choices, account: Account, show_progress: Announce) -> None:
        self._choices, self._account, self._show_progress = choices, account, show_progress
        self._export = Export(ZoneInfo(choices.zone) if choices.zone else None, account)
        self._bad_files: list[str] = []
        self._rows = 0

    def run(self, paths: Sequence[Path], output: Path) -> None:
        with ExitStack() as held:
            # Listed first, since the output may lie in a source.
            sources = [source for path in dict.fromkeys(paths) for source in open_source(path, held)]
            corpus = held.enter_context(new_corpus(output, self._account))
            for source in sources:
                rigs = find_rigs(source)
                for root, files in rigs.items():
                    rig = Rig(
                        root, files, self._zone(f"the rig {root}"), self._choices.settings, self._account
                    )
                    rig.write_to(corpus, has_autotune=source.has(root / "autotune"))
                of_rigs = {file.path for files in rigs.values() for file in files}
                for file in source.files:
                    if file.path not in of_rigs:
                        self._read(file, corpus)
            if self._export.rows:
                self._rebuild_moments(corpus)
            elif self._choices.determiner:
                self._account.note("warning: --rev was not used, since it serves only a Nightscout export")

    def _read(self, file: SourceFile, corpus: NewCorpus) -> None:
        records_before = len(corpus)
        try:
            for place, row in enumerate(rows_of(file)):
                self._rows += 1
                self._show_progress(f"reading {file.path}; rows so far: {self._rows:,}")
                self._take(row, file, place, corpus)
        except BadFileError as cause:
            if file.is_named:
                raise OrefvalError(f"{file.path}: {cause}. Nothing was imported.") from None
            corpus.take_back(records_before)
            self._bad_files.append(f"{file.path}: {cause}")
            self._account.leave_out(f"a whole file: {cause}", file.path)

    def _take(self, row: Any, file: SourceFile, place: int, corpus: NewCorpus) -> None:
        account = self._account
        if not isinstance(row, dict):
            account.leave_out(
                "a line that is not JSON" if row is BAD_LINE else "a row that is no object", file.path
            )
        elif batches.is_record(row):
            zone = row.get("timezone") or self._zone(f"a record in {file.path}")
            with account.leaving_out("Trio record", file.path):
                corpus.add(f"{file.stem}.{place}", batches.record_from(row, zone), row.get("id"))
        elif androidaps.is_replay_file(row):
            zone = self._zone(f"AndroidAPS's {file.path}")
            parts = OrefFiles(androidaps.SOURCE, zone, self._choices.settings, account)
            with account.leaving_out("AndroidAPS replay file", file.path):
                corpus.add(file.stem, androidaps.determination_from(row, zone, parts))
                account.assume(androidaps.ASSUMPTION)
        elif collection := collection_of(row):
            with account.leaving_out(f"Nightscout {collection}", file.path):
                self._export.add(collection, row)
        elif inner := list(_rows_within(row, _MOST_LEVELS_AROUND_ROWS)):
            for each in inner:
                self._take(each, file, place, corpus)
        else:
            account.leave_out("a row of no kind that we know", file.path)

    def _rebuild_moments(self, corpus: NewCorpus) -> None:
        choices = self._choices
        if self._bad_files:
            raise OrefvalError(
                f"{self._bad_files[0]}. It may be part of the Nightscout export, and every record would "
                "then lack its rows. Export it again, or move it away. Nothing was imported."
            )
        if len(corpus) and not self._export.has_profile:
            self._account.leave_out("Nightscout rows that come with no profile", times=self._export.kept_rows)
            return
        moments = Moments(self._export, choices.zone, choices.settings, self._account)
        determine = choices.determiner(choices.zone or "UTC") if choices.determiner else None
        clocks = moments.clocks(choices.every_minutes)
        for done, clock in enumerate(clocks, 1):
            moments.write(clock, corpus, determine)
            self._show_progress(f"wrote the records of {done:,} of {len(clocks):,} moments")

    def _zone(self, what: str) -> str:
        if self._choices.zone is None:
            raise OrefvalError(
                f"{what} names no timezone, and we never guess one. Give --timezone, such as Europe/Berlin."
            )
        return self._choices.zone


def _rows_within(value: Any, levels: int) -> Iterator[Row]:
    """Such as those of `{"entries": [...], "treatments": [...]}`."""
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(member, dict) and (batches.is_record(member) or collection_of(member)):
            yield member
        elif levels > 1:
            yield from _rows_within(member, levels - 1)
