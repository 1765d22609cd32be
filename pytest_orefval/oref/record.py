"""A record holds the inputs of one call."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_orefval.base.files import short_hash
from pytest_orefval.base.text import display_path


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A record belongs here, as routing found."""

    file: bytes
    """Relative to the corpus root. Bytes, because a file name need not be text."""
    timezone: str
    function: str
    """An item that a check made up has none, and no file either."""
    digest: str = ""
    """This is a hash of its content, in a run that other machines take part in."""
    check: str = ""
    """An item has this if it does more with the record than replay it: `loop`, or an invariant."""
    folder: bytes = b""
    """A review made it, in this folder in place of the corpus."""
    moment: str = ""
    """An import's `autosens` and `meal` records share this if they were made from one moment."""

    def place(self, corpus: Path) -> Path:
        return (Path(os.fsdecode(self.folder)) if self.folder else corpus) / os.fsdecode(self.file)

    @property
    def path(self) -> str:
        return display_path(os.fsdecode(self.file))

    @property
    def key(self) -> str:
        return item_key(self.path, self.check)

    @property
    def kind(self) -> str:
        """Its item is named after this."""
        return self.check or self.function


def item_key(path: str, check: str) -> str:
    """This tells a run's items apart."""
    return f"{check}[{path}]" if check else path


@dataclass(frozen=True, repr=False)
class Input:
    record: Record
    content: bytes

    @cached_property
    def content_hash(self) -> str:
        return short_hash(self.content)

    def __repr__(self) -> str:
        return f"<the record {self.record.path}>"  # A traceback must not quote health data.
