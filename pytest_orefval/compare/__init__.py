"""Decide whether two answers are the same, and say where they are not."""
