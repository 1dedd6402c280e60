"""Panels and helpers that plot against training time."""
