"""What must be true of any revision's `iob`. docs/guides/invariants.md states each, and its tolerance."""
