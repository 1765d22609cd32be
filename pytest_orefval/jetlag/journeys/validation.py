"""Checking a journeys file and saying what it holds."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, printable
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.journeys.endpoints import airport_zones
from pytest_orefval.jetlag.journeys.frozen import FILE_SHA256, FROZEN_FILE, PRIMARY_SHA256, hashes
from pytest_orefval.jetlag.journeys.journey_files import read_journeys
from pytest_orefval.jetlag.journeys.times import length_text

_FROZEN_COUNTS = {
    "single": 10,
    "round trip": 10,
    "multi-leg, ending at home": 5,
    "multi-leg, ending elsewhere": 5,
    "primary legs": 61,
    "holdout": 1,
}


def validate(file: Path | None) -> tuple[list[Journey], list[str]]:
    """The journeys, and lines to print. Only the frozen ones (`None`) are held to counts and hashes."""
    journeys = read_journeys(file or FROZEN_FILE)
    lines = [_describe(journey) for journey in journeys]
    lines += _notes(journeys) if file else _check_frozen(journeys, FROZEN_FILE)
    name = printable(str(file)) if file else "The frozen journeys"
    legs = sum(len(journey.legs) for journey in journeys)
    return journeys, [*lines, f"{name}: {counted(len(journeys), 'journey')}, {counted(legs, 'leg')}, valid."]


def _describe(journey: Journey) -> str:
    """With the lengths, since a wrong date or zone shows there."""
    first = journey.legs[0].departure
    route = "-".join([first.airport, *(leg.arrival.airport for leg in journey.legs)])
    flights = ", ".join(length_text(leg.arrival.utc - leg.departure.utc) for leg in journey.legs)
    stays = ", ".join(length_text(b.departure.utc - a.arrival.utc) for a, b in pairwise(journey.legs))
    line = f"{journey.id}  {route}  leaves {first.local}; in the air {flights}"
    return f"{line}; on the ground {stays}" if stays else line


def _notes(journeys: list[Journey]) -> Iterator[str]:
    for journey in journeys:
        places = {(end.airport, end.zone) for leg in journey.legs for end in (leg.departure, leg.arrival)}
        for airport, zone in sorted(places):
            if (usual := airport_zones().get(airport, zone)) != zone:
                yield f"Note: {journey.id} puts {airport} in {zone}. The airport database has {usual}."
        if journey.id == HOLDOUT:
            yield f"Note: {HOLDOUT} is the id of the regression holdout, so it is totalled apart."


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
    if changes := [
        f"{name}: {found}, not {expected}" for name, found, expected in facts if found != expected
    ]:
        raise OrefvalError(
            f"{printable(str(file))}: the frozen journeys have changed ({'; '.join(changes)}). Restore the "
            "file or reinstall pytest-orefval, and keep your own journeys in another file."
        )
    return [
        *(f"{name}: {found}" for name, found, _ in facts),
        "The journeys are synthetic, not real airline services. The protocol's own file is not public, so "
        f"the hashes are ours, and so are the times, except those of {HOLDOUT}, a regression holdout.",
    ]
