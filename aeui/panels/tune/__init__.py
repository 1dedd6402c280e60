"""The progress and the result of a search for settings."""
