"""The wide mix: any settings that the app allows, and any number of things happening at once."""
