"""This module turns a journeys document, short or resolved, into checked journeys."""

import difflib
import re
import zoneinfo
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache

import msgspec

from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.clock import (
    happens_once,
    instant_of,
    instant_text,
    length_text,
    local_at,
    local_text,
)
from pytest_orefval.jetlag.journey import Endpoint, Journey, Leg, Profile
from pytest_orefval.jetlag.journeys import limits
from pytest_orefval.jetlag.journeys.airports import airport_zones, quickest_transfer
from pytest_orefval.jetlag.journeys.fields import (
    Field,
    quoted,
    read_clock,
    read_instant,
    read_local,
    suggestion,
)

DEFAULT_LEAD = timedelta(hours=72)
DEFAULT_RECOVERY_DAYS = 7

_AN_ID = f'1 to {limits.LONGEST_ID} printable characters in quotes, such as "T1"'

_AN_AIRPORT = 'a three-letter IATA airport code, such as "JFK"'
_A_ZONE = 'an IANA zone, such as "America/New_York", or leave "zone" out'

# IANA fixes these all year, but people write them for New York, Denver and London, summer included.
_MISLEADING_ZONES = {"EST", "MST", "GMT"}

_SURROGATE = re.compile("[\ud800-\udfff]")

_A_PACE = 'one short word that your planner knows, such as "comfortable"'


def resolve_journeys(document: object, source: str) -> list[Journey]:
    """`source` names the document in errors."""
    root = Field(document, printable(source))
    if isinstance(document, dict):
        # Before the keys, since a later version may have others.
        _check_version(Field(document.get("version", limits.FORMAT_VERSION), root.source, "version"))
    if isinstance(document, list) or (isinstance(document, dict) and "legs" in document):
        raise root.error('journeys need a wrapper. Write {"journeys": [{"id": ..., "legs": [...]}]}.')
    members = root.members(["journeys"], ["version", "description"])
    if "description" in members and not isinstance(members["description"].value, str):
        raise members["description"].is_not("text in quotes")
    journeys: dict[str, Journey] = {}
    for entry in members["journeys"].entries("journey", limits.MOST_JOURNEYS):
        journey = read_journey(entry)
        if journey.id in journeys:
            raise entry.error(f"duplicate id {quoted(journey.id)}. Give each journey its own.")
        journeys[journey.id] = journey
    return list(journeys.values())


def _check_version(field: Field) -> None:
    if type(field.value) is int and field.value > limits.FORMAT_VERSION:
        raise field.error(
            f"the file has version {quoted(field.value)}, and this release reads version "
            f"{limits.FORMAT_VERSION}. Upgrade pytest-orefval."
        )
    if isinstance(field.value, bool) or field.value != limits.FORMAT_VERSION:
        raise field.is_not(f'{limits.FORMAT_VERSION}, without quotes, or leave "version" out')


def _read_id(field: Field) -> str:
    name = field.value.strip() if isinstance(field.value, str) else ""
    if not 1 <= len(name) <= limits.LONGEST_ID or not name.isprintable():
        raise field.is_not(_AN_ID)
    return name


def _named(entry: Field) -> Field:
    """Return the same journey, known in errors by its id if it has one."""
    if not isinstance(entry.value, dict) or "id" not in entry.value:
        return entry
    name = _read_id(Field(entry.value["id"], entry.source, f"{entry.path}.id"))
    return Field(entry.value, f"{entry.source}: journey {name}")


def read_journey(entry: Field) -> Journey:
    members = _named(entry).members(
        ["id", "legs"],
        ["profileOverrides", "profile", "referenceInstant", "finalRecoveryDays", "description"],
    )
    legs = _read_legs(members["legs"])
    profile, overrides = _read_profile(members.get("profile"), members.get("profileOverrides"))
    days = members.get("finalRecoveryDays", Field(DEFAULT_RECOVERY_DAYS, entry.source))
    return Journey(
        id=_read_id(members["id"]),
        legs=legs,
        reference_instant=_read_reference(members.get("referenceInstant"), legs[0].departure, profile),
        final_recovery_days=days.whole_number(0, limits.MOST_RECOVERY_DAYS),
        profile=profile,
        profile_overrides=overrides,
        description=_read_description(members.get("description")),
    )


