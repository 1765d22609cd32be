"""A sentence about a function or a key."""

from typing import NamedTuple

from pytest_orefval.base.text import printable, shorten


class Remark(NamedTuple):
    text: str
    """Ours alone, and fit for the public."""
    subject: str = ""
    """Other people's text, which each report must quote in its own way."""

    def __str__(self) -> str:
        return f"{shorten(printable(self.subject), 200)}: {self.text}" if self.subject else self.text
