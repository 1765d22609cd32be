"""This package judges jet-lag planners inside a pytest run."""
