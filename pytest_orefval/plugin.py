"""The plugin entry point."""
