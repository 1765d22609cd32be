"""This calls Dawnward's planner, in a child process with the checkout's `api/_python` first on the path."""

import dataclasses
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import circadian  # type: ignore[import-not-found]

# Dawnward has no "comfortable". Its nearest preset stands in, and its own names pass through.
INTENSITY_OF_PACE = {
    "comfortable": "balanced",
    "gentle": "gentle",
    "balanced": "balanced",
    "aggressive": "aggressive",
}


def raw_plan(journey: dict[str, Any]) -> dict[str, Any]:
    """Return what Dawnward was asked about a resolved journey, and all that it answered."""
    request = _request(journey)
    # Left to read the real clock, it would drop the preparation for a journey in the past.
    home = ZoneInfo(journey["legs"][0]["departure"]["zone"])
    now = datetime.fromisoformat(journey["referenceInstant"]).astimezone(home).replace(tzinfo=None)
    asked = dataclasses.asdict(request)
    response = circadian.generate_schedule_v2(request, current_datetime=now)
    return {"request": asked, "current_datetime": now.isoformat(), "response": dataclasses.asdict(response)}


def _request(journey: dict[str, Any]) -> Any:
    profile = journey["profile"]
    if profile["pace"] not in INTENSITY_OF_PACE:
        raise ValueError(
            f"Dawnward has no preset for the pace {profile['pace']!r}. "
            f"Use one of {', '.join(INTENSITY_OF_PACE)}."
        )
    return circadian.ScheduleRequest(
        legs=[
            circadian.TripLeg(
                origin_tz=leg["departure"]["zone"],
                dest_tz=leg["arrival"]["zone"],
                departure_datetime=leg["departure"]["local"],
                arrival_datetime=leg["arrival"]["local"],
            )
            for leg in journey["legs"]
        ],
        prep_days=profile["preparationDays"],
        wake_time=profile["wakeTime"],
        sleep_time=profile["bedtime"],
        uses_melatonin=profile["supplements"],
        uses_caffeine=profile["caffeine"],
        uses_exercise=False,
        nap_preference="all_days" if profile["naps"] else "no",
        schedule_intensity=INTENSITY_OF_PACE[profile["pace"]],
    )
