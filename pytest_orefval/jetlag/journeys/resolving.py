"""From a journeys document, short or resolved, to checked journeys."""

from datetime import datetime, timedelta

from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.journey import Endpoint, Journey, Leg
from pytest_orefval.jetlag.journeys import limits
from pytest_orefval.jetlag.journeys.endpoints import read_endpoint
from pytest_orefval.jetlag.journeys.fields import Field, quoted
from pytest_orefval.jetlag.journeys.profiles import read_profile
from pytest_orefval.jetlag.journeys.times import instant_text, length_text, read_instant

DEFAULT_LEAD = timedelta(hours=72)
DEFAULT_RECOVERY_DAYS = 7

_AN_ID = f'1 to {limits.LONGEST_ID} printable characters in quotes, such as "T1"'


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
        journey = _read_journey(entry)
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
    """The same journey, known in errors by its id if it has one."""
    if not isinstance(entry.value, dict) or "id" not in entry.value:
        return entry
    name = _read_id(Field(entry.value["id"], entry.source, f"{entry.path}.id"))
    return Field(entry.value, f"{entry.source}: journey {name}")


def _read_journey(entry: Field) -> Journey:
    members = _named(entry).members(
        ["id", "legs"], ["profileOverrides", "profile", "referenceInstant", "finalRecoveryDays"]
    )
    legs = _read_legs(members["legs"])
    profile, overrides = read_profile(members.get("profile"), members.get("profileOverrides"))
    days = members.get("finalRecoveryDays")
    return Journey(
        id=_read_id(members["id"]),
        legs=legs,
        reference_instant=_read_reference(members.get("referenceInstant"), legs[0].departure.utc),
        final_recovery_days=days.whole_number(0, limits.MOST_RECOVERY_DAYS)
        if days
        else DEFAULT_RECOVERY_DAYS,
        profile=profile,
        profile_overrides=overrides,
    )


def _read_reference(field: Field | None, departure: datetime) -> datetime:
    if field is None:
        return departure - DEFAULT_LEAD
    instant = read_instant(field)
    if not departure - limits.LONGEST_LEAD <= instant <= departure:
        raise field.is_not(
            f"an instant in the {limits.LONGEST_LEAD.days} days up to the first departure, "
            f'{instant_text(departure)}, or leave "referenceInstant" out'
        )
    return instant


def _read_legs(field: Field) -> tuple[Leg, ...]:
    legs: list[Leg] = []
    for entry in field.entries("leg", limits.MOST_LEGS):
        members = entry.members(["departure", "arrival"])
        leg = Leg(read_endpoint(members["departure"]), read_endpoint(members["arrival"]))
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
    length = leg.arrival.utc - leg.departure.utc
    if length <= timedelta(0):
        raise arrival.error(
            f"the arrival, {_when(leg.arrival)}, is not after the departure, {_when(leg.departure)}. "
            "Check the dates, and write each time on its own airport's clock."
        )
    if length > limits.LONGEST_FLIGHT:
        raise arrival.error(
            f"the flight from {_when(leg.departure)} to {_when(leg.arrival)} takes {length_text(length)}, "
            f"and the limit is {length_text(limits.LONGEST_FLIGHT)}. Check the dates."
        )


def _check_stay(landed: Endpoint, leaves: Endpoint, departure: Field) -> None:
    if leaves.airport != landed.airport:
        raise departure.error(
            f"the airport is {leaves.airport}, but the leg before lands at {landed.airport}. Surface "
            "transfers are not supported: use one airport, or split the journey."
        )
    if leaves.zone != landed.zone:
        raise departure.error(
            f"the zone is {leaves.zone}, but the leg before lands in {landed.zone}. Give both the same zone."
        )
    if leaves.utc < landed.utc:
        raise departure.error(
            f"it leaves {_when(leaves)}, before the leg before lands, {_when(landed)}. "
            "Check the dates, and list the legs in order."
        )
    if leaves.utc - landed.utc < limits.SHORTEST_STAY:
        raise departure.error(
            f"it leaves {length_text(leaves.utc - landed.utc)} after the leg before lands. "
            "Leave at least one hour (60 minutes) between flights."
        )
