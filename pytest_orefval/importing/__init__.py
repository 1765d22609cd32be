"""Making a corpus from the files that people have. docs/guides/importing.md is its guide."""
