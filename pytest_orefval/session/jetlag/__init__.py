"""Jet-lag planners inside a pytest run."""
