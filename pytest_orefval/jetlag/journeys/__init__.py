"""Journeys: the frozen ones, and reading, checking and writing a user's. No planner code is involved."""

from pytest_orefval.jetlag.journeys.frozen import frozen_journeys

__all__ = ["frozen_journeys"]
