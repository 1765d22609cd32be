"""This plain jet-lag planner is a test subject, not travel advice.

It uses only the standard library and its own modules: the measures cannot share a mistake with it, and a
copy of this folder runs anywhere.
"""

from .planner import plan

__all__ = ["plan"]
