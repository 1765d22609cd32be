"""Resolving a departure or an arrival: its airport, its zone and its instant."""

import re
import zoneinfo
from datetime import datetime
from functools import cache

import airportsdata

from pytest_orefval.jetlag.journey import Endpoint
from pytest_orefval.jetlag.journeys import times
from pytest_orefval.jetlag.journeys.fields import Field, quoted, suggestion

_AN_AIRPORT = 'a three-letter IATA airport code, such as "JFK"'
_A_ZONE = 'an IANA zone, such as "America/New_York", or leave "zone" out'

# IANA fixes these all year, but people write them for New York, Denver and London, summer included.
_MISLEADING_ZONES = {"EST", "MST", "GMT"}


@cache
def airport_zones() -> dict[str, str]:
    return {code: airport["tz"] for code, airport in airportsdata.load("IATA").items()}


@cache
def _zones_by_lower_case() -> dict[str, str]:
    # "localtime" is whatever this machine is set to.
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime", "Factory"}}


def _read_zone(field: Field, of_airport: str | None) -> str:
    name = field.text(_A_ZONE).replace(" ", "_")
    if of_airport and name.lower() == of_airport.lower():
        return of_airport
    zones = _zones_by_lower_case()
    zone = zones.get(name.lower())
    if zone is None:
        raise field.error(f"unknown zone {quoted(name)}.{suggestion(name, zones.values())} Write {_A_ZONE}.")
    if zone in _MISLEADING_ZONES:
        raise field.error(f"{zone} is a fixed offset, with no summer time. Write {_A_ZONE}.")
    return zone


def _only_instant(field: Field, local: datetime, zone: str) -> datetime:
    try:
        instant = times.instant_of(local, zone)
    except zoneinfo.ZoneInfoNotFoundError:
        raise field.error(f"the zone database lacks {zone}. Upgrade the tzdata package.") from None
    if times.happens_once(local, zone):
        return instant
    if times.local_at(instant, zone) == local:
        problem = f"is repeated in {zone}: the clocks go back, so it is ambiguous"
    else:
        problem = f"is skipped in {zone}: the clocks go forward, so it does not exist"
    raise field.error(f"{times.local_text(local)} {problem}. Choose a time before or after the change.")


def read_endpoint(field: Field) -> Endpoint:
    members = field.members(["airport", "local"], ["zone", "utc"])
    airport = members["airport"].text(_AN_AIRPORT).upper()
    if not re.fullmatch("[A-Z]{3}", airport):
        raise members["airport"].is_not(_AN_AIRPORT)
    zone = airport_zones().get(airport)
    if "zone" in members:
        zone = _read_zone(members["zone"], zone)
    if not zone:
        raise members["airport"].error(
            f'unknown airport "{airport}". Write the IATA code of an airport, not of a city, '
            'or add its IANA "zone".'
        )
    local = times.read_local(members["local"])
    instant = _only_instant(members["local"], local, zone)
    if "utc" in members and times.read_instant(members["utc"]) != instant:
        raise members["utc"].error(
            f"{quoted(members['utc'].value)} disagrees with {times.local_text(local)} in {zone}, which is "
            f'{times.instant_text(instant)}. Correct one of them, or leave "utc" out.'
        )
    return Endpoint(airport, times.local_text(local), zone, instant)
