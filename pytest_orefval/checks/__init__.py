"""Each module here is one thing that a run checks."""
