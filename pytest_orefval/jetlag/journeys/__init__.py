"""Journeys: the frozen ones, and reading, checking and writing a user's. No planner code is involved."""

from pytest_orefval.jetlag.journeys.files import (
    frozen_journeys,
    journeys_file,
    own_notes,
    read_journeys,
    validate,
)
from pytest_orefval.jetlag.journeys.resolving import resolve_journeys

__all__ = ["frozen_journeys", "journeys_file", "own_notes", "read_journeys", "resolve_journeys", "validate"]
