"""This package judges the schedules of jet-lag planners against the hard facts of an itinerary."""

from typing import Any

__all__ = ["evaluate"]


def evaluate(journey: dict[str, Any], plan: dict[str, Any]) -> dict[str, Any]:
    """Judge one plan, and return what an evaluation file would hold for it under `results`.

    The journey may be short or resolved. Raises OrefvalError if either is malformed.
    """
    # Every module of this folder imports this one, and most need none of that.
    from pytest_orefval.jetlag.plain import evaluate_plain

    return evaluate_plain(journey, plan)
