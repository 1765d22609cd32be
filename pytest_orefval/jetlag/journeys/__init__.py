"""Journeys: the frozen ones, and reading, checking and writing a user's. No planner code is involved."""

from pytest_orefval.jetlag.journeys.frozen import frozen_journeys
from pytest_orefval.jetlag.journeys.journey_files import journeys_file, read_journeys
from pytest_orefval.jetlag.journeys.resolving import resolve_journeys
from pytest_orefval.jetlag.journeys.validation import validate

__all__ = ["frozen_journeys", "journeys_file", "read_journeys", "resolve_journeys", "validate"]
