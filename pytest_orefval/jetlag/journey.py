"""In a resolved journey, every time has its zone and its instant."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

HOLDOUT = "H01"
"""This regression journey is totalled separately from the others."""


class Profile(msgspec.Struct, frozen=True, rename="camel"):
    bedtime: str = "23:00"
    wake_time: str = "07:00"
    preparation_days: int = 3
    pace: str = "comfortable"
    caffeine: bool = True
    naps: bool = True
    supplements: bool = False

    @property
    def sleep_length(self) -> timedelta:
        bedtime, wake_time = (datetime.strptime(clock, "%H:%M") for clock in (self.bedtime, self.wake_time))
        return (wake_time - bedtime) % timedelta(days=1)


class Endpoint(msgspec.Struct, frozen=True):
    airport: str
    local: str
    """It is written like `2026-09-29T19:00`."""
    zone: str
    utc: datetime


class Leg(msgspec.Struct, frozen=True, omit_defaults=True):
    departure: Endpoint
    arrival: Endpoint
    description: str = ""

    @property
    def length(self) -> timedelta:
        return self.arrival.utc - self.departure.utc


@dataclass(frozen=True)
class Owner:
    """A stop or a flight owns the time from `start` up to, but not including, `end`."""

    name: str
    """`stop:0` is the origin, `flight:0` the first flight, `stop:1` the ground after it."""
    place: str
    """It is like `LHR`, `JFK-LHR`, or `NRT/HND` for a stop that is left from another airport."""
    zone: ZoneInfo
    """A flight has its destination's zone, and a stop has that of the airport landed at."""
    start: datetime | None
    """The origin has no start."""
    end: datetime | None
    """The final stop has no end."""

    @property
    def is_flight(self) -> bool:
        return self.name.startswith("flight:")


class Journey(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    id: str
    legs: tuple[Leg, ...]
    reference_instant: datetime
    final_recovery_days: int
    profile: Profile
    """The overrides are already applied."""
    profile_overrides: dict[str, Any] = {}
    description: str = ""

    @property
    def route(self) -> str:
        return "-".join(owner.place for owner in self.owners().values() if not owner.is_flight)

    @property
    def horizon(self) -> datetime:
        return self.legs[-1].arrival.utc + timedelta(days=self.final_recovery_days)

    @property
    def fingerprint(self) -> str:
        """Hash all that a plan depends on, to tell a journey from another of the same id."""
        flights = [(leg.departure, leg.arrival) for leg in self.legs]
        facts = (flights, self.reference_instant, self.final_recovery_days, self.profile)
        return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:16]

    def as_dict(self) -> dict[str, Any]:
        """Return what a planner gets, which a journeys file may also hold."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def owners(self) -> dict[str, Owner]:
        """Return them by name, in order of time. Each instant has exactly one."""
        origin = self.legs[0].departure
        owners = [Owner("stop:0", origin.airport, ZoneInfo(origin.zone), None, origin.utc)]
        next_departures = [*(leg.departure for leg in self.legs[1:]), None]
        for number, (leg, leaves) in enumerate(zip(self.legs, next_departures, strict=True)):
            departure, arrival, zone = leg.departure, leg.arrival, ZoneInfo(leg.arrival.zone)
            route = f"{departure.airport}-{arrival.airport}"
            owners.append(Owner(f"flight:{number}", route, zone, departure.utc, arrival.utc))
            place = "/".join(dict.fromkeys([arrival.airport, (leaves or arrival).airport]))
            owners.append(
                Owner(f"stop:{number + 1}", place, zone, arrival.utc, leaves.utc if leaves else None)
            )
        return {owner.name: owner for owner in owners}
