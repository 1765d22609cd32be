"""The course of an import: tell each row's kind from its content, and hand it to the reader of that kind."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import Announce
from pytest_orefval.importing import androidaps, batches
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.choices import Choices
from pytest_orefval.importing.fidelity import Audit
from pytest_orefval.importing.files import BadLine, SourceFile, open_source, rows_of
from pytest_orefval.importing.new_corpus import NewCorpus, new_corpus
from pytest_orefval.importing.nightscout.export import Export, collection_of
from pytest_orefval.importing.nightscout.moments import Moments
from pytest_orefval.importing.oref_files import OrefFiles
from pytest_orefval.importing.rig import Rig, find_rigs
from pytest_orefval.importing.values import BadFileError, Row, any_number, object_at

_MOST_LEVELS_AROUND_ROWS = 3


class Import:
    def __init__(self, choices: Choices, account: Account, audit: Audit, show_progress: Announce) -> None:
        self._choices, self._account, self._audit = choices, account, audit
        self._show_progress = show_progress
        self._export = Export(ZoneInfo(choices.zone) if choices.zone else None, account)
        self._bad_files: list[str] = []
        self._rows = 0
        self._known_settings = set(choices.settings)

    def run(self, paths: Sequence[Path], output: Path) -> list[str]:
        """Return the lines that say how faithful the records are."""
        choices, audit = self._choices, self._audit
        with ExitStack() as held:
            # Listed first, since the output may lie in a source.
            sources = [source for path in dict.fromkeys(paths) for source in open_source(path, held)]
            corpus = held.enter_context(new_corpus(output, self._account, choices.period))
            for source in sources:
                rigs = find_rigs(source)
                for root, files in rigs.items():
                    rig = Rig(root, files, self._zone(f"the rig {root}"), choices.settings, self._account)
                    rig.write_to(corpus, audit, has_autotune=source.has(root / "autotune"))
                passed_over = {file.path for files in rigs.values() for file in files}
                for file in source.files:
                    if file.path not in passed_over and not self._is_the_settings(file):
                        self._read(file, corpus)
            if self._export.rows:
                self._rebuild_moments(corpus)
            audit.stop_if_far()
            if audit.has_revision and not audit.used_revision:
                self._account.note("warning: --rev was not used, since there was no decision to replay")
            if not (len(corpus) and (self._export.rows or audit.counts.decisions or audit.counts.logged_iob)):
                return []
            corpus.say_how_faithful(audit.counts)
            return list(audit.lines(self._known_settings))

    def _is_the_settings(self, file: SourceFile) -> bool:
        settings = self._choices.settings_file
        return bool(
            settings and settings.name == file.path.name and settings.resolve() == Path(file.path).resolve()
        )

    def _read(self, file: SourceFile, corpus: NewCorpus) -> None:
        records_before, rows_before, faults_before = len(corpus), self._export.rows, self._account.faults
        try:
            rows = 0
            for rows, row in enumerate(rows_of(file), 1):
                self._rows += 1
                self._show_progress(f"reading {file.path}; rows so far: {self._rows:,}")
                self._take(row, file, rows - 1, corpus)
            is_of_the_export = file.is_named_as_a_collection or self._export.rows > rows_before
            if (
                is_of_the_export
                and self._account.faults - faults_before > rows / 2
                and len(corpus) == records_before
            ):
                self._bad_files.append(f"{file.path}: most of its rows cannot be used")
        except BadFileError as cause:
            if file.is_named:
                raise OrefvalError(f"{file.path}: {cause}. Nothing was imported.") from None
            corpus.take_back(records_before)
            if file.is_named_as_data or self._export.rows > rows_before:
                self._bad_files.append(f"{file.path}: {cause}")
            self._account.leave_out(f"a whole file: {cause}", file.path)

    def _take(self, row: Any, file: SourceFile, place: int, corpus: NewCorpus) -> None:
        account = self._account
        if not isinstance(row, dict):
            account.leave_out(row.why if isinstance(row, BadLine) else "a row that is no object", file.path)
            account.faults += 1
        elif batches.is_record(row):
            zone = row.get("timezone") or self._zone(f"a record in {file.path}")
            with account.leaving_out("Trio record", file.path):
                corpus.add(f"{file.stem}.{place}", batches.record_from(row, zone), row.get("id"))
        elif androidaps.is_replay_file(row):
            zone = self._zone(f"AndroidAPS's {file.path}")
            parts = OrefFiles(androidaps.SOURCE, zone, self._choices.settings, account)
            with account.leaving_out("AndroidAPS replay file", file.path):
                entry = corpus.add(file.stem, androidaps.determination_from(row, zone, parts))
                account.assume(androidaps.ASSUMPTION)
                self._audit.replay(entry, object_at(row, "output"))
        elif collection := collection_of(row):
            with account.leaving_out(f"Nightscout {collection}", file.path):
                self._export.add(collection, row)
        elif inner := list(_rows_within(row, _MOST_LEVELS_AROUND_ROWS)):
            for each in inner:
                self._take(each, file, place, corpus)
        elif 400 <= (status := any_number(row, "status") or 0) < 600:
            raise BadFileError(f"it is the server's error {status:.0f}, and not the rows that were asked for")
        else:
            account.leave_out("a row of no kind that we know", file.path)
            account.faults += 1

    def _rebuild_moments(self, corpus: NewCorpus) -> None:
        if self._bad_files:
            raise OrefvalError(
                f"{self._bad_files[0]}. It may be part of the Nightscout export, and every record would "
                "then lack its rows. Export it again, or move it away. Nothing was imported."
            )
        if len(corpus) and not self._export.has_profile:
            self._account.leave_out("Nightscout rows that come with no profile", times=self._export.kept_rows)
            return
        moments = Moments(self._export, self._choices, self._account, self._audit)
        self._known_settings = moments.settings.known
        moments.write_to(corpus, self._show_progress)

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
