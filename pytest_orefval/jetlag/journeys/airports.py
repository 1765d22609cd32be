"""Airports are looked up in the airport database."""

import math
from datetime import timedelta
from functools import cache

import airportsdata

_EARTH_RADIUS_KM = 6371
_AIRLINER_KM_AN_HOUR = 1000


@cache
def _airports() -> dict[str, airportsdata.Airport]:
    return airportsdata.load("IATA")


@cache
def airport_zones() -> dict[str, str]:
    return {code: airport["tz"] for code, airport in _airports().items()}


def quickest_transfer(one: str, other: str) -> timedelta:
    """Assume a straight line at an airliner's speed. Return zero if the database lacks either."""
    if not {one, other} <= _airports().keys():
        return timedelta(0)
    (lat_a, lon_a), (lat_b, lon_b) = (
        (math.radians(_airports()[code]["lat"]), math.radians(_airports()[code]["lon"]))
        for code in (one, other)
    )
    cosine = math.sin(lat_a) * math.sin(lat_b) + math.cos(lat_a) * math.cos(lat_b) * math.cos(lon_a - lon_b)
    kilometres = _EARTH_RADIUS_KM * math.acos(max(-1, min(1, cosine)))
    return timedelta(minutes=int(60 * kilometres / _AIRLINER_KM_AN_HOUR))
