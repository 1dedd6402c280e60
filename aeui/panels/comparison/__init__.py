"""Panels that show several runs together."""
