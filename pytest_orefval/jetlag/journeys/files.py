"""This module reads, writes and checks a journeys file: a user's, or the frozen one that we ship."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.resources import FIXTURES
from pytest_orefval.base.text import counted, printable
from pytest_orefval.jetlag.clock import happens_once, length_text
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.journeys.fields import object_from_pairs
from pytest_orefval.jetlag.journeys.limits import FORMAT_VERSION, MOST_FILE_BYTES, SHORTEST_STAY
from pytest_orefval.jetlag.journeys.notes import notes_on
from pytest_orefval.jetlag.journeys.resolving import resolve_journeys

FROZEN_FILE = FIXTURES / "journeys.json"

PRIMARY_SHA256 = "d01975a515895458735a195083dd8f628ef5647b7c5c1ec5ce9a01fe6b72198f"
FILE_SHA256 = "bf24ca4a1ebf4c29726b9abfffbc31aef1a0bb77f8ef93bd91a3ceaf2b61507d"

_FROZEN_COUNTS = {
    "single": 10,
    "round trip": 10,
    "multi-leg, ending at home": 5,
    "multi-leg, ending elsewhere": 5,
    "primary legs": 61,
    "holdout": 1,
}


def read_journeys(file: Path) -> list[Journey]:
    with explaining_os_errors("read the journeys"), file.open("rb") as stream:
        data = stream.read(MOST_FILE_BYTES + 1)
    return resolve_journeys(_parse(data, printable(str(file))), str(file))


def journeys_file(journeys: Iterable[Journey]) -> bytes:
    """Write them in resolved form, on one line."""
    return msgspec.json.encode({"version": FORMAT_VERSION, "journeys": list(journeys)})


def _parse(data: bytes, name: str) -> object:
    if len(data) > MOST_FILE_BYTES:
        raise OrefvalError(f"{name}: larger than the limit of {MOST_FILE_BYTES // 2**20} MiB. Split it.")
    try:
        # Not msgspec, which would let the last of two repeated keys win.
        return json.loads(as_text(data), object_pairs_hook=object_from_pairs)
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not valid {error.encoding}. Save the file as UTF-8."
    except json.JSONDecodeError as error:
        if error.doc.strip():
            problem = (
                f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). Write one JSON "
                "object, with straight double quotes, and no comments or trailing commas."
            )
        else:
            problem = 'the file is empty. Write {"journeys": [...]}, with at least one journey.'
    except RecursionError:
        problem = "nested too deeply. A journeys file has six levels; remove the others."
    except ValueError:
        problem = "a number has thousands of digits. Correct it."
    raise OrefvalError(f"{name}: {problem}")


@cache
def frozen_journeys() -> list[Journey]:
    """Return them as stored. `validate` checks them against the airport and zone databases."""
    return msgspec.convert(msgspec.json.decode(FROZEN_FILE.read_bytes())["journeys"], list[Journey])


def hashes(data: bytes) -> tuple[str, str]:
    """Return the SHA-256 of the primary journeys as sorted, compact JSON, and that of the whole file."""
    primary = [journey for journey in json.loads(data)["journeys"] if journey["id"] != HOLDOUT]
    canonical = json.dumps(primary, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode()).hexdigest(), hashlib.sha256(data).hexdigest()


def validate(file: Path | None) -> tuple[list[Journey], list[str]]:
    """Return the journeys, and lines to print. Only the frozen ones (`None`) have fixed counts and hashes."""
    journeys = read_journeys(file or FROZEN_FILE)
    lines = [_describe(journey) for journey in journeys]
    lines += own_notes(journeys) if file else _check_frozen(journeys, FROZEN_FILE)
    name = printable(str(file)) if file else "The frozen journeys"
    legs = sum(len(journey.legs) for journey in journeys)
    return journeys, [*lines, f"{name}: {counted(len(journeys), 'journey')}, {counted(legs, 'leg')}, valid."]


def _describe(journey: Journey) -> str:
    """The lengths are given, since a wrong date or zone shows there."""
    flights = ", ".join(length_text(leg.length) for leg in journey.legs)
    stays = ", ".join(length_text(b.departure.utc - a.arrival.utc) for a, b in pairwise(journey.legs))
    line = f"{journey.id}  {journey.route}  leaves {journey.legs[0].departure.local}; in the air {flights}"
    return f"{line}; on the ground {stays}" if stays else line


def own_notes(journeys: Iterable[Journey]) -> list[str]:
    """The frozen journeys get none: their oddities are the protocol's."""
    return [note for journey in journeys if journey not in frozen_journeys() for note in notes_on(journey)]


def _breaches(journeys: list[Journey]) -> Iterator[str]:
    """Hold the frozen journeys to the protocol's rules, which a user's need not keep."""
    for journey in journeys:
        for before, after in pairwise(journey.legs):
            if before.arrival.airport != after.departure.airport:
                yield f"{journey.id} has a surface transfer"
            if after.departure.utc - before.arrival.utc < SHORTEST_STAY:
                yield f"{journey.id} has under 60 minutes between flights"
        ends = [end for leg in journey.legs for end in (leg.departure, leg.arrival)]
        if not all(happens_once(datetime.fromisoformat(end.local), end.zone) for end in ends):
            yield f"{journey.id} has a repeated local time"


def _category(journey: Journey) -> str:
    ends_at_home = journey.legs[-1].arrival.airport == journey.legs[0].departure.airport
    if journey.id == HOLDOUT:
        return "holdout"
    if len(journey.legs) == 1:
        return "single"
    if len(journey.legs) == 2 and ends_at_home:
        return "round trip"
    return "multi-leg, ending at home" if ends_at_home else "multi-leg, ending elsewhere"


def _check_frozen(journeys: list[Journey], file: Path) -> list[str]:
    counts = Counter(map(_category, journeys))
    counts["primary legs"] = sum(len(journey.legs) for journey in journeys if journey.id != HOLDOUT)
    primary, whole = hashes(file.read_bytes())
    facts = [
        *((name, counts[name], expected) for name, expected in _FROZEN_COUNTS.items()),
        ("SHA-256 of the primary journeys", primary, PRIMARY_SHA256),
        ("SHA-256 of the file", whole, FILE_SHA256),
    ]
    changes = [f"{name}: {found}, not {expected}" for name, found, expected in facts if found != expected]
    if changes := [*_breaches(journeys), *changes]:
        raise OrefvalError(
            f"{printable(str(file))}: the frozen journeys have changed ({'; '.join(changes)}). Restore the "
            "file or reinstall pytest-orefval, and keep your own journeys in another file."
        )
    return [
        *(f"{name}: {found}" for name, found, _ in facts),
        "The journeys are synthetic, not real airline services. The protocol's own file is not public, so "
        f"the hashes are ours, and so are the times, except those of {HOLDOUT}, a regression holdout.",
    ]
