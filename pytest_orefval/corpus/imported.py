"""An import leaves a file in its corpus that says how faithful the records are. Comparisons repeat it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.text import counted

FILE_NAME = "import.orefval"
_MAX_BYTES = 4096


class Fidelity(msgspec.Struct, rename="camel"):
    """It holds only counts, so it is public."""

    format: Literal["orefval-import"] = "orefval-import"
    version: Literal[1] = 1
    decisions: int = 0
    reproduced: int = 0
    logged_iob: int = 0
    near_iob: int = 0
    doubted: int = 0
    """So many moments were taken in spite of a doubt."""

    def lines(self) -> Iterator[str]:
        if self.decisions:
            yield f"decisions reproduced: {self.reproduced} of {self.decisions}"
        elif self.logged_iob:
            yield f"IOB near the logged one: {self.near_iob} of {counted(self.logged_iob, 'moment')}"
        else:
            yield "the source logged no decision, so nothing shows how faithful the records are"
        if self.doubted:
            yield f"taken in spite of a doubt: {counted(self.doubted, 'moment')}"


def read_fidelity(files: Iterable[Path]) -> Fidelity | None:
    """A corpus may hold several imports, and then their counts are added."""
    counts = []
    for file in files:
        with explaining_os_errors("read the corpus"), file.open("rb") as stream:
            saved = stream.read(_MAX_BYTES)
        try:
            counts.append(msgspec.structs.astuple(msgspec.json.decode(as_text(saved), type=Fidelity))[2:])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise OrefvalError(f"{file} is not as this release writes it ({error}). Delete it.") from None
    return Fidelity("orefval-import", 1, *map(sum, zip(*counts, strict=True))) if counts else None
