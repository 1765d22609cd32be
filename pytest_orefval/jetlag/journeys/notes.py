"""A note says where a user's valid journey is not planned or judged quite as they might expect."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.clock import happens_once, instant_text, length_text
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.journeys.airports import airport_zones


def notes_on(journey: Journey) -> Iterator[str]:
    ends = [end for leg in journey.legs for end in (leg.departure, leg.arrival)]
    for airport, zone in sorted({(end.airport, end.zone) for end in ends}):
        if (usual := airport_zones().get(airport, zone)) != zone:
            yield f"Note: {journey.id} puts {airport} in {zone}. The airport database has {usual}."
    for end in ends:
        if not happens_once(datetime.fromisoformat(end.local), end.zone):
            yield (
                f"Note: in {journey.id}, {end.local} happens twice at {end.airport}. It is taken as "
                f"{instant_text(end.utc)}, which a planner that reads only `local` cannot know."
            )
    for number, (before, after) in enumerate(pairwise(journey.legs), 1):
        landed, leaves = before.arrival, after.departure
        if landed.airport != leaves.airport:
            yield (
                f"Note: {journey.id} lands at {landed.airport} and leaves from {leaves.airport}. The time "
                f"between is one stop, stop:{number}, whose dates and times are those of {landed.zone}."
            )
    days, lead = journey.profile.preparation_days, ends[0].utc - journey.reference_instant
    if lead < timedelta(days=days):
        yield (
            f"Note: {journey.id} allows {counted(days, 'preparation day')}, but its referenceInstant leaves "
            f"only {length_text(lead)} before the first departure. Leave it out to get them all."
        )
    if journey.id == HOLDOUT:
        yield f"Note: {HOLDOUT} is the id of the regression holdout, so it is totalled apart."
