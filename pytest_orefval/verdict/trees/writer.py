"""An output tree is written so that the run can be stopped at any moment, and resumed.

An unfinished tree holds a journal: one line for its origin, then one for each envelope that is whole.
A finished tree holds the same facts in its manifest, and no other file of ours, so `diff -r` works on it.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.base.environment import Environment
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import is_litter, lock_folder, remove_tree, replacing, short_hash
from pytest_orefval.base.guard import FolderKind, Output, check_outputs
from pytest_orefval.base.marks import JOURNAL, MANIFEST, has_mark
from pytest_orefval.base.private import FOLDER_MODE, keep_out_of_git
from pytest_orefval.base.text import display_path
from pytest_orefval.verdict.trees.envelope import ENVELOPE
from pytest_orefval.verdict.trees.manifest import Hashes, Ledger, Manifest, Origin, read_manifest
from pytest_orefval.verdict.trees.superseded import note_beside

_THEIR_ENVELOPE = rb'(?s)\A(?=.*"status"\s*:\s*"(ok|error|decodeError)")(?=.*"(durationSeconds|errorType)")'
_WHAT_DIFFERS = {
    "content": "other content",
    "build": "another build (the build command, or a file that it reads, differs)",
    "worker": "another worker, or another release of ours",
    "runtime": "another runtime",
    "stripped": "another --strip-nondeterministic setting, or other nondeterministic keys",
}


def _objection(folder: Path) -> str | None:
    """To emptying it."""
    if all(map(is_litter, os.listdir(folder))):  # noqa: PTH208
        return None
    if folder.is_symlink():
        return "is a link, and we delete nothing through one"
    try:
        ledger = _read_ledger(folder)
    except OrefvalError as error:
        return f"is no output tree: {str(error).rstrip('.')}"
    # A run that was killed may have written an envelope that its journal lacks. oref-validator lists none.
    unlisted = ENVELOPE.ours if (folder / JOURNAL).exists() else b"(?!)" if ledger else _THEIR_ENVELOPE
    strays = list(islice(_strays(folder, "", ledger, unlisted), 4))
    return (
        f"holds files that no run wrote ({', '.join(strays[:3])}), which would be deleted" if strays else None
    )


TREE = FolderKind(is_emptied=True, objection=_objection)


class TreeWriter:
    def __init__(self, folder: Path, *, resume: bool) -> None:
        self.folder, self._resume = folder, resume
        self.hashes: dict[str, Hashes] = {}
        self._open = ExitStack()

    def claim(self, origin: Origin, environment: Environment) -> str | None:
        """Take the tree for this run, and return any warning.

        It is still unchanged, so that the other side's may yet be refused.
        """
        folder = self.folder
        folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
        if not lock_folder(folder, self._open):
            raise OrefvalError(f"another run is writing {folder}. Wait for it, or name another.")
        check_outputs([Output("--orefval-output", folder, TREE)])  # Again, since a build takes long.
        if not self._resume or all(map(is_litter, os.listdir(folder))):  # noqa: PTH208
            return None
        earlier = _read_ledger(folder)
        causes = [
            cause
            for name, cause in _WHAT_DIFFERS.items()
            if earlier and getattr(earlier.origin, name) != getattr(origin, name)
        ]
        if earlier and (names := environment.changes_since(earlier.origin.environment)):
            causes.append(f"another environment ({names} changed)")
        if earlier is None or causes:
            why = (
                f"it was made from {' and '.join(causes)}"
                if causes
                else "nothing says which build and records its files came from"
            )
            raise OrefvalError(f"cannot resume {folder}: {why}. Run without --resume to replace it.")
        if earlier.origin.products != origin.products:
            return f"nothing of {folder} was resumed: its build was made again, and has other files now"
        if earlier.origin.environment != origin.environment:
            return f"nothing of {folder} was resumed: this cache does not know the environment that it had"
        self.hashes = earlier.records
        return None

    def begin(self, ledger: Ledger, planned: Collection[str]) -> None:
        """Mark the tree unfinished, then delete all but the planned envelopes that are being resumed."""
        self.hashes = {path: hashes for path, hashes in self.hashes.items() if path in planned}
        keep_out_of_git(self.folder).chmod(FOLDER_MODE)
        with replacing(self.folder / JOURNAL) as journal:
            journal.write(msgspec.json.encode(msgspec.structs.replace(ledger, records=self.hashes)) + b"\n")
        note_beside(self.folder).unlink(missing_ok=True)
        self._sweep(self.folder, "")
        self._journal = self._open.enter_context((self.folder / JOURNAL).open("ab", buffering=0))

    def write(self, file: bytes, path: str, envelope: bytes, record_hash: str) -> None:
        target = self.folder / os.fsdecode(file)
        with replacing(target) as stream:
            stream.write(envelope)
        self.hashes[path] = hashes = Hashes(record_hash, short_hash(envelope))
        self._journal.write(msgspec.json.encode((path, hashes)) + b"\n")

    def finish(self, manifest: Manifest) -> None:
        with replacing(self.folder / MANIFEST) as stream:
            stream.write(orjson.dumps(msgspec.to_builtins(manifest)))
        (self.folder / JOURNAL).unlink()

    def close(self) -> None:
        self._open.close()

    def _sweep(self, folder: Path, prefix: str) -> None:
        for entry in list(os.scandir(folder)):
            relative, path = prefix + entry.name, Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                if relative != JOURNAL and (entry.is_symlink() or display_path(relative) not in self.hashes):
                    path.unlink()
            elif self.hashes:
                self._sweep(path, f"{relative}/")
                if not any(path.iterdir()):
                    path.rmdir()
            else:
                remove_tree(path)


def _strays(folder: Path, prefix: str, ledger: Ledger | None, unlisted: bytes) -> Iterator[str]:
    """The user's own files. A link is none, since what it leads to stays."""
    for entry in list(os.scandir(folder)):
        path, relative = Path(entry.path), display_path(prefix + entry.name)
        if entry.is_dir(follow_symlinks=False):
            yield from _strays(path, f"{prefix}{entry.name}/", ledger, unlisted)
        elif not (relative in (JOURNAL, MANIFEST) or entry.is_symlink() or is_litter(entry.name)):
            is_listed = ledger is not None and relative in ledger.records
            if not (is_listed or (path.suffix.lower() == ".json" and has_mark(path, unlisted))):
                yield relative


def _read_ledger(folder: Path) -> Ledger | None:
    if not (file := folder / JOURNAL).is_file():
        return read_manifest(folder).orefval
    with file.open("rb") as lines:
        try:
            ledger = msgspec.json.decode(lines.readline(), type=Ledger)
        except (msgspec.DecodeError, UnicodeError):
            return None
        for line in lines:
            # The last line may be cut short. Its record is replayed again.
            with suppress(msgspec.DecodeError, UnicodeError):
                path, hashes = msgspec.json.decode(line, type=tuple[str, Hashes])
                ledger.records[path] = hashes
    return ledger
