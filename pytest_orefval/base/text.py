"""This module makes other people's text safe and short enough to show."""

from collections.abc import Callable, Iterable, Sequence

Announce = Callable[[str], None]
"""It tells the user what is taking so long."""


def printable(text: str) -> str:
    """Escape what a terminal would obey or could not show: control characters and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def display_path(relative: str) -> str:
    """Return a file's name for ids and reports. No two files share one."""
    return printable(relative.replace("\\", "\\\\"))


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def first_of(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"


def last_lines(log: bytes, most: int = 20) -> str:
    """Return the end of a log, indented so that it cannot pass for a line of ours."""
    lines = [line for line in log.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(f"    | {shorten(printable(line.expandtabs(4)), 400)}" for line in lines[-most:])


def log_ending(lines: str) -> str:
    return f"Its last log lines:\n{lines}" if lines else "It logged nothing."


def sentences(parts: Iterable[str]) -> str:
    """Join them so that no two numbers meet, since `in 3. 9 files` reads as 3.9."""
    text = ""
    for part in parts:
        numbers_meet = text.removesuffix(".")[-1:].isdigit() and part[:1].isdigit()
        separator = " Also, " if numbers_meet else " "
        text = text + separator + part if text else part
    return text
