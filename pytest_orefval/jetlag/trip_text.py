"""This module says a trip in words, and how a variation differs from its journey."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.clock import length_text
from pytest_orefval.jetlag.journey import Endpoint, Journey, Leg


def flights_in_words(journey: Journey) -> str:
    def place(end: Endpoint) -> str:
        local = datetime.fromisoformat(end.local)
        return f"{end.airport} {local:%a} {local.day} {local:%b %Y %H:%M}"

    return ", then ".join(f"{place(leg.departure)} to {place(leg.arrival)}" for leg in journey.legs)


def what_was_varied(original: Journey, variation: Journey) -> str:
    parts = list(_differences(original, variation))
    if not parts:
        return f"nothing, so this is {original.id} itself"
    if zones := [zone for zone in _changing_clocks(variation) if zone not in _changing_clocks(original)]:
        parts.append(f"the clocks now change in {' and '.join(zones)} during the plan")
    return "; ".join(parts)


def _differences(original: Journey, variation: Journey) -> Iterator[str]:
    was, now = (datetime.fromisoformat(each.legs[0].departure.local) for each in (original, variation))
    if days := (now.date() - was.date()).days:
        yield f"it leaves {counted(abs(days), 'day')} {'later' if days > 0 else 'earlier'}"
    if now.time() != was.time():
        yield f"it leaves at {now:%H:%M} in place of {was:%H:%M}"
    for (what, before), (_, after) in zip(_lengths(original.legs), _lengths(variation.legs), strict=True):
        if before != after:
            yield f"{what} takes {length_text(after)} in place of {length_text(before)}"
    usual, hours = (f"{each.profile.bedtime} to {each.profile.wake_time}" for each in (original, variation))
    if hours != usual:
        yield f"the traveller sleeps from {hours} in place of {usual}"


def _lengths(legs: tuple[Leg, ...]) -> Iterator[tuple[str, timedelta]]:
    yield from ((f"the flight {leg.departure.airport}-{leg.arrival.airport}", leg.length) for leg in legs)
    for before, after in pairwise(legs):
        yield f"the stay at {before.arrival.airport}", after.departure.utc - before.arrival.utc


def _changing_clocks(journey: Journey) -> list[str]:
    span = journey.reference_instant, journey.horizon
    zones = dict.fromkeys(end.zone for leg in journey.legs for end in (leg.departure, leg.arrival))
    return [zone for zone in zones if len({at.astimezone(ZoneInfo(zone)).utcoffset() for at in span}) > 1]