def _read_description(field: Field | None) -> str:
    text = field.value if field else ""
    # Half a surrogate pair cannot be written out again.
    if isinstance(text, str) and len(text) <= limits.LONGEST_DESCRIPTION and not _SURROGATE.search(text):
        return text
    assert field is not None
    raise field.is_not(f"text in quotes, of at most {limits.LONGEST_DESCRIPTION} characters")


def _default_reference(origin: Endpoint, profile: Profile) -> datetime:
    """A planner prepares only from its "now", so that must leave all the days that the traveller allows."""
    lead = timedelta(days=profile.preparation_days)
    if lead <= DEFAULT_LEAD:
        return origin.utc - DEFAULT_LEAD
    # Across a change of the clocks, a planner may count either hours or dates.
    return min(origin.utc - lead, instant_of(datetime.fromisoformat(origin.local) - lead, origin.zone))


def _read_reference(field: Field | None, origin: Endpoint, profile: Profile) -> datetime:
    if field is None:
        return _default_reference(origin, profile)
    instant, departure = read_instant(field), origin.utc
    if not departure - limits.LONGEST_LEAD <= instant <= departure:
        raise field.is_not(
            f"an instant in the {limits.LONGEST_LEAD.days} days up to the first departure, "
            f'{instant_text(departure)}, or leave "referenceInstant" out'
        )
    return instant


def _read_legs(field: Field) -> tuple[Leg, ...]:
    legs: list[Leg] = []
    for entry in field.entries("leg", limits.MOST_LEGS):
        members = entry.members(["departure", "arrival"], ["description"])
        leg = Leg(
            _read_endpoint(members["departure"]),
            _read_endpoint(members["arrival"]),
            _read_description(members.get("description")),
        )
        _check_flight(leg, members["arrival"])
        if legs:
            _check_stay(legs[-1].arrival, leg.departure, members["departure"])
        legs.append(leg)
    length = legs[-1].arrival.utc - legs[0].departure.utc
    if length > limits.LONGEST_JOURNEY:
        raise field.error(
            f"the journey is longer than the limit of {limits.LONGEST_JOURNEY.days} days, from "
            f"{legs[0].departure.local} to {legs[-1].arrival.local}. Check the years, or split it."
        )
    return tuple(legs)


def _when(endpoint: Endpoint) -> str:
    return f"{endpoint.airport} {endpoint.local} ({instant_text(endpoint.utc)})"


def _check_flight(leg: Leg, arrival: Field) -> None:
    if leg.length <= timedelta(0):
        raise arrival.error(
            f"the arrival, {_when(leg.arrival)}, is not after the departure, {_when(leg.departure)}. "
            "Check the dates, and write each time on its own airport's clock."
        )
    if leg.length > limits.LONGEST_FLIGHT:
        raise arrival.error(
            f"the flight from {_when(leg.departure)} to {_when(leg.arrival)} takes "
            f"{length_text(leg.length)}, and the limit is {length_text(limits.LONGEST_FLIGHT)}. "
            "Check the dates."
        )


def _check_stay(landed: Endpoint, leaves: Endpoint, departure: Field) -> None:
    if leaves.airport == landed.airport and leaves.zone != landed.zone:
        raise departure.error(
            f"the zone is {leaves.zone}, but the leg before lands in {landed.zone}. Give both the same zone."
        )
    if (stay := leaves.utc - landed.utc) <= timedelta(0):
        raise departure.error(
            f"it leaves {_when(leaves)}, which is not after the leg before lands, {_when(landed)}. "
            "Check the dates, and list the legs in order."
        )
    if stay < (least := quickest_transfer(landed.airport, leaves.airport)):
        raise departure.error(
            f"it leaves {leaves.airport} {length_text(stay)} after the leg before lands at {landed.airport}, "
            f"and even flying there takes {length_text(least)}. Check the airports and the dates."
        )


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


