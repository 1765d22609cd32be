"""This module knows which zone names can be replayed, and what their offsets are."""

import difflib
import hashlib
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from pathlib import Path
from zoneinfo import TZPATH, ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, shorten
from pytest_orefval.oref.record import Record


@cache
def known_zones() -> frozenset[str]:
    # A list, not a look-up: a Mac's disk would find "america/chicago", which runtimes then read as UTC.
    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="ascii").split())


def require_known_zones(records: Iterable[Record]) -> None:
    strays = [record for record in records if record.timezone not in known_zones()]
    if not strays:
        return
    zone = shorten(strays[0].timezone, 80)
    by_lower_case = {name.lower(): name for name in known_zones()}
    close = difflib.get_close_matches(zone.lower(), by_lower_case, n=1, cutoff=0.85)
    guess = f" (did it mean {by_lower_case[close[0]]}?)" if close else ""
    others = f", as for {counted(len(strays) - 1, 'more selected record')}" if strays[1:] else ""
    raise OrefvalError(
        f"{strays[0].path} has the unknown timezone {zone!r}{guess}, so its local time cannot be "
        f"reproduced{others}. Correct it, or leave it out with --orefval-timezone or -k."
    )


@cache
def zone_rules(zone: str) -> bytes:
    """A hash of the zone's name, and of its rules wherever a runtime may read them."""
    folders = filter(None, (os.environ.get("TZDIR"), *TZPATH))
    sources = (*(Path(folder, zone) for folder in folders), files("tzdata") / "zoneinfo" / zone)
    return hashlib.sha256(
        b"".join([zone.encode(), *(f.read_bytes() for f in sources if f.is_file())])
    ).digest()


def utc_offsets(zone: str, instants: Iterable[int]) -> list[int]:
    """Seconds east of UTC at each instant."""
    rules = ZoneInfo(zone)
    local_times = ((instant, datetime.fromtimestamp(instant, rules)) for instant in instants)
    return [int(local.replace(tzinfo=UTC).timestamp()) - instant for instant, local in local_times]
