"""This module judges a plan that is given, and answered, as plain data."""

import datetime as dt
import json
from typing import Any

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.journeys.fields import Field
from pytest_orefval.jetlag.journeys.resolving import read_journey
from pytest_orefval.jetlag.measures import judge_plan
from pytest_orefval.jetlag.plan import plan_from


def evaluate_plain(journey: object, plan: object) -> dict[str, Any]:
    resolved = read_journey(Field(_as_json(journey, "the journey"), "the journey"))
    judged = judge_plan(resolved, plan_from(_as_json(plan, "the plan"), resolved, "the plan"))
    result: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(judged))
    return result


def _as_json(value: object, name: str) -> object:
    """Return the value as it would reach us from a planner's process."""
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=_as_iso, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise OrefvalError(f"{name} is not plain data: {error}.") from None


def _as_iso(value: object) -> str:
    if not isinstance(value, dt.date | dt.time):
        raise TypeError(f"it holds a {type(value).__name__}, which is not JSON")
    return value.isoformat()
