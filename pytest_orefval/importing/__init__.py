"""These modules make a corpus from the files that people have. docs/guides/importing.md is their guide."""
