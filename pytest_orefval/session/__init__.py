"""A comparison inside a pytest run: its items, its scheduler and its course."""
