"""Resolve, check out and build revisions, away from the user's own checkout."""
