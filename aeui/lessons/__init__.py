"""Lessons: their TOML format, their evaluation against runs, and their panels."""
