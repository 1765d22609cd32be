"""Options as the user gave them, and typed readings of each."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from configparser import ConfigParser
from pathlib import Path
from typing import NamedTuple

from pytest_orefval.base.errors import OrefvalError


class Given(NamedTuple):
    """An option's values, and the folder that relative paths in them start from."""

    values: Sequence[str]
    base: Path


class Options:
    """Typed readings of what was given."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        self._given = given
        for name, (values, _) in given.items():
            if not all(value.strip(" \t,") for value in values):
                raise OrefvalError(f"--orefval-{name} is empty. Is a shell variable not set?")

    def text(self, name: str) -> str | None:
        return self._given[name].values[-1] if name in self._given else None

    def switch(self, name: str) -> bool:
        text = self.text(name) or "false"
        try:
            return ConfigParser.BOOLEAN_STATES[text.strip().lower()]
        except KeyError:
            raise OrefvalError(
                f"orefval_{name.replace('-', '_')} takes true or false, not {text!r}."
            ) from None

    def choice(self, name: str, *allowed: str) -> str:
        """The first is the default."""
        text = (self.text(name) or allowed[0]).strip().lower()
        if text not in allowed:
            raise OrefvalError(f"--orefval-{name} takes {' or '.join(allowed)}, not {text!r}.")
        return text

    def fraction(self, name: str) -> tuple[int, int] | None:
        text = self.text(name)
        if text is None:
            return None
        parts = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
            raise OrefvalError(f"--orefval-{name} takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
        return int(parts[1]), int(parts[2])

    def names(self, name: str) -> tuple[str, ...]:
        values = self._given[name].values if name in self._given else ()
        return tuple(word for value in values for word in value.replace(",", " ").split())

    def path(self, name: str) -> Path | None:
        return self.paths(name)[-1] if name in self._given else None

    def paths(self, name: str) -> list[Path]:
        values, base = self._given.get(name, Given((), Path()))
        # The shell leaves the ~ in --option=~/corpus alone.
        return [base / os.path.expanduser(value) for value in values]  # noqa: PTH111

    def whole_number(self, name: str, least: int) -> int | None:
        text = self.text(name)
        if text is None:
            return None
        if not text.strip().isdecimal() or int(text) < least:
            raise OrefvalError(f"--orefval-{name} takes a whole number from {least} up, not {text!r}.")
        return int(text)

    def seconds(self, name: str) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not 0 < seconds < math.inf:
            raise OrefvalError(f"--orefval-{name} takes a number of seconds above 0, not {text!r}.")
        return seconds


def report_paths(given: Mapping[str, Given]) -> list[Path | None]:
    """The Markdown and the HTML file, even if other options are wrong."""
    return [
        Options({name: given[name]}).path(name) if name in given else None for name in ("markdown", "html")
    ]