def _only_instant(field: Field, local: datetime, zone: str, stated: datetime | None) -> datetime:
    try:
        instant = instant_of(local, zone)
    except zoneinfo.ZoneInfoNotFoundError:
        raise field.error(f"the zone database lacks {zone}. Upgrade the tzdata package.") from None
    if happens_once(local, zone):
        return instant
    if local_at(instant, zone) != local:
        raise field.error(
            f"{local_text(local)} is skipped in {zone}: the clocks go forward, so it does not exist. "
            "Choose a time before or after the change."
        )
    passes = instant, instant_of(local.replace(fold=1), zone)
    if stated is None or stated not in passes:
        first, second = map(instant_text, passes)
        raise field.error(
            f"{local_text(local)} is repeated in {zone}: the clocks go back, so it is ambiguous. "
            f'Say which is meant, with "utc": "{first}" or "utc": "{second}".'
        )
    return stated


def _read_endpoint(field: Field) -> Endpoint:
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
    local = read_local(members["local"])
    stated = read_instant(members["utc"]) if "utc" in members else None
    instant = _only_instant(members["local"], local, zone, stated)
    if stated and stated != instant:
        raise members["utc"].error(
            f"{quoted(members['utc'].value)} disagrees with {local_text(local)} in {zone}, which is "
            f'{instant_text(instant)}. Correct one of them, or leave "utc" out.'
        )
    return Endpoint(airport, local_text(local), zone, instant)


def _read_pace(field: Field) -> str:
    """Each planner has its own paces, so only a slip in the shared one can be told from a word of its own."""
    pace, shared = field.text(_A_PACE).lower(), Profile().pace
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", pace):
        raise field.is_not(_A_PACE)
    if pace != shared and difflib.get_close_matches(pace, [shared], cutoff=0.8):
        raise field.error(f'found {quoted(pace)}. Did you mean "{shared}"?')
    return pace


_READERS: dict[str, Callable[[Field], object]] = {
    "bedtime": read_clock,
    "wakeTime": read_clock,
    "preparationDays": lambda field: field.whole_number(0, limits.MOST_PREPARATION_DAYS),
    "pace": _read_pace,
    "caffeine": Field.switch,
    "naps": Field.switch,
    "supplements": Field.switch,
}


def _read_settings(field: Field | None) -> dict[str, object]:
    members = field.members(optional=list(_READERS)) if field else {}
    return {key: read(members[key]) for key, read in _READERS.items() if key in members}


def _read_profile(resolved: Field | None, overrides: Field | None) -> tuple[Profile, dict[str, object]]:
    """Return the profile with its overrides applied, and the overrides."""
    stated, overridden = _read_settings(resolved), _read_settings(overrides)
    profile = msgspec.convert(stated | overridden, Profile)
    blamed = overrides if overridden else resolved
    if blamed is None:
        return profile, overridden
    for key, value in overridden.items():
        if stated.get(key, value) != value:
            raise blamed.error(
                f'{key} is {quoted(value)} here, but {quoted(stated[key])} in "profile", which has the '
                'overrides applied. Make them agree, or leave "profile" out.'
            )
    if not limits.SHORTEST_SLEEP <= profile.sleep_length <= limits.LONGEST_SLEEP:
        raise blamed.error(
            f"bedtime {profile.bedtime} and wakeTime {profile.wake_time} give "
            f"{length_text(profile.sleep_length)} of sleep. Write times on the 24-hour clock that give "
            f"{length_text(limits.SHORTEST_SLEEP)} to {length_text(limits.LONGEST_SLEEP)}."
        )
    return profile, overridden
