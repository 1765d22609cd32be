"""A user's checkout of Dawnward as a planner. Its code runs elsewhere: see workers/dawnward_call.py."""

import platform
from pathlib import Path
from typing import Any

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.planners.dawnward_schedule import field, translate_schedule
from pytest_orefval.revisions.git import Repository

LIMITS = (
    "One flight only: its strategies for several legs are stubs, so such journeys are unsupported.",
    "It gives bedtimes and wake times, not sleep. Each sleep here is inferred from the two.",
    "Its caffeine advice is points in time, not windows.",
    "It has no meals, no body-phase estimate and no publication states.",
    "It has no horizon setting: a plan ends at its own estimate of adaptation.",
    "Its balanced preset stands in for the comfortable pace, and is not the same dose: "
    "1 h earlier or 1.5 h later a day, with no bound on the distance from the usual routine.",
)
_LICENCE_FILES = ("license", "licence", "copying")


def import_root(checkout: Path) -> Path:
    """The folder that holds Dawnward's `circadian` package."""
    root = checkout / "api" / "_python"
    package = root / "circadian" / "__init__.py"
    if not package.is_file():
        raise OrefvalError(
            f"{checkout} is not a checkout of Dawnward: there is no {package}. "
            "In dawnward:PATH, name the top folder of a clone of github.com/davidrecordon/dawnward."
        )
    return root


def describe(checkout: Path) -> dict[str, Any]:
    """The provenance of plans from this checkout. `commit` and `modified` are None if git cannot tell."""
    commit: str | None
    modified: bool | None
    try:
        commit, _, modified = Repository.at(checkout).state()
    except OrefvalError:
        commit = modified = None
    return {
        "commit": commit,
        "modified": modified,
        "licence": _licence(checkout),
        "runtime": f"{platform.python_implementation()} {platform.python_version()}",
        "limits": list(LIMITS),
    }


def translate(journey: Journey, raw: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    """The plan for `raw_plan`'s output and `describe`'s. Raises ValueError for what it cannot translate."""
    request = field(raw, "request", dict, "the raw output")
    plan = {
        "scenario": journey.id,
        "system": "dawnward",
        "version": _version(about),
        "raw": raw,
        "provenance": {**about, "parameters": {key: request[key] for key in request if key != "legs"}},
    }
    if len(journey.legs) > 1:
        reason = (
            f"Dawnward plans one flight, and this journey has {len(journey.legs)}. "
            "Its multi-leg strategies are stubs that aim at the last destination and skip the stops between."
        )
        return {**plan, "status": "unsupported", "reason": reason, "events": []}
    events, days = translate_schedule(field(raw, "response", dict, "the raw output"), journey.legs[0])
    return {**plan, "status": "supported", "events": events, "days": days}


def _version(about: dict[str, Any]) -> str:
    if not about.get("commit"):
        return "unknown"
    return f"{about['commit'][:12]}{'+modified' if about.get('modified') else ''}"


def _licence(checkout: Path) -> str:
    names = sorted(path.name for path in checkout.glob("*") if path.name.lower().startswith(_LICENCE_FILES))
    return f"see {', '.join(names)} in the checkout" if names else "not declared in a licence file"
