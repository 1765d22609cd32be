"""A record holds the inputs of one call."""

import os
from dataclasses import dataclass
from functools import cached_property

import msgspec

from pytest_orefval.base.files import short_hash
from pytest_orefval.base.text import display_path


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a record belongs, as routing found it."""

    file: bytes
    """Relative to the corpus root. Bytes, because a file name need not be text."""
    timezone: str
    function: str
    digest: str = ""
    """Of its content, in a run that other machines take part in."""
    check: str = ""
    """For an item that does more with the record than replay it: `loop`, or an invariant."""

    @property
    def path(self) -> str:
        return display_path(os.fsdecode(self.file))

    @property
    def key(self) -> str:
        return item_key(self.path, self.check)

    @property
    def kind(self) -> str:
        """What its item is named after."""
        return self.check or self.function


def item_key(path: str, check: str) -> str:
    """What tells a run's items apart."""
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
