"""This package reads, checks and writes journeys, frozen or a user's. It loads no planner."""

from pytest_orefval.jetlag.journeys.files import (
    frozen_journeys,
    journeys_file,
    own_notes,
    read_journeys,
    validate,
)
from pytest_orefval.jetlag.journeys.resolving import resolve_journeys

__all__ = ["frozen_journeys", "journeys_file", "own_notes", "read_journeys", "resolve_journeys", "validate"]
