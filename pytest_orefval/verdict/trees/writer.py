"""Writing an output tree so that it can be stopped at any moment, and resumed.

An unfinished tree holds a journal: one line for its origin, then one for each envelope that is whole.
A finished tree holds the same facts in its manifest, and no other file of ours, so `diff -r` works on it.
"""

import fcntl
import hashlib
import os
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import is_partial, remove_tree, replacing
from pytest_orefval.base.marks import JOURNAL, MANIFEST
from pytest_orefval.base.text import display_path
from pytest_orefval.verdict.trees.manifest import Hashes, Manifest, Origin, Ours, read_manifest

_WHAT_DIFFERS = {
    "content": "other content",
    "build": "another build (the build command or a file of the harness differs)",
    "worker": "another worker",
    "runtime": "another runtime",
    "stripped": "another --strip-nondeterministic setting, or other nondeterministic keys",
}


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class TreeWriter:
    """Creating one changes nothing, and refuses a folder that is not ours to empty or resume."""

    def __init__(self, folder: Path, *, resume: bool) -> None:
        self.folder, self._resume = folder, resume
        self.hashes: dict[str, Hashes] = {}
        self._open = ExitStack()
        self._earlier()

    def claim(self, origin: Origin) -> None:
        """Take the tree for this run. It is still unchanged, so that the other side's may yet be refused."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        self._open.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OrefvalError(
                f"another run is writing {self.folder}. Wait for it, or name another."
            ) from None
        if earlier := self._earlier():
            for name, cause in _WHAT_DIFFERS.items():
                if getattr(earlier.origin, name) != getattr(origin, name):
                    raise OrefvalError(
                        f"cannot resume {self.folder}: it was made from {cause}. "
                        "Run without --resume to replace it."
                    )
            self.hashes = earlier.records

    def begin(self, ours: Ours, planned: Collection[str]) -> None:
        """Mark the tree unfinished, then delete all but the planned envelopes that are being resumed."""
        self.hashes = {path: hashes for path, hashes in self.hashes.items() if path in planned}
        with replacing(self.folder / JOURNAL) as journal:
            journal.write(msgspec.json.encode(msgspec.structs.replace(ours, records=self.hashes)) + b"\n")
        self._sweep(self.folder, "")
        self._journal = self._open.enter_context((self.folder / JOURNAL).open("ab", buffering=0))

    def write(self, file: bytes, path: str, envelope: bytes, record_hash: str) -> None:
        target = self.folder / os.fsdecode(file)
        target.parent.mkdir(parents=True, exist_ok=True)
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

    def _earlier(self) -> Ours | None:
        """The tree to resume, if any."""
        folder = self.folder
        if not os.path.lexists(folder) or (folder.is_dir() and all(map(_is_litter, folder.iterdir()))):
            return None
        if folder.is_symlink():
            raise OrefvalError(
                f"{folder} is a link, and we delete nothing through one. Name the real folder."
            )
        try:
            ours = (
                _read_journal(folder / JOURNAL)
                if (folder / JOURNAL).is_file()
                else read_manifest(folder).orefval
            )
        except OrefvalError as error:
            raise OrefvalError(
                f"{error} It was left as it is. Move it away, or give another output folder."
            ) from None
        if self._resume and ours is None:
            raise OrefvalError(
                f"cannot resume {folder}: nothing says which build and records its files came from. "
                "Run without --resume to replace it."
            )
        return ours if self._resume else None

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


def _is_litter(path: Path) -> bool:
    return path.name == ".DS_Store" or is_partial(path)


def _read_journal(file: Path) -> Ours | None:
    with file.open("rb") as lines:
        try:
            ours = msgspec.json.decode(lines.readline(), type=Ours)
        except (msgspec.DecodeError, UnicodeError):
            return None
        for line in lines:
            # The last line may be cut short. Its record is replayed again.
            with suppress(msgspec.DecodeError, UnicodeError):
                path, hashes = msgspec.json.decode(line, type=tuple[str, Hashes])
                ours.records[path] = hashes
    return ours
