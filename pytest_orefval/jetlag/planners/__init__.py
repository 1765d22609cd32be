"""This package runs each kind of planner under test."""
