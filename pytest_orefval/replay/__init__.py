"""Replay records through the workers of a revision."""
