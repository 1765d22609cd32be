"""An exception in the accept file gives the reason why changed lines need not run."""

import msgspec

from pytest_orefval.base.section import quoted


class Untested(msgspec.Struct, frozen=True):
    number: int
    path: str
    """It names a file or a folder, from the revision's root."""
    reason: str
    contains: str = ""

    def covers(self, path: str, text: str) -> bool:
        return f"{path}/".startswith(f"{self.path}/") and self.contains in text

    def __str__(self) -> str:
        return (
            f"exception {self.number} ({quoted(self.path)}{self.contains and f', {quoted(self.contains)}'})"
        )
