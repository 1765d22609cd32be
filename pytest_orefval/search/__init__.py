"""A search varies records until two revisions disagree. docs/guides/searching.md says how it goes."""
