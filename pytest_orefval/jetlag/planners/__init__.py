"""The planners under test, and how each kind is run."""
