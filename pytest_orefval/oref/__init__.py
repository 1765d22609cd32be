"""This folder says what oref's data is. No other spells the keys of a payload."""
